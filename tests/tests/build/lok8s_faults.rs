//! Inputs on which lok8s exits 0 with a wrong result. `docs/lok8s.md` lists them.

use crate::BAKED;
use pilotlight_tests::project::{Project, ssh_key};
use pilotlight_tests::{assert_contains, assert_lacks, noise};
use serde_json::json;
use std::process::Command;

#[test]
fn a_space_in_a_path_is_kept() {
    let built = Project::new(&[("write_files/opt/my app/a b", "x")]).build(&[]).user_data();
    assert_eq!(built.paths(), ["/opt/my app/a b"]);
}

#[test]
fn binary_files_keep_their_bytes() {
    let project = Project::new(&[]);
    project.write("config/write_files/blob", b"\0\xff\r\n\0\n\n");
    assert_eq!(project.build(&[]).user_data().bytes("/blob"), b"\0\xff\r\n\0\n\n");
}

#[test]
fn an_empty_file_stays_empty() {
    assert_eq!(
        Project::new(&[("write_files/empty", "")]).build(&[]).user_data().content("/empty"),
        ""
    );
}

fn assert_stat_applies(stat: &str) {
    let project = Project::new(&[
        ("write_files/s", "echo 'echo $CLOUD_ENV_A'\n"),
        ("write_files/s.stat", stat),
    ]);
    let built = project.build(&["--agent", "baked", "--env", "A=1", "--strict"]).user_data();
    assert_eq!(built.content("/s"), "echo 1\n");
    assert_eq!(built.file("/s")["permissions"], "0700");
    assert_eq!(built.step_names(), ["/s"]);
}

#[test]
fn a_crlf_stat_is_read() {
    assert_stat_applies(
        "\u{feff}permissions: 0700\r\nexecute: true\r\n\r\nenvsubst: true\r\nruncmd: true\r\n",
    );
}

#[test]
fn trailing_comments_in_a_stat_are_stripped() {
    assert_stat_applies(
        "permissions: 0700   # a\nexecute: true # b\nenvsubst: true\t# c\nruncmd: true # d: e",
    );
}

#[test]
fn a_quoted_mode_is_read() {
    for mode in ["'0700'", "\"0700\"", "700", "0o700"] {
        assert_stat_applies(&format!(
            "Permissions : {mode}\nexecute: 'true'\nENVSUBST:True\n  runcmd: yes\n"
        ));
    }
}

#[test]
fn a_failing_local_script_aborts() {
    let project = Project::new(&[
        ("write_files/f", "echo half; echo 'no vault' >&2; exit 3"),
        ("write_files/f.stat", "execute: true"),
    ]);
    project
        .build(&[])
        .refused("config/write_files/f", "local-script")
        .said("status 3\n  | no vault");
}

/// Runs only the `export` lines, and then prints the variable.
fn exported(value: &str) -> String {
    let project = Project::new(&[("cloud-config.yaml", "runcmd: ['printf %s \"$V\"']")])
        .env("CLOUD_ENV_V", value);
    let commands: Vec<String> =
        serde_json::from_value(project.build(&[]).user_data()["runcmd"].clone()).unwrap();
    pilotlight_tests::programs::output_of(Command::new("sh").args(["-c", &commands.join("\n")]))
}

#[test]
fn values_with_quotes_comments_and_colons_arrive() {
    for value in ["it's", "a #b", "a: b", "$(echo no) `echo no` \\"] {
        assert_eq!(exported(value), value);
    }
}

#[test]
fn multiline_values_arrive() {
    assert_eq!(exported("one\n  two\n\n"), "one\n  two\n\n");
}

fn with_library(own: &[(&str, &str)]) -> Project {
    let project = Project::new(own);
    project.write("lib/cloud.d/m/write_files/f", "echo library\n");
    project.write(
        "lib/cloud.d/m/write_files/f.stat",
        "permissions: 0750\nexecute: remote\nruncmd: true\n",
    );
    project
}

const LIBRARY: &[&str] = &["--library", "lib", "--modules", "m", "--agent", "baked"];

#[test]
fn a_shadowing_stat_replaces_the_librarys_whole() {
    let own = [
        ("cloud.d/m/write_files/f", "mine\n"),
        ("cloud.d/m/write_files/f.stat", "runcmd: false\n"),
    ];
    let built = with_library(&own).build(LIBRARY).user_data();
    assert_eq!((built.paths(), built.content("/f")), (vec!["/f"], "mine\n".to_owned()));
    assert!(built.step_names().is_empty());
}

