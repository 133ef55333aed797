use super::*;
use pilotlight_tests::project::ssh_key;

#[test]
fn it_has_plain_modes_and_none_of_the_implied_keys() {
    let project = second(
        "",
        "",
        &[
            ("write_files/a", ""),
            ("write_files/b", "#!/bin/sh"),
            ("write_files/b.stat", "runcmd: true"),
        ],
    );
    let built = project.write("home/.ssh/a.pub", ssh_key(1)).build(&[]).user_data();
    assert_eq!(
        [&built.file("/a")["permissions"], &built.file("/b")["permissions"]],
        ["0644", "0755"]
    );
    assert_eq!(
        Vec::from_iter(built.0.as_object().unwrap().keys()),
        ["runcmd", "bootcmd", "write_files"]
    );
    let with_keys = project.build(&["--ssh-pub-path", "home/.ssh"]).user_data();
    assert_eq!(with_keys["ssh_authorized_keys"], json!([ssh_key(1)]));
}

fn module(name: &str, requires: &str) -> (String, String) {
    (
        format!("config/cloud.d/{name}/cloud-config.yaml"),
        format!("pilotlight: {{requires: [{requires}]}}\nruncmd: [{name}]\nlocale: {name}"),
    )
}

#[test]
fn a_module_comes_after_what_it_requires_and_wins_over_it() {
    let project = second("", "runcmd: [base]\nlocale: base", &[]);
    for (path, text) in
        [module("role", "app, docker"), module("app", "docker"), module("docker", "")]
    {
        project.write(&path, text);
    }
    for modules in ["role", "docker:role", "role:app:role"] {
        let built = project.build(&["--modules", modules]).user_data();
        assert_eq!(
            (&built["runcmd"], &built["locale"]),
            (&json!(["base", "docker", "app", "role"]), &json!("role"))
        );
    }
    let (path, text) = module("docker", "role");
    project
        .write(&path, text)
        .build(&["--modules", "role"])
        .refused("docker/cloud-config.yaml:1:25", "module-cycle")
        .said("role -> docker -> role");
    let (path, text) = module("docker", "ap");
    project
        .write(&path, text)
        .build(&["--modules", "role"])
        .refused(":1:25", "unknown-module")
        .said("did you mean `app`");
}

#[test]
fn replace_and_remove_drop_what_weaker_layers_have() {
    let root = "runcmd: [base]\nbootcmd: [base]\nntp: {servers: [a], pools: [b]}\nlocale: a\nusers: [{name: ann, groups: [adm]}]\nwrite_files: [{path: /inline}]";
    let middle = "runcmd: !replace [middle]\n!replace bootcmd: [middle]\nntp: {servers: !replace [c]}\nlocale: !replace\nusers: [{name: ann, groups: !replace [users]}]\npackages: !replace [git]";
    let project = second(
        "",
        root,
        &[
            ("packages", "curl"),
            ("write_files/gone", ""),
            ("write_files/gone.stat", "permissions: 0600"),
            ("write_files/kept", ""),
            ("cloud.d/middle/cloud-config.yaml", middle),
            ("cloud.d/middle/write_files/gone.stat", "remove: true"),
            ("cloud.d/middle/write_files/inline.stat", "remove: true"),
            ("cloud.d/top/cloud-config.yaml", "runcmd: [top]"),
        ],
    );
    let built = project.build(&["--modules", "top:middle"]).user_data();
    assert_eq!(built.paths(), ["/kept"]);
    let mut keys = built.0.clone();
    keys.as_object_mut().unwrap().remove("write_files");
    assert_eq!(
        keys,
        json!({
            "runcmd": ["middle", "top"], "bootcmd": ["middle"], "ntp": {"servers": ["c"], "pools": ["b"]},
            "users": [{"name": "ann", "groups": ["users"]}], "packages": ["git"],
        })
    );
    project.write("config/cloud.d/top/write_files/none.stat", "remove: true");
    project.build(&["--modules", "top"]).warned("none.stat", "ignored");
    project
        .write("config/cloud-config.yaml", root)
        .build(&["--modules", "middle"])
        .said("`!replace` needs edition 2");
}

#[test]
fn the_strongest_pin_wins_and_the_weakest_append_comes_first() {
    let append = |text: &str| format!("write_files: [{{path: /a, append: true, content: {text}}}]");
    let project = second(
        "",
        &append("base"),
        &[
            ("packages", "git=1"),
            ("cloud.d/a/packages", "git=2"),
            ("cloud.d/a/cloud-config.yaml", &append("role")),
        ],
    );
    let built = project.build(&["--modules", "a"]).user_data();
    assert_eq!(built["packages"], json!(["git=2"]));
    assert_eq!(
        [&built["write_files"][0]["content"], &built["write_files"][1]["content"]],
        ["base", "role"]
    );
}

#[test]
fn a_module_can_be_limited_to_a_target() {
    let project = second(
        "requires: [apt, sysext]",
        "",
        &[
            (
                "cloud.d/apt/cloud-config.yaml",
                "pilotlight: {target: cloud-config}\npackages: [git]",
            ),
            (
                "cloud.d/sysext/cloud-config.yaml",
                "pilotlight: {target: [butane]}\nwrite_files: [{path: /etc/flatcar-only}]",
            ),
        ],
    );
    assert_eq!(project.build(&[]).user_data().0, json!({"packages": ["git"]}));
    assert_eq!(project.build(&["--target", "ignition"]).ignition().paths(), ["/etc/flatcar-only"]);
}

