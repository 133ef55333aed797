//! `check`, `explain` and `diff`. The boot tests hold them against real cloud-init.

mod diff;
mod editors;
mod explain;
mod forms;
mod inside;
mod kinds;
mod meaning;
mod reports;
mod seeds;
mod shell;
mod snippets;
mod terraform;

use pilotlight_tests::project::{Project, Run, ssh_key};
use pilotlight_tests::{assert_contains, assert_lacks};
use serde_json::Value;

/// Each finding but the notes, as `FILE:LINE SEVERITY CODE`. The exit status has to agree.
#[track_caller]
fn findings(project: &Project, arguments: &[&str]) -> Vec<String> {
    let run = project.run(&[&["check", "--format", "json"], arguments].concat());
    let report: Value =
        serde_json::from_slice(&run.stdout).unwrap_or_else(|_| panic!("{}", run.all()));
    assert_eq!(run.code, Some(i32::from(report["errors"] != 0)));
    let line = |finding: &Value| {
        let text = |field: &str| {
            finding[field].as_str().unwrap_or_else(|| panic!("no {field} in {finding}"))
        };
        assert!(!text("effect").is_empty() && !text("fix").is_empty());
        let file = text("file").rsplit('/').next().unwrap();
        format!(
            "{file}:{} {} {}",
            finding["line"].as_u64().unwrap_or(0),
            text("severity"),
            text("code")
        )
    };
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|finding| finding["severity"] != "note")
        .map(line)
        .collect()
}

#[track_caller]
fn judge(bytes: &[u8], arguments: &[&str]) -> String {
    judge_named("f", bytes, arguments)
}

/// The findings of one file, each as `LINE SEVERITY CODE`.
#[track_caller]
fn judge_named(name: &str, bytes: impl AsRef<[u8]>, arguments: &[&str]) -> String {
    let project = Project::new(&[]);
    let found = findings(project.write(name, bytes), &[&[name], arguments].concat());
    found.join(", ").replace(&format!("{name}:"), "")
}

/// The config has a header, so its own lines start at 2.
#[track_caller]
fn finds(config: &str, expected: &str) {
    assert_eq!(judge(format!("#cloud-config\n{config}\n").as_bytes(), &[]), expected, "{config}");
}

#[track_caller]
fn passes(config: &str) {
    finds(config, "");
}
