//! What a config directory means.

use crate::BAKED;
use pilotlight_tests::project::{Project, ssh_key};
use pilotlight_tests::{assert_contains, assert_lacks};
use serde_json::json;

#[test]
fn files_get_the_documented_defaults_and_stay_readable() {
    let project = Project::new(&[("write_files/etc/a.conf", "key = value\nother = 2\n")]);
    let run =
        project.write("home/.ssh/a.pub", ssh_key(1)).build(&["--user", "ann", "--group", "ops"]);
    assert_contains(run.text(), "    key = value\n    other = 2\n");
    let built = run.user_data();
    let file = built.file("/etc/a.conf");
    assert_eq!(
        json!([file["owner"], file["permissions"], file["defer"]]),
        json!(["ann:ops", "0655", true])
    );
    let user = json!({"name": "ann", "lock_passwd": true, "shell": "/bin/bash", "groups": ["docker", "ops"],
        "sudo": ["ALL=(ALL) NOPASSWD:ALL"], "ssh_authorized_keys": [ssh_key(1)]});
    assert_eq!((&built["users"], &built["disable_root"]), (&json!([user]), &json!(true)));
}

#[test]
fn modules_go_in_order_and_the_librarys_root_stays_out() {
    let project = Project::new(&[
        ("cloud.d/b/write_files/one", "b"),
        ("cloud.d/a/write_files/one", "a"),
        ("cloud.d/a/write_files/two", "a"),
        ("cloud.d/a/packages", "x\ny\n"),
        ("cloud.d/a/nameservers", "9.9.9.9\n"),
        ("write_files/two", "root"),
        ("write_files/three", "root"),
        ("packages", "z\nx\n"),
        ("nameservers", "::1\n9.9.9.9\n"),
    ]);
    project
        .write("lib/cloud.d/a/write_files/two", "library")
        .write("lib/cloud.d/a/write_files/four", "library");
    project.write("lib/write_files/five", "library's root").write("lib/packages", "never");
    let built = project.build(&["--modules", "b:a::b", "--library", "lib"]).user_data();
    let contents = built
        .paths()
        .iter()
        .map(|path| format!("{path}={}", built.content(path)))
        .collect::<Vec<_>>();
    assert_eq!(contents, ["/four=library", "/one=b", "/three=root", "/two=a"]);
    assert_eq!(built["packages"], json!(["x", "y", "z"]));
    assert_contains(built["bootcmd"][1].as_str().unwrap(), "sh -es 9.9.9.9 ::1 <<");
}

#[test]
fn the_built_in_default_is_the_docker_base() {
    let project = Project::new(&[("cloud.d/docker/packages", "docker-ce")]);
    let built = project.run(&["build", "--strict"]).user_data();
    assert_eq!(built["packages"], json!(["docker.io", "curl", "jq"]));
    let docker: serde_json::Value =
        serde_json::from_str(&built.content("/etc/docker/daemon.json")).unwrap();
    assert_eq!(docker["insecure-registries"], json!(["10.125.0.0/16"]));
    assert_eq!(
        built["mounts"],
        json!([["tmpfs", "/run/shm", "tmpfs", "ro,noexec,nosuid", "0", "0"]])
    );

    assert_eq!(
        project.build(&["--modules", "docker"]).user_data()["packages"],
        json!(["docker-ce"])
    );
    assert_eq!(project.build(&["--modules", "docker-base"]).user_data().0, built.0);
}

#[test]
fn ceph_osd_turns_growpart_off_whoever_supplies_it() {
    let project = Project::new(&[]);
    project.write("lib/cloud.d/ceph-osd/packages", "gdisk");
    for library in [&[][..], &["--library", "lib"]] {
        let built = project.build(&[&["--modules", "ceph-osd"], library].concat()).user_data();
        assert_eq!(built["growpart"], json!({"mode": "off"}));
    }
}

