//! Machines of an inventory, each with its own values and secrets.

use super::manual::commands_of;
use super::{REPORT, with_first_agent};
use pilotlight_tests::guest::Guest;
use pilotlight_tests::project::Project;
use pilotlight_tests::{assert_contains, assert_lacks, awkward, repository, sops};
use serde_json::{Value, json};
use std::fs;

fn guest_from_file(project: &Project, file: &str) -> Guest {
    let built = fs::read(project.path(file)).unwrap();
    let guest = if file.ends_with(".ign") { Guest::ignited(&built) } else { Guest::container() };
    if !file.ends_with(".ign") {
        guest.seed(&built);
    }
    guest.bake_agent("/usr/bin");
    guest
}

#[test]
fn two_machines_of_the_example_succeed_with_their_own_values() {
    let example = repository("examples/fleet");
    let project = Project::new(&[])
        .env("SOPS_AGE_KEY_FILE", example.join("example-key.txt").to_str().unwrap());
    project
        .run(&["build", example.to_str().unwrap(), "--all-servers", "-o", "out", "--strict"])
        .bytes();
    let index: Value =
        serde_json::from_slice(&fs::read(project.path("out/index.json")).unwrap()).unwrap();
    for (number, file, address, role) in [
        (0, "stg-cp1.yaml", "10.1.0.10", "cluster-init"),
        (1, "stg-w1.ign", "10.1.0.21", "server: https://10.1.0.10"),
    ] {
        let (guest, machine) =
            (guest_from_file(&project, &format!("out/{file}")), &index["machines"][number]);
        let seen = guest.boot(&[REPORT, ("mode", "stat -c %a /etc/rancher/k3s/token")]);
        let (report, name) = (seen.json("report"), machine["name"].as_str().unwrap());
        assert_eq!(
            [&report["verdict"], &report["revision"]],
            [&json!("succeeded"), &machine["revision"]],
            "{report}"
        );
        assert_eq!(guest.text("/etc/hostname"), format!("{name}\n"));
        assert_contains(&guest.text("/var/log/first-boot"), name);
        assert_contains(&guest.text("/etc/rancher/k3s/config.yaml"), address);
        assert_contains(&guest.text("/etc/rancher/k3s/config.yaml.d/role.yaml"), role);
        assert_eq!(
            [guest.text("/etc/rancher/k3s/token").as_str(), &seen["mode"]],
            ["example-token-for-staging\n", "600"]
        );
    }
}

#[test]
fn the_walk_from_init_to_a_fleet_with_a_sops_secret() {
    let script = commands_of("docs/walks/fleet.md");
    let said = Project::new(&[]).follow(&format!("PATH=$PATH:{}\n{script}", sops::directory()));
    for words in
        ["web-1: succeeded", "web-2: succeeded", "On web-1:", "On web-2:", "+ machine web-3"]
    {
        assert_contains(&said, words);
    }
}

/// Each text is a secret and a plain variable, and reaches the node in each way that one can.
fn with_awkward_values(texts: &[String]) -> Project {
    let (mut variables, mut secrets) = (json!({}), json!({}));
    let (mut bootcmd, mut runcmd, mut files) =
        (vec![json!("mkdir -p /opt/got")], Vec::new(), Vec::new());
    for (index, text) in texts.iter().enumerate() {
        secrets[format!("s{index}")] = json!(text);
        variables[format!("S{index}")] = json!({"secret": format!("s{index}")});
        variables[format!("P{index}")] = json!(text);
        for name in [format!("S{index}"), format!("P{index}")] {
            bootcmd.push(json!(format!("printf %s \"${name}\" >/opt/got/{name}-early")));
            runcmd.push(json!(format!("printf %s \"${name}\" >/opt/got/{name}-bare; printf %s \"$CLOUD_ENV_{name}\" >/opt/got/{name}-full")));
            runcmd.push(json!([
                "sh",
                "-c",
                format!("printf %s \"$1\" >/opt/got/{name}-word"),
                "-",
                format!("${{CLOUD_ENV_{name}}}")
            ]));
            files.push(json!({"path": format!("/opt/got/{name}-file"), "content": format!("${{CLOUD_ENV_{name}}}")}));
        }
    }
    let config = json!({"pilotlight": {"edition": 2, "vars": variables}, "bootcmd": bootcmd, "runcmd": runcmd, "write_files": files});
    let project = Project::new(&[("cloud-config.yaml", &awkward::as_yaml(&config))]);
    project.encrypt("secrets.yaml", &awkward::as_yaml(&secrets), &[]);
    project
}

