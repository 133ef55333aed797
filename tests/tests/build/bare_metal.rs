//! The installimage, script and NoCloud targets, as files.

use crate::mode;
use pilotlight_tests::assert_contains;
use pilotlight_tests::project::{Project, UserData, ssh_key};
use std::fs;

#[test]
fn scripts_are_private_and_executable() {
    let project = Project::new(&[("packages", "a")]);
    for target in ["installimage", "script"] {
        project.build(&["--target", target, "--agent", "baked", "-o", target]).bytes();
        assert_eq!(mode(&project, target), 0o700);
    }
}

#[test]
fn a_seed_is_a_directory_or_a_repeatable_image() {
    let project = Project::new(&[("packages", "a")]);
    let seed = |output: &str| project.build(&["--target", "nocloud", "-o", output]).bytes().len();
    let read = |path: &str| fs::read(project.path(path)).unwrap();
    assert_eq!(seed("seed") + seed("a.iso") + seed("b.iso"), 0);
    assert_eq!(read("seed/user-data"), project.build(&[]).bytes());
    assert_eq!(
        (mode(&project, "seed"), mode(&project, "seed/user-data"), mode(&project, "a.iso")),
        (0o700, 0o600, 0o600)
    );
    assert_eq!(read("a.iso"), read("b.iso"));
    assert_eq!(&read("a.iso")[32_769..32_774], b"CD001");

    project.write("config/packages", "b");
    seed("changed");
    assert_ne!(read("seed/meta-data"), read("changed/meta-data"));
    assert_eq!(project.build(&["--target", "nocloud"]).code, Some(2));
}

#[test]
fn a_script_refuses_what_takes_cloud_init() {
    let project = Project::new(&[(
        "cloud-config.yaml",
        "disk_setup: {}\nusers: [{name: a, ssh_import_id: [b]}]\ndisable_root: true",
    )]);
    let run = project.build(&["--target", "script"]);
    run.refused("cloud-config.yaml:1:1", "unsupported").said("--skip users.ssh_import_id");
    run.refused("cloud-config.yaml:3:15", "no-ssh-key");
}

#[test]
fn netplan_files_are_held_for_the_agent_or_noted() {
    let project = Project::new(&[(
        "write_files/etc/netplan/a.yaml",
        "network:\n  ethernets:\n    a: {wakeonlan: true}\n",
    )]);
    let plain: UserData = project.build(&[]).said("note[netplan-not-applied]").user_data();
    assert_eq!(plain.paths(), ["/etc/netplan/a.yaml"]);
    let held = project.build(crate::BAKED).user_data();
    assert!(!held.paths().contains(&"/etc/netplan/a.yaml"));
    assert_contains(&held.content("/var/lib/pilotlight/netplan/a.yaml"), "wakeonlan");
    project
        .build(&["--target", "ignition", "--agent", "baked"])
        .refused("a.yaml:3:9", "unsupported")
        .said("`wakeonlan`");
    project.build(&["--report-url", "http://a.example"]).refused("--report-url", "needs-agent");
}

#[test]
fn root_is_shut_out_only_if_another_user_can_log_in() {
    let key = ssh_key(1);
    let build = |user: &str| {
        let config = format!("disable_root: true\nusers: [{{name: a, {user}}}]");
        Project::new(&[("cloud-config.yaml", &config)]).build(&["--target", "script"])
    };
    build(&format!("ssh_authorized_keys: ['{key}']")).bytes();
    let no_shell = format!("shell: /usr/sbin/nologin, ssh_authorized_keys: ['{key}']");
    for user in ["ssh_authorized_keys: []", "ssh_authorized_keys: [k]", &no_shell] {
        build(user).refused("cloud-config.yaml:1:15", "no-ssh-key");
    }
}

#[test]
fn a_node_that_could_not_report_is_pointed_out() {
    let project = Project::new(&[("packages", "curl")]);
    let build = |url: &str| project.build(&["--strict", "--agent", "baked", "--report-url", url]);
    build("https://a.example").refused("PILOTLIGHT_JOIN_TOKEN", "no-join-token");
    assert_eq!(build("http://a.example").said("note[no-join-token]").code, Some(0));
    assert_eq!(build("https://:8443").said("with a host").code, Some(2));
}

#[test]
fn users_whose_names_differ_by_a_dot_keep_their_own_sudo_rules() {
    let users = "users: [{name: ann.lee, sudo: ALL=/bin/a}, {name: ann_lee, sudo: ALL=/bin/b}]";
    let run = Project::new(&[("cloud-config.yaml", users)]).build(&["--target", "script"]);
    assert_contains(run.text(), "/etc/sudoers.d/ann+lee");
    assert_contains(run.text(), "/etc/sudoers.d/ann_lee");
}
