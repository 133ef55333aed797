//! Secrets, from files that real sops has encrypted.

use super::*;
use pilotlight_tests::awkward;
use pilotlight_tests::sops::KEYS;

const VALUE: &str = "plum-orchard-71";
const MACHINES: &str = "secrets: secrets.yaml\nvars: {FRUIT: {secret: app.fruit}}\nmachines: [{hostname: a, modules: app}, {hostname: b}]";

fn with_secret(module: &[(&str, &str)]) -> Project {
    let project = second("", "", &[]);
    for (path, content) in module {
        project.write(&format!("config/cloud.d/app/{path}"), content);
    }
    project.with_inventory(MACHINES).encrypt(
        "secrets.yaml",
        &format!("app: {{fruit: {VALUE}, empty: ''}}"),
        &[],
    );
    project
}

fn set(project: &Project, value: &str) {
    project.sops(KEYS, &["set", "secrets.yaml", r#"["app"]["fruit"]"#, &json!(value).to_string()]);
}

/// Copies the inventory to `old.yaml`, with a copy of the secrets as they are now.
fn keep_as_old(project: &Project) {
    project.write("old-secrets.yaml", project.text("secrets.yaml"));
    project.write(
        "old.yaml",
        project.text("inventory.yaml").replace("secrets.yaml", "old-secrets.yaml"),
    );
}

fn lose_the_key(project: &Project) {
    std::fs::remove_file(project.path(KEYS)).unwrap();
}

#[test]
fn a_secret_reaches_only_the_machines_that_use_it_and_only_once() {
    let template = [
        ("write_files/etc/app", "fruit=${CLOUD_ENV_FRUIT}"),
        ("write_files/etc/app.stat", "envsubst: true"),
    ];
    let commands = [
        ("cloud-config.yaml", "runcmd: [eat $FRUIT, eat $CLOUD_ENV_FRUIT]"),
        ("write_files/opt/a", "#!/bin/sh\neat $FRUIT"),
        ("write_files/opt/a.stat", "runcmd: true"),
    ];
    let script = [
        ("write_files/opt/a", "#!/bin/sh\nFRUIT=$CLOUD_ENV_FRUIT\neat $FRUIT"),
        ("write_files/opt/a.stat", "runcmd: true\nenvsubst: $CLOUD_ENV_FRUIT"),
    ];
    let early = [("cloud-config.yaml", "bootcmd: [eat $FRUIT]")];
    let word = [("cloud-config.yaml", "runcmd: [[eat, $CLOUD_ENV_FRUIT]]")];
    for module in [&template[..], &commands, &script, &early, &word] {
        let project = with_secret(module);
        for target in ["cloud-config", "butane"] {
            for agent in ["none", "baked"] {
                let count = |name: &str| {
                    project
                        .machine(name, &["--target", target, "--agent", agent])
                        .text()
                        .matches(VALUE)
                        .count()
                };
                assert_eq!([count("a"), count("b")], [1, 0], "{target}, {agent}: {module:?}");
            }
        }
        assert_lacks(project.machine("b", &[]).text(), "secrets.json");
    }
}

#[test]
fn its_files_are_private_unless_the_author_says_otherwise() {
    let inline = "write_files: [{path: /c, content: $CLOUD_ENV_FRUIT}, {path: /d, content: $CLOUD_ENV_FRUIT, permissions: '0640'}]";
    let project = with_secret(&[
        ("cloud-config.yaml", inline),
        ("write_files/a", "$CLOUD_ENV_FRUIT"),
        ("write_files/a.stat", "envsubst: true"),
        ("write_files/b", "echo $CLOUD_ENV_FRUIT | base64"),
        ("write_files/b.stat", "execute: true"),
        ("write_files/e", "$CLOUD_ENV_FRUIT"),
        ("write_files/e.stat", "envsubst: true\npermissions: 0644"),
        ("write_files/f", "$CLOUD_ENV_NAME"),
        ("write_files/f.stat", "envsubst: true"),
    ]);
    let built = project.machine("a", &[]).user_data();
    let modes =
        ["/a", "/b", "/c", "/d", "/e", "/f"].map(|path| built.file(path)["permissions"].clone());
    assert_eq!(modes, ["0600", "0600", "0600", "0640", "0644", "0644"]);
}

#[test]
fn a_missing_or_empty_secret_is_named_with_or_without_the_key() {
    let project = with_secret(&[("packages", "")]);
    for (name, words) in [
        ("app.friut", "has no secret `app.friut`"),
        ("app.empty", "`app.empty` of secrets.yaml is empty"),
        ("app", "has no secret `app`"),
    ] {
        project.with_inventory(&MACHINES.replace("app.fruit", name));
        project.machine("a", &[]).refused("inventory.yaml:3:8", "bad-secret").said(words);
        assert_contains(&project.run(&["check", "inventory.yaml"]).all(), words);
    }
    project
        .with_inventory(&MACHINES.replace("secrets: secrets.yaml", ""))
        .machine("a", &[])
        .said("pass --secrets FILE");
    project.machine("a", &["--secrets", "secrets.yaml"]).bytes();
    project
        .write("plain.yaml", "app: {fruit: in-the-clear}")
        .machine("a", &["--secrets", "plain.yaml"])
        .said("this is no SOPS file");
    lose_the_key(&project);
    project.with_inventory(MACHINES).machine("a", &[]).refused("secrets.yaml", "bad-secret");
}

#[test]
fn check_and_diff_need_no_key() {
    let config = "users: [default, {name: ann, passwd: '${CLOUD_ENV_FRUIT}', lock_passwd: false, ssh_authorized_keys: ['${CLOUD_ENV_FRUIT}']}]
write_files: [{path: /a.json, encoding: b64, content: '${CLOUD_ENV_FRUIT}'}]";
    let project = with_secret(&[("cloud-config.yaml", config)]);
    keep_as_old(&project);
    set(&project, "another-value");
    lose_the_key(&project);
    for target in ["cloud-config", "ignition"] {
        assert_contains(
            project.run(&["check", "inventory.yaml", "--target", target]).text(),
            "0 errors, 0 warnings",
        );
        assert_eq!(project.run(&["diff", "old.yaml", "old.yaml", "--target", target]).text(), "");
        let changed = project.run(&["diff", "old.yaml", "inventory.yaml", "--target", target]);
        assert_contains(changed.text(), "~ secret app.fruit\n    the secret has changed\n");
        assert!(
            changed.text().starts_with("On a:\n") && !changed.text().contains("PILOTLIGHT"),
            "{}",
            changed.text()
        );
    }
}

#[test]
fn the_revision_follows_a_secret_and_takes_the_key_to_work_out() {
    let project = with_secret(&[("cloud-config.yaml", "runcmd: [eat $FRUIT]")]);
    let revisions = || {
        project.build_all(&[]).bytes();
        let index = index(&project);
        [0, 1].map(|machine| index["machines"][machine]["revision"].clone())
    };
    let [a, b] = revisions();
    set(&project, "another-value");
    let [changed, same] = revisions();
    project.encrypt("secrets.yaml", &format!("app: {{fruit: {VALUE}}}"), &[]);
    assert!(changed != a && same == b && revisions()[0] != a);
}

/// Each value has this on every line, so any part of it that shows is found.
fn marked(text: &str) -> String {
    format!("Zq7x{}Zq7x", text.replace('\n', "Zq7x\nZq7x"))
}

#[test]
fn awkward_text_arrives_unchanged_and_shows_in_no_other_output() {
    let config = "final_message: '<${CLOUD_ENV_FRUIT}>'\nruncmd: [eat $FRUIT, [eat, $CLOUD_ENV_FRUIT]]
write_files: [{path: /inline, content: '${CLOUD_ENV_FRUIT}'}, {path: /run/a, content: '${CLOUD_ENV_FRUIT}'}, {path: /plain, content: '${CLOUD_ENV_PLAIN}'}]";
    let wrong = "timezone: ${CLOUD_ENV_FRUIT}\nusers: [{name: a, groups: 'x${CLOUD_ENV_FRUIT}', shell: '${CLOUD_ENV_FRUIT}'}]\nfqdn: ${CLOUD_ENV_FRUIT}!";
    let project = with_secret(&[
        ("cloud-config.yaml", config),
        ("write_files/file", "$CLOUD_ENV_FRUIT"),
        ("write_files/file.stat", "envsubst: true"),
    ]);
    let failing = [
        ("cloud-config.yaml", wrong),
        ("write_files/a", "echo \"$CLOUD_ENV_FRUIT\" >&2"),
        ("write_files/a.stat", "execute: true"),
    ];
    for (path, content) in failing {
        project.write(&format!("config/cloud.d/wrong/{path}"), content);
    }
    let texts = awkward::texts();
    let secrets = Value::from_iter(
        texts.iter().enumerate().map(|(index, text)| (format!("s{index}"), json!(marked(text)))),
    );
    project.encrypt("secrets.yaml", &awkward::as_yaml(&secrets), &[]);
    let inventory = |shift: usize| {
        let machines = (0..texts.len()).map(|index| json!({
            "hostname": format!("m{index}"), "modules": "app",
            "vars": {"FRUIT": {"secret": format!("s{}", (index + shift) % texts.len())}, "PLAIN": texts[index]},
        }));
        awkward::as_yaml(
            &json!({"config": "config", "secrets": "secrets.yaml", "machines": Vec::from_iter(machines)}),
        )
    };
    project.write("inventory.yaml", inventory(0)).write("other.yaml", inventory(1));

    project.build_all(&[]).bytes();
    for (index, text) in texts.iter().enumerate() {
        let built = UserData::parse(&project.text(&format!("out/m{index}.yaml")));
        assert_eq!(
            ["/inline", "/file", "/plain"].map(|path| built.content(path)),
            [marked(text), marked(text), text.clone()]
        );
    }
    let mut shown = vec![project.text("out/index.json")];
    for options in [
        ["--target", "cloud-config", "--agent", "none"],
        ["--target", "cloud-config", "--agent", "baked"],
        ["--target", "ignition", "--agent", "none"],
    ] {
        project.build_all(&options).bytes();
        project
            .run(&[&["build", "other.yaml", "--all-servers", "-o", "other"], &options[..]].concat())
            .bytes();
        for new in ["other", "other.yaml"] {
            let run = project.run(&[&["diff", "out", new], &options[..]].concat());
            assert_contains(run.text(), "[redacted]");
            shown.push(run.all());
        }
        shown.push(
            project
                .build_all(&[&["--modules", "wrong"], &options[..]].concat())
                .said("error[")
                .all(),
        );
    }
    shown.push(
        project.run(&["explain", "inventory.yaml", "--server", "m0", "--json"]).text().to_owned(),
    );
    shown.push(
        project.run(&["check", "inventory.yaml", "--modules", "wrong", "--run-scripts"]).all(),
    );
    for text in shown {
        assert_eq!(text.lines().find(|line| line.contains("Zq7x")), None);
    }
}

#[test]
fn a_local_script_may_print_a_secret_that_it_does_not_name() {
    let project = with_secret(&[
        ("write_files/a", "env | grep ^CLOUD_ENV_F"),
        ("write_files/a.stat", "execute: true"),
    ]);
    let built = project.machine("a", &[]).user_data();
    assert_eq!(built.file("/a")["permissions"], "0600");
    assert_contains(&built.content("/var/lib/pilotlight/secrets.json"), "app.fruit");
    keep_as_old(&project);
    set(&project, "another-value");
    for scripts in [&["--run-scripts"][..], &[]] {
        let changed = project.run(&[&["diff", "old.yaml", "inventory.yaml"], scripts].concat());
        assert_contains(changed.text(), "~ secret app.fruit");
        assert_lacks(changed.text(), VALUE);
    }
}

#[test]
fn an_artefacts_secrets_are_masked_and_not_said_to_change_without_the_key() {
    let project = with_secret(&[(
        "cloud-config.yaml",
        "runcmd: [eat $FRUIT]\nwrite_files: [{path: /a, content: 'a=${CLOUD_ENV_FRUIT}'}]",
    )]);
    set(&project, "it's one\nline two\n");
    project.build_all(&[]).bytes();
    lose_the_key(&project);
    assert_lacks(project.run(&["explain", "out/a.yaml"]).text(), "s one");
    let compared = project.run(&["diff", "out", "inventory.yaml"]);
    assert_contains(compared.text(), "? secret app.fruit\n");
    assert_lacks(compared.text(), "~ file");
}

#[test]
fn a_secret_that_others_could_read_is_warned_of() {
    for (config, code) in [
        ("apt: {conf: 'Proxy ${CLOUD_ENV_FRUIT};'}", "readable-secret"),
        ("write_files: [{path: /etc/hosts, append: true, content: $CLOUD_ENV_FRUIT}]", "bad-mode"),
    ] {
        with_secret(&[("cloud-config.yaml", config)])
            .machine("a", &[])
            .said(&format!("warning[{code}]"));
    }
}
