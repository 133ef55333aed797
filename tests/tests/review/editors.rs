//! The language server under real Neovim, and the hook under real pre-commit.

use pilotlight_tests::project::Project;
use pilotlight_tests::{assert_contains, assert_lacks, repository};
use serde_json::{Value, json};

/// Opens the file, and runs these Ex commands. `neovim.vim` defines `Show`, `Ask` and `Fix`, each of
/// which adds one value to the result.
fn edit(project: &Project, file: &str, commands: &str) -> Vec<Value> {
    project.write("session.vim", format!("{}\n{commands}\n", include_str!("neovim.vim")));
    let nvim = format!(
        "timeout 100 nvim --headless --clean -n '{file}' -S session.vim -c 'qa!' </dev/null"
    );
    project
        .follow(&format!("{nvim} >&2; cat answers"))
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn neovim_shows_findings_as_one_types_and_fixes_them() {
    let project = Project::new(&[]);
    project.write("nöde 1%.yaml", "#cloud-config\nruncmd: [a]\n");
    let typed = "call setline(2, ['pakages: [git]', 'runcmd:', '- [echo, 😀é, off]'])";
    let answers = edit(&project, "nöde 1%.yaml", &format!("{typed}\nShow 2\nFix 4\nFix 2\nShow 0"));
    assert_eq!(
        answers[0],
        json!(["nöde 1%.yaml 2 unknown-key pakages", "nöde 1%.yaml 4 retyped off"])
    );
    assert_eq!(answers[1], "- [echo, 😀é, 'off']");
    assert_eq!(answers[2], "packages: [git]");
    assert_eq!(answers[3], json!([]));
    assert_lacks(&std::fs::read_to_string(project.path("nöde 1%.yaml")).unwrap(), "echo");
}

#[test]
fn neovim_mends_a_header() {
    for start in ["# cloud-config\n", ""] {
        let project = Project::new(&[]);
        project.write("user-data", format!("{start}packages: [git]\n"));
        assert_eq!(edit(&project, "user-data", "Show 1\nFix 1\nShow 0")[1], "#cloud-config");
    }
}

#[test]
fn neovim_checks_a_whole_directory_and_runs_none_of_its_scripts() {
    let project = Project::new(&[
        ("cloud-config.yaml", "timezone: UTC\n"),
        ("write_files/etc/a.json", "{"),
        ("write_files/opt/made", "touch ran"),
        ("write_files/opt/made.stat", "execute: true\n"),
    ]);
    let commands = "Show 2\ncall append(1, 'permissions: 0899')\nShow 3";
    let shown = edit(&project, "config/write_files/opt/made.stat", commands)[1].to_string();
    assert_contains(&shown, "made.stat 2 bad-mode");
    assert_contains(&shown, "a.json 1 ");
    assert!(!project.path("ran").exists());
}

#[test]
fn neovim_gets_hover_text_and_keys_and_other_yaml_gets_nothing() {
    let project = Project::new(&[]);
    let text = "#cloud-config\nwrite_files:\n- path: /a\n  perm\n  content: |\n    x\npower_state:\n  mode: reboot\npack\n";
    project.write("node.yaml", text).write("pod.yaml", "kind: Pod\nspec: {users: 1}\n");
    let commands =
        "Ask hover 2 3\nAsk hover 8 3\nAsk completion 4 6\nAsk completion 9 4\nAsk completion 6 5";
    let answers: Vec<String> =
        edit(&project, "node.yaml", commands).iter().map(Value::to_string).collect();
    assert_contains(&answers[0], "Files to write");
    assert_contains(&answers[1], "one of `poweroff`, `reboot`, `halt`");
    assert_contains(&answers[2], "\"permissions\"");
    assert_lacks(&answers[2], "\"packages\"");
    assert_contains(&answers[3], "\"packages\"");
    assert_eq!(answers[4], "[]");
    assert_eq!(edit(&project, "pod.yaml", "Ask completion 2 2\nShow 0"), [json!([]), json!([])]);
}

#[test]
fn pre_commit_checks_our_files_and_no_others() {
    let project = Project::new(&[]);
    project
        .write(
            "hooks/.pre-commit-hooks.yaml",
            std::fs::read(repository(".pre-commit-hooks.yaml")).unwrap(),
        )
        .write("site/node/packages", "git\n")
        .write("site/node/write_files/opt/a", "")
        .write("site/web.user-data.yaml", "#cloud-config\npackages: [git]\n")
        .write("site/pod.yaml", "kind: Pod\nspec: {containers: []}\n")
        .write("site/inventory.yaml", "all: {hosts: {a: }}\n")
        .write("site/.github/workflows/cloud-init.yml", "on: push\njobs: {}\n")
        .write("site/bin/apt", "#!/bin/sh\n");
    let commit =
        "git init -q; git add .; git -c user.name=t -c user.email=t@example.test commit -qm x";
    project.follow(&format!("(cd hooks; {commit}); cd site; {commit}"));
    let hook = || {
        project
            .follow("cd site; git add .; pre-commit try-repo ../hooks --all-files || echo exit $?")
    };
    assert_contains(&hook(), "Passed");
    project.write("site/node/write_files/opt/a.stat", "permissions: 0899\n");
    project.write("site/web.user-data.yaml", "#cloud-config\npakages: [git]\n");
    let said = hook();
    for part in ["error[bad-mode]", "error[unknown-key]", "2 errors", "exit 1"] {
        assert_contains(&said, part);
    }
}

/// What the server says to these messages, each of which is given without its header.
fn converse(messages: &[String]) -> String {
    let end = [r#"{"id":0,"method":"shutdown"}"#.to_owned(), r#"{"method":"exit"}"#.to_owned()];
    let framed = messages
        .iter()
        .chain(&end)
        .map(|body| format!("Content-Length: {}\r\n\r\n{body}", body.len()));
    Project::new(&[])
        .run_with_input(&["lsp"], framed.collect::<String>().as_bytes())
        .text()
        .to_owned()
}

fn opened(name: &str, text: &str) -> String {
    let document = json!({"uri": format!("file:///absent/{name}"), "text": text});
    json!({"method": "textDocument/didOpen", "params": {"textDocument": document}}).to_string()
}

#[test]
fn no_quick_fix_gives_a_map_the_same_key_twice() {
    let range = json!({"start": {"line": 0}, "end": {"line": 9}});
    let parameters = json!({"textDocument": {"uri": "file:///absent/a"}, "range": range});
    let ask =
        json!({"id": 1, "method": "textDocument/codeAction", "params": parameters}).to_string();
    let cases = [
        ("runcmd:\n- a\nruncmds: [b]\n", false),
        ("write_files:\n- path: /a\n  contnet: x\n\n  content: y\n", false),
        ("write_files:\n- content: y\n  path: /b\n- path: /a\n  contnet: x\n", true),
    ];
    for (text, has_fix) in cases {
        let said = converse(&[opened("a", &format!("#cloud-config\n{text}")), ask.clone()]);
        assert_contains(&said, "did you mean");
        assert_eq!(said.contains("quickfix"), has_fix, "{text}");
    }
}

#[test]
fn a_malformed_message_or_a_broken_inventory_ends_nothing() {
    let inventory = opened("inventory.yaml", "config: node\nmachines:\n- {hostname: b\n");
    assert_contains(&converse(&["{bad".to_owned(), "[]".to_owned(), inventory]), "yaml-syntax");
}