#[test]
fn a_shadowing_file_keeps_the_librarys_stat() {
    let script = with_library(&[("cloud.d/m/write_files/f", "#!/bin/sh\necho mine\n")])
        .build(LIBRARY)
        .user_data();
    assert_eq!(script.content("/f.lok8s-gen"), "#!/bin/sh\necho mine\n");
    assert_eq!(script.plan()["steps"][0]["action"]["generate"]["mode"], "0750");

    let plain = with_library(&[("cloud.d/m/write_files/f", "mine\n")]).build(LIBRARY);
    let plain = plain.warned("write_files/f", "inherited-stat").user_data();
    assert_eq!(
        (plain.content("/f").as_str(), &plain.file("/f")["permissions"]),
        ("mine\n", &json!("0750"))
    );
    assert!(!plain.step_names().contains(&"generate /f".to_owned()));
}

#[test]
fn a_lone_stat_overlays_or_is_an_error() {
    let built = with_library(&[("cloud.d/m/write_files/f.stat", "permissions: 0600\n")])
        .build(LIBRARY)
        .user_data();
    assert_eq!(
        (built.content("/f").as_str(), &built.file("/f")["permissions"]),
        ("echo library\n", &json!("0600"))
    );
    assert!(built.step_names().is_empty());
    Project::new(&[("write_files/g.stat", "runcmd: true")])
        .build(&[])
        .refused("write_files/g.stat", "orphan-stat");
}

#[test]
fn an_unknown_module_is_an_error_and_an_unknown_stat_key_a_warning() {
    let project = Project::new(&[
        ("cloud.d/monitoring/packages", "a"),
        ("write_files/f", ""),
        ("write_files/f.stat", "\npermission: 600"),
    ]);
    project
        .build(&["--modules", "monitorign"])
        .refused("--modules", "unknown-module")
        .said("did you mean `monitoring`?");
    project.build(&[]).warned("f.stat:2:1", "unknown-key").said("did you mean `permissions`?");
}

#[test]
fn blank_and_comment_lines_are_skipped() {
    let project = Project::new(&[
        ("packages", "# tools\n\ncurl # why\n  \njq\n"),
        ("nameservers", "\n# main\n9.9.9.9\n"),
    ]);
    let built = project.build(&[]).user_data();
    assert_eq!(built["packages"], json!(["curl", "jq"]));
    assert_contains(built["bootcmd"][1].as_str().unwrap(), "sh -es 9.9.9.9 <<");
}

#[test]
fn a_missing_final_newline_fuses_nothing() {
    let project = Project::new(&[
        ("cloud.d/m/packages", "a"),
        ("packages", "b"),
        ("sources.list.d/one", "source: deb file:/1 ./"),
        ("sources.list.d/two", "source: deb file:/2 ./"),
    ]);
    let built = project.build(&["--modules", "m"]).user_data();
    assert_eq!(built["packages"], json!(["a", "b"]));
    assert_eq!(
        built["apt"]["sources"],
        json!({"one": {"source": "deb file:/1 ./"}, "two": {"source": "deb file:/2 ./"}})
    );
}

#[test]
fn apt_files_merge_deeply_and_the_module_wins() {
    let project = Project::new(&[
        ("cloud.d/m/apt", "proxy: module\n"),
        ("cloud.d/m/sources.list.d/s", "source: module\n"),
        ("apt", "proxy: root\nconf: c\nsources: {inline: {source: i}}\n"),
        ("sources.list.d/s", "source: root\nkeyid: K\n"),
    ]);
    let sources = json!({"s": {"source": "module", "keyid": "K"}, "inline": {"source": "i"}});
    assert_eq!(
        project.build(&["--modules", "m"]).user_data()["apt"],
        json!({"proxy": "module", "conf": "c", "sources": sources})
    );
}

#[test]
fn plain_deb_lines_are_converted() {
    let project = Project::new(&[(
        "sources.list.d/d.list",
        "# docker\ndeb [arch=amd64] https://d.example x stable\n",
    )]);
    let sources = json!({"d.list": {"source": "deb [arch=amd64] https://d.example x stable"}});
    assert_eq!(project.build(&[]).user_data()["apt"]["sources"], sources);
}

#[test]
fn symlinks_are_followed_or_refused() {
    let project = Project::new(&[]);
    project.write("real/file", "f").write("real/key", ssh_key(1));
    project
        .symlink("config/write_files/link", "../../real/file")
        .symlink("config/write_files/dir", "../../real");
    project.symlink("home/.ssh/id.pub", "../../real/key");
    let built = project.build(&[]).user_data();
    assert_eq!(built.paths(), ["/dir/file", "/dir/key", "/link"]);
    assert_eq!(built["ssh_authorized_keys"], json!([ssh_key(1)]));
    project
        .symlink("config/write_files/dangling", "nowhere")
        .build(&[])
        .refused("write_files/dangling", "missing-path");
}