#[test]
fn variables_are_filled_in_after_parsing_and_left_to_the_shell_in_commands() {
    let root = r#"
final_message: ${CLOUD_ENV_A} $CLOUD_ENV_B $${CLOUD_ENV_A} $UPTIME
disk_setup: {"/dev/${CLOUD_ENV_B}": {table_type: gpt}}
runcmd: ['echo ${CLOUD_ENV_A}', [echo, '${CLOUD_ENV_A}'], [sh, -c, 'echo $CLOUD_ENV_A']]"#;
    let built = second("vars: {A: 'x: [y', B: default}", root, &[])
        .env("CLOUD_ENV_B", "sdb")
        .build(&[])
        .user_data();
    assert_eq!(built["final_message"], "x: [y sdb ${CLOUD_ENV_A} $UPTIME");
    assert!(built["disk_setup"]["/dev/sdb"].is_object());
    assert_eq!(
        built["runcmd"].as_array().unwrap()[4..],
        [
            json!("echo ${CLOUD_ENV_A}"),
            json!(["echo", "x: [y"]),
            json!(["sh", "-c", "echo $CLOUD_ENV_A"])
        ]
    );
}

#[test]
fn an_unset_variable_is_an_error() {
    second("", "locale: ${CLOUD_ENV_X}", &[])
        .build(&[])
        .refused("cloud-config.yaml:2:9", "unset-variable");
    second("", "runcmd: [echo $CLOUD_ENV_X]", &[])
        .build(&[])
        .refused("cloud-config.yaml:2:10", "unset-variable");
    second("", "", &[("write_files/a", "$CLOUD_ENV_X"), ("write_files/a.stat", "envsubst: true")])
        .build(&[])
        .refused("a:1:1", "unset-variable");
    second("", "runcmd: ['echo ${CLOUD_ENV_X:-none}']\nlocale: ${CLOUD_ENV_Y}", &[])
        .build(&["--skip", "locale"])
        .bytes();
}

#[test]
fn the_node_gets_only_the_variables_that_are_named_or_listed() {
    let script = [("write_files/a", "#!/usr/bin/python3\n# not $COMMENTED\nos.environ['SCRIPT']")];
    let mut project =
        second("vars: {LISTED: }", "runcmd: [echo $COMMAND]\nlocale: ${CLOUD_ENV_FILLED}", &script);
    for name in ["LISTED", "COMMAND", "SCRIPT", "FILLED", "COMMENTED", "OTHER"] {
        project = project.env(&format!("CLOUD_ENV_{name}"), "a");
    }
    let plan = project.build(&["--agent", "baked"]).user_data().plan();
    let names = plan["environment"]
        .as_object()
        .unwrap()
        .keys()
        .filter(|name| !name.starts_with("CLOUD_ENV_"));
    assert_eq!(Vec::from_iter(names), ["COMMAND", "LISTED", "SCRIPT"]);
}

#[test]
fn a_file_on_its_own_and_a_specs_server_have_it_too() {
    let project = second("", "", &[]);
    project.write(
        "a.yaml",
        "#cloud-config\npilotlight: {edition: 2, vars: {A: b}}\nlocale: ${CLOUD_ENV_A}",
    );
    assert_eq!(project.run(&["build", "a.yaml"]).user_data().0, json!({"locale": "b"}));
    project.write("spec.yaml", "cloudInit: {path: config}\nserver: [{name: web-1}]");
    assert_eq!(
        project.run(&["build", "spec.yaml", "--server", "web-1"]).user_data().0,
        json!({"hostname": "web-1"})
    );
    project.write("config/cloud-config.yaml", "");
    assert_eq!(
        project.run(&["build", "spec.yaml", "--server", "web-1"]).user_data()["hostname"],
        Value::Null
    );
}

#[test]
fn a_network_config_is_filled_in_too() {
    let network = "version: 2\nethernets: {eth0: {addresses: ['${CLOUD_ENV_IP}/24']}}";
    let project = second("vars: {IP: 192.0.2.7}", "", &[("network-config", network)]);
    project.build(&["--target", "nocloud", "-o", "seed"]).bytes();
    assert_contains(&project.text("seed/network-config"), "192.0.2.7/24");
}

#[test]
fn each_misplaced_field_is_named() {
    let project = second(
        "target: ignition, require: [a]",
        "",
        &[("cloud.d/a/cloud-config.yaml", "pilotlight: {edition: 2, target: flatcar}")],
    );
    let run = project.build(&["--modules", "a"]);
    for words in [
        "only a module can be limited",
        "did you mean `requires`",
        "only the root chooses",
        "there is no target `flatcar`",
    ] {
        run.said(words);
    }
    Project::new(&[("cloud-config.yaml", "pilotlight: {edition: 3}")])
        .build(&[])
        .refused(":1:23", "bad-value");
}
