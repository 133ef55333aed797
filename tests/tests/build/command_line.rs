//! Flags, variables, streams and exit codes.

use pilotlight_tests::project::{Project, UserData, ssh_key};
use serde_json::json;
use std::fs;

#[test]
fn cloud_variables_work_and_flags_win() {
    let mut project = Project::new(&[("cloud.d/a/packages", "a"), ("write_files/f", "")]);
    project.write("lib/cloud.d/b/packages", "b").write("keys/k.pub", ssh_key(1));
    let variables = [
        ("PATH", "config"),
        ("PATH_LIB", "lib"),
        ("PATHD", "b"),
        ("USER", "ann"),
        ("GROUP", "ops"),
        ("PATH_PUB", "keys"),
    ];
    for (name, value) in variables {
        project = project.env(&format!("CLOUD_{name}"), value);
    }
    let summary = |built: UserData| json!([built["packages"], built.file("/f")["owner"]]);
    assert_eq!(summary(project.run(&["build"]).user_data()), json!([["b"], "ann:ops"]));
    assert_eq!(
        summary(project.run(&["build", "--modules", "a", "--user", "bob"]).user_data()),
        json!([["a"], "bob:ops"])
    );
}

#[test]
fn output_is_private_and_a_failure_leaves_it_alone() {
    let project = Project::new(&[("packages", "a")]);
    assert_eq!(project.write("out", "old").build(&["-o", "out"]).text(), "");
    let written = fs::read_to_string(project.path("out")).unwrap();
    assert_eq!(written, project.build(&[]).text());
    assert_eq!(crate::mode(&project, "out"), 0o600);

    project.build(&["-o", "out", "--modules", "nope"]).refused("--modules", "unknown-module");
    assert_eq!(fs::read_to_string(project.path("out")).unwrap(), written);
    project.build(&["-o", "absent/out"]).refused("absent/out", "output");
    assert_eq!(project.build(&["-o", "/dev/stdout"]).text(), written);
}

#[test]
fn strict_makes_warnings_errors_and_misuse_exits_2() {
    let project = Project::new(&[("write_files/f", ""), ("write_files/f.stat", "skip-if: empty")]);
    project.build(&["--strict"]).refused("f.stat:1:1", "unknown-key");
    for misuse in
        [&["--all-servers"][..], &["--env", "A"], &["--provider", "nimbus"], &["--agent", "maybe"]]
    {
        assert_eq!(project.build(misuse).code, Some(2), "{misuse:?}");
    }
}

#[test]
fn skip_drops_by_name_and_warns() {
    let project = Project::new(&[
        ("packages", "a"),
        ("nameservers", "::1"),
        ("cloud-config.yaml", "ntp: {enabled: true, pools: [p]}"),
    ]);
    let run = project.build(&[
        "--skip",
        "packages",
        "--skip",
        "ntp.pools",
        "--skip",
        "nameservers",
        "--skip",
        "absent.key",
    ]);
    let built = run
        .warned("config/packages", "skipped")
        .warned("cloud-config.yaml:1:22", "skipped")
        .user_data();
    assert_eq!(
        json!([built["packages"], built["bootcmd"], built["ntp"]]),
        json!([null, null, {"enabled": true}])
    );
}

#[test]
fn a_cloud_config_file_gets_no_defaults_and_no_keys() {
    let project = Project::new(&[]);
    let input = b"#cloud-config\nusers: [ann]\nruncmd: [[echo, off]]\nwrite_files: [{path: /f, owner: ann, permissions: 0600, encoding: B64, content: aGk=}]";
    let built = project
        .write("home/.ssh/a.pub", ssh_key(1))
        .run_with_input(&["build", "-"], input)
        .user_data();
    let file = json!({"path": "/f", "owner": "ann:root", "permissions": "0600", "defer": true, "content": "hi"});
    assert_eq!(
        built.0,
        json!({"users": ["ann"], "runcmd": [["echo", false]], "write_files": [file]})
    );
    project.run_with_input(&["build", "-"], b"colour: blue").refused("stdin", "unknown-input");
}

#[test]
fn skip_takes_a_hyphen_for_an_underscore_in_a_directory_too() {
    let project = Project::new(&[("packages", "a"), ("write_files/etc/motd", "hello")]);
    let built = project.build(&["--skip", "write-files", "--skip", "package-update"]).user_data();
    assert_eq!(json!([built["write_files"], built["package_update"]]), json!([null, null]));
}