#[test]
fn root_gets_the_keys() {
    let project = Project::new(&[("packages", "")]);
    let run = project.write("home/.ssh/team/a.pub", ssh_key(1)).build(&[]);
    let built = run.said("team/a.pub: note[ssh-key]: adding SHA256:").user_data();
    assert_eq!(
        (&built["ssh_authorized_keys"], &built["disable_root"]),
        (&json!([ssh_key(1)]), &json!(false))
    );
}

#[test]
fn another_user_without_a_key_is_an_error() {
    Project::new(&[]).build(&["--user", "deploy"]).refused("--user", "no-ssh-key");
}

#[test]
fn a_keys_options_are_kept() {
    let line = format!("command=\"ssh-add -l\",no-pty {}", ssh_key(1));
    let project = Project::new(&[("packages", "")]);
    let run = project.write("home/.ssh/a.pub", &line).build(&["--user", "deploy"]);
    assert_eq!(run.user_data()["users"][0]["ssh_authorized_keys"], json!([line]));
    assert_lacks(run.text(), "ssh-authorized-keys");
}

#[test]
fn no_files_means_no_write_files() {
    let built = Project::new(&[("packages", "# none\n"), ("apt", "")]).build(&[]).user_data();
    for key in ["write_files", "runcmd", "packages", "apt", "bootcmd"] {
        assert_eq!(built.0.get(key), None, "{key}");
    }
}

#[test]
fn output_does_not_depend_on_order_or_place() {
    let build = |names: &[&str]| {
        let files: Vec<_> = names
            .iter()
            .flat_map(|name| [format!("write_files/{name}"), format!("write_files/{name}.stat")])
            .collect();
        let project = Project::new(
            &files.iter().map(|path| (path.as_str(), "runcmd: true")).collect::<Vec<_>>(),
        );
        let project = names
            .iter()
            .fold(project, |project, name| project.env(&format!("CLOUD_ENV_{name}"), "1"));
        project.run(&["build", project.path("config").to_str().unwrap(), "--agent", "baked"])
    };
    let (forward, backward) = (build(&["a", "b", "c", "d"]), build(&["d", "c", "b", "a"]));
    assert_eq!(forward.text(), backward.text());
    assert_eq!(forward.user_data().paths(), ["/a", "/b", "/c", "/d"]);
}

#[test]
fn exports_come_before_generators() {
    let project =
        Project::new(&[("write_files/g", "echo $A"), ("write_files/g.stat", "execute: remote")])
            .env("CLOUD_ENV_A", "1");
    let script = project.build(&[]).user_data().content("/var/lib/pilotlight/plan.sh");
    assert!(script.find("export A=1").unwrap() < script.find("pl_step 'generate /g'").unwrap());
    assert_eq!(
        project.build(BAKED).user_data().plan()["environment"],
        json!({"A": "1", "CLOUD_ENV_A": "1"})
    );
}

#[test]
fn oversize_output_is_compressed_or_an_error() {
    let project = Project::new(&[("write_files/text", &"compressible\n".repeat(10_000))]);
    assert!(project.build(&["--provider", "hetzner"]).bytes().len() <= 32_768);
    let run = project
        .write("config/write_files/blob", noise(40_000, 1))
        .build(&["--provider", "hetzner"]);
    let largest = run.refused("config", "too-large").stderr.lines().nth(1).unwrap();
    assert_contains(largest, "/blob (config/write_files/blob)");
    let run = project.build(&["--provider", "hetzner", "--agent", "embed"]);
    assert_contains(run.said("too-large").stderr.lines().nth(1).unwrap(), "the embedded agent");
}

#[test]
fn templates_and_local_scripts_see_the_settled_settings() {
    let names = "$CLOUD_PATH|$CLOUD_PATH_LIB|$CLOUD_PATHD|$CLOUD_USER|$CLOUD_GROUP";
    let project = Project::new(&[
        ("cloud.d/a/packages", "jq"),
        ("write_files/template", names),
        ("write_files/template.stat", "envsubst: true"),
        ("write_files/script", &format!("printf %s \"{names}\"")),
        ("write_files/script.stat", "execute: true"),
    ])
    .env("CLOUD_GROUP", "overruled");
    let built = project.build(&["--modules", "a", "--group", "adm"]).user_data();
    for path in ["/template", "/script"] {
        assert_eq!(built.content(path), "config||a|root|adm");
    }
}
