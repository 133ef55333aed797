//! The Butane and Ignition targets.

mod accounts;
mod files;
mod keys;
mod platforms;
mod refusals;

use pilotlight_tests::ignition::decode;
use pilotlight_tests::project::{Project, Run, parse_yaml};
use pilotlight_tests::repository;
use serde_json::{Value, json};

/// Line numbers count from the start of `config`, as its header is left out unless it is a template.
pub fn convert(config: &str, arguments: &[&str]) -> Run {
    let project = Project::new(&[]);
    let arguments = [&["build", "-", "--target", "ignition"], arguments].concat();
    let run = project.run_with_input(&arguments, config.as_bytes());
    let stderr = run
        .stderr
        .split_inclusive('\n')
        .skip(if run.stderr.contains("[missing-header]") { 2 } else { 0 })
        .collect();
    Run { stderr, ..run }
}

/// One spelling for both formats: camel-case keys, and contents as bytes.
fn meaning(value: &Value) -> Value {
    match value {
        Value::Object(fields) if fields.contains_key("inline") => {
            json!(value["inline"].as_str().unwrap().as_bytes())
        }
        Value::Object(fields) if fields.contains_key("source") => json!(decode(value)),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| (key.replace('_', "").to_lowercase(), meaning(value)))
            .collect(),
        Value::Array(items) => items.iter().map(meaning).collect(),
        _ => value.clone(),
    }
}

#[test]
fn butane_and_ignition_say_the_same() {
    let project = Project::new(&[]);
    for (example, skip) in [("examples/worker.yaml", "nothing"), ("examples/web", "packages")] {
        let path = repository(example);
        let build = |target: &str| {
            project.run(&["build", path.to_str().unwrap(), "--skip", skip, "--target", target])
        };
        let (butane, ignition) =
            (parse_yaml(build("butane").text()), build("ignition").ignition().0);
        assert_eq!(
            json!([butane["variant"], butane["version"], ignition["ignition"]]),
            json!(["flatcar", "1.0.0", {"version": "3.3.0"}])
        );
        for section in ["passwd", "storage", "systemd"] {
            assert!(butane[section].is_object());
            assert_eq!(meaning(&butane[section]), meaning(&ignition[section]));
        }
    }
}

#[test]
fn transpile_reads_stdin_or_a_file() {
    let project = Project::new(&[]);
    let input = b"#cloud-config\nusers: [{name: ann}]\n";
    let expected = "variant: flatcar\nversion: \"1.0.0\"\npasswd:\n  users:\n  - name: ann\n";
    assert_eq!(project.run_with_input(&["transpile"], input).text(), expected);
    project.write("in.yaml", input).run(&["transpile", "in.yaml", "-o", "out.bu"]).bytes();
    assert_eq!(std::fs::read_to_string(project.path("out.bu")).unwrap(), expected);
    project.run(&["transpile", "out.bu"]).refused("out.bu", "unknown-input");
}

#[test]
fn a_directory_leaves_out_the_defaults_that_its_author_did_not_write() {
    let run = Project::new(&[("packages", "curl"), ("nameservers", "9.9.9.9")])
        .build(&["--target", "ignition", "--strict"]);
    let built = run.said("image provides curl").ignition();
    assert!(
        built
            .list("/systemd/units")
            .iter()
            .all(|unit| !unit["name"].as_str().unwrap().ends_with(".mount"))
    );
    assert_eq!(
        built.content("/etc/systemd/resolved.conf.d/60-pilotlight.conf"),
        "[Resolve]\nDNS=\nDNS=9.9.9.9\nDomains=~.\n"
    );
    assert!(
        built
            .content("/etc/ssh/sshd_config.d/10-pilotlight.conf")
            .starts_with("PasswordAuthentication no\n")
    );
}