#[test]
fn cloud_config_files_merge_and_override_the_defaults() {
    let project = Project::new(&[
        (
            "cloud.d/m/cloud-config.yaml",
            "timezone: CET\nntp: {servers: [m]}\nruncmd: [one]\nwrite_files: [{path: /f, content: m}]",
        ),
        (
            "cloud-config.yaml",
            "timezone: UTC\nntp: {enabled: on, servers: [r]}\nruncmd: [one]\npackage_upgrade: no\nmounts: []\nfinal_message:\nwrite_files: [{path: /f, content: r, append: true}]",
        ),
        ("write_files/f", "shadowed"),
    ]);
    let built = project.build(&["--modules", "m"]).user_data();
    assert_eq!(built["timezone"], "CET");
    assert_eq!(built["ntp"], json!({"servers": ["m", "r"], "enabled": true}));
    assert_eq!(built["runcmd"], json!(["one", "one"]));
    assert_eq!(
        (&built["package_upgrade"], &built["package_update"]),
        (&json!(false), &json!(true))
    );
    assert_eq!((built.0.get("mounts"), built.0.get("final_message")), (None, None));
    let files = built["write_files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| json!([file["content"], file["append"]]));
    assert_eq!(files.collect::<Vec<_>>(), [json!(["m", null]), json!(["r", true])]);
}

#[test]
fn the_configured_user_can_be_adjusted() {
    let users = format!(
        "users: [{{name: ann, shell: /bin/zsh, sudo: null, groups: [adm], ssh_authorized_keys: [{}]}}]",
        ssh_key(1)
    );
    let built =
        Project::new(&[("cloud-config.yaml", &users)]).build(&["--user", "ann"]).user_data();
    let user = json!({"name": "ann", "lock_passwd": true, "shell": "/bin/zsh", "groups": ["adm", "docker"],
        "sudo": null, "ssh_authorized_keys": [ssh_key(1)]});
    assert_eq!(built["users"], json!([user]));
}

#[test]
fn envsubst_fills_what_it_is_told_to() {
    let template = "$A ${B} $CLOUD_ENV_C ${A:-d} $1 $$ $MISSING\n$PILOTLIGHT_JOIN_TOKEN$PVE_API_TOKEN$SOPS_AGE_KEY ${";
    let mut project = Project::new(&[("write_files/f", template)])
        .env("A", "$B")
        .env("B", "b")
        .env("CLOUD_ENV_C", "env");
    for name in ["PILOTLIGHT_JOIN_TOKEN", "PVE_API_TOKEN", "SOPS_AGE_KEY"] {
        project = project.env(name, "hunter2");
    }
    let run =
        project.write("config/write_files/f.stat", "envsubst: true").build(&["--env", "C=flag"]);
    assert_eq!(run.user_data().content("/f"), "$B b flag ${A:-d} $1 $$ \n ${");
    run.warned("write_files/f:1:36", "unset-variable").said("$PVE_API_TOKEN is hidden");
    assert_lacks(&run.stderr, "hunter2");

    for list in [
        "$B $CLOUD_ENV_C",
        "'${B},${CLOUD_ENV_C}'",
        "[B, CLOUD_ENV_C]",
        "\n  - B\n  - $CLOUD_ENV_C",
    ] {
        let run = project
            .write("config/write_files/f.stat", format!("envsubst: {list}"))
            .build(&["--strict"]);
        assert!(
            run.user_data().content("/f").starts_with("$A b env ${A:-d} $1 $$ $MISSING\n"),
            "{list}"
        );
    }
}

#[test]
fn local_scripts_run_under_bash_in_the_callers_directory() {
    let project = Project::new(&[
        (
            "write_files/f",
            "\u{feff}#!/bin/sh\r\n[[ -d config ]] && printf '%s\\0' \"$CLOUD_ENV_A\"\r\n",
        ),
        ("write_files/f.stat", "execute: true"),
        ("write_files/flaky", "[ -e marker ] || { touch marker; exit 1; }; echo second"),
        ("write_files/flaky.stat", "execute: true\nretries: 1"),
    ]);
    let built = project
        .build(&["--env", "A=1"])
        .warned("write_files/f:1:1", "script-line-endings")
        .user_data();
    assert_eq!(
        (built.bytes("/f"), built.content("/flaky")),
        (b"1\0".to_vec(), "second\n".to_owned())
    );
}

#[test]
fn steps_are_generators_and_then_scripts_by_path() {
    let project = Project::new(&[
        ("cloud.d/m/write_files/b", "#!/usr/bin/env python3\n"),
        ("cloud.d/m/write_files/b.stat", "runcmd: true\ntimeout: 10m\nretries: 2"),
        ("write_files/a", ""),
        ("write_files/a.stat", "runcmd: true"),
        ("write_files/z", ""),
        ("write_files/z.stat", "execute: remote"),
    ]);
    let built = project.build(&[BAKED, &["--modules", "m"]].concat()).user_data();
    assert_eq!(built.step_names(), ["generate /z", "/a", "/b"]);
    let run = json!({"run": {"program": "/usr/bin/env", "arguments": ["python3", "/b"]}});
    let step = json!({"name": "/b", "source": "cloud.d/m/write_files/b", "timeout_seconds": 600, "retries": 2, "action": run});
    assert_eq!(built.plan()["steps"][2], step);
    assert_eq!(built.file("/z.lok8s-gen")["permissions"], "0700");
}

#[test]
fn deb822_sources_and_pinned_packages_convert() {
    let source = "Types: deb\nURIs: https://d.example\nSuites: x\n";
    let built =
        Project::new(&[("sources.list.d/d.sources", source), ("packages", "a=1.2\n[b, 1.10]\n")])
            .build(&[])
            .user_data();
    assert_eq!(built.content("/etc/apt/sources.list.d/d.sources"), source);
    assert_eq!(built["packages"], json!(["a=1.2", ["b", "1.10"]]));
}

#[test]
fn what_is_not_read_is_named() {
    let project = Project::new(&[
        ("package", "a"),
        ("cloud-config.yml", ""),
        ("mounts", ""),
        ("README.md", ""),
        ("cloud-config.yaml", "timezon: x"),
    ]);
    let run = project.build(&[]);
    run.warned("config/package", "ignored")
        .warned("config/cloud-config.yml", "ignored")
        .warned("config/mounts", "ignored");
    run.warned("cloud-config.yaml:1:1", "unknown-key").said("did you mean `timezone`?");
    assert_lacks(&run.stderr, "README");
}

#[test]
fn layers_share_a_user_and_the_first_pinned_version() {
    let project = Project::new(&[
        ("cloud.d/m/cloud-config.yaml", "users: [{name: a, shell: /m, groups: [x]}]"),
        ("cloud-config.yaml", "users: [{name: a, shell: /r, groups: [x, y]}]"),
        ("cloud.d/m/packages", "nginx=2"),
        ("packages", "nginx=1"),
    ]);
    let built = project.build(&["--modules", "m"]).user_data();
    assert_eq!(built["users"], json!([{"name": "a", "shell": "/m", "groups": ["x", "y"]}]));
    assert_eq!(built["packages"], json!(["nginx=2"]));
}

#[test]
fn pasted_no_break_spaces_become_spaces() {
    let project = Project::new(&[
        ("sources.list.d/a", "deb\u{a0}file:/x ./"),
        ("sources.list.d/a.bak", "deb old"),
    ]);
    let built =
        project.write("home/.ssh/a.pub", ssh_key(1).replace(' ', "\u{a0}")).build(&[]).user_data();
    assert_eq!(built["ssh_authorized_keys"], json!([ssh_key(1)]));
    assert_eq!(built["apt"]["sources"], json!({"a": {"source": "deb file:/x ./"}}));
}