#[test]
fn awkward_text_in_a_variable_or_a_sops_secret_arrives_unchanged() {
    let texts: Vec<String> =
        awkward::texts().iter().map(|text| format!("<<<<{text}>>>>")).collect();
    let project = with_awkward_values(&texts);
    for (target, file) in [("cloud-config", "node.yaml"), ("ignition", "node.ign")] {
        for agent in ["none", "baked"] {
            project
                .build(&[
                    "--secrets",
                    "secrets.yaml",
                    "--target",
                    target,
                    "--agent",
                    agent,
                    "-o",
                    file,
                ])
                .bytes();
            let guest = guest_from_file(&project, file);
            assert_eq!(&guest.boot(&[("canary", "find / -xdev -name CANARY")])["canary"], "");
            for (index, text) in texts.iter().enumerate() {
                for way in ["early", "bare", "full", "word", "file"] {
                    let got =
                        ["S", "P"].map(|kind| guest.text(&format!("/opt/got/{kind}{index}-{way}")));
                    assert_eq!(got, [text.as_str(); 2], "{target}, {agent}, {way}");
                }
            }
        }
    }
}

const PRINTS_ITS_SECRETS: &str = r#"pilotlight:
  edition: 2
  vars: {FRUIT: {secret: fruit}, TREE: {secret: tree}}
  checks: [{run: 'cat /etc/tree; false', within: 1s}]
write_files: [{path: /etc/tree, content: '${CLOUD_ENV_TREE}'}]
bootcmd: ['echo "early $FRUIT"']
runcmd: [set -x, 'echo "$FRUIT" >/opt/fruit', cat /opt/fruit /etc/tree /none]"#;

fn with_printed_secrets(config: &str) -> Project {
    let project = Project::new(&[("cloud-config.yaml", config)]);
    project.encrypt(
        "secrets.yaml",
        "fruit: it's a Zq7x plum\ntree: |\n  first Zq7x line\n  second Zq7x line",
        &[],
    );
    project
}

#[test]
fn a_sops_secret_is_masked_by_its_value_in_logs_and_reports() {
    let project = with_printed_secrets(PRINTS_ITS_SECRETS);
    for (target, file) in [("cloud-config", "node.yaml"), ("ignition", "node.ign")] {
        project
            .build(&[
                "--secrets",
                "secrets.yaml",
                "--target",
                target,
                "--agent",
                "baked",
                "-o",
                file,
            ])
            .bytes();
        let seen =
            guest_from_file(&project, file).boot(&[REPORT, ("logs", "pilotlight-agent logs")]);
        for text in [&seen["report"], &seen["logs"]] {
            assert_contains(text, "early [redacted]");
            assert_lacks(text, "Zq7x");
        }
        assert_contains(&seen["report"], r"[redacted]\n[redacted]\n");
    }
    let streamed = project.run(&["try", "config", "--secrets", "secrets.yaml", "--verbose"]);
    assert_lacks(&streamed.said("early [redacted]").all(), "Zq7x");
}

#[test]
fn mixed_versions_the_first_agent_gives_commands_their_sops_secrets() {
    let project = with_printed_secrets(
        "pilotlight: {edition: 2, vars: {FRUIT: {secret: fruit}}}\nruncmd: ['echo \"$FRUIT\" >/opt/fruit']",
    );
    project.build(&["--secrets", "secrets.yaml", "--agent", "baked", "-o", "node.yaml"]).bytes();
    let guest = with_first_agent(guest_from_file(&project, "node.yaml"));
    assert_eq!(guest.boot(&[REPORT]).json("report")["verdict"], "succeeded");
    assert_eq!(guest.text("/opt/fruit"), "it's a Zq7x plum\n");
}
