//! What is refused, and with which error.

use super::convert;

#[track_caller]
fn assert_refused(code: &str, configs: &[&str]) {
    for config in configs {
        let run = convert(config, &[]);
        assert_eq!((run.code, run.stdout.len()), (Some(1), 0), "{config}");
        assert!(run.stderr.contains(&format!("error[{code}]")), "{config}\n{}", run.stderr);
    }
}

#[track_caller]
fn assert_paths_refused(code: &str, rest: &str, path_lists: &[&[&str]]) {
    for paths in path_lists {
        let entries: Vec<String> =
            paths.iter().map(|path| format!("{{path: \"{path}\"}}")).collect();
        assert_refused(code, &[&format!("write_files: [{}]\n{rest}", entries.join(", "))]);
    }
}

#[test]
fn paths_that_are_unclean_or_cannot_be_written() {
    assert_paths_refused(
        "bad-path",
        "",
        &[&["a"], &["/a/../b"], &["/a//b"], &["/a/"], &["/a\\tb"]],
    );
    let reserved = "/etc/tmpfiles.d/60-butane-init-write-files.conf";
    for path in [
        "/dev/a",
        "/proc/a",
        "/sys/a",
        "/media/a",
        "/var/lock/a",
        "/usr/local/bin/a",
        "/lib/a",
        "/etc/ssh",
        "/home/core",
        "/etc/hosts/a",
        reserved,
    ] {
        assert_paths_refused("unwritable-path", "", &[&[path]]);
    }
}

#[test]
fn paths_that_collide() {
    assert_paths_refused(
        "path-conflict",
        "",
        &[&["/a", "/a"], &["/run/a", "/var/run/a"], &["/a", "/a/b"], &["/var/run/a/b", "/run/a"]],
    );
    let rest = "users: [{name: ann, sudo: ALL=ALL, lock_passwd: false}]\nntp: {servers: [a]}\ntimezone: UTC\nmounts: [[LABEL=a, /mnt/a/b]]
coreos: {units: [{name: a.service, content: '[Unit]'}]}";
    for path in [
        "/etc/sudoers.d/ann",
        "/etc/sudoers.d/ann/a",
        "/etc/ssh/sshd_config.d/20-butane-init-password-auth.conf",
        "/etc/systemd/timesyncd.conf.d",
        "/etc/localtime",
        "/etc/systemd/system/a.service",
        "/mnt/a",
    ] {
        assert_paths_refused("path-conflict", rest, &[&[path]]);
    }
    assert_paths_refused("path-conflict", "manage_etc_hosts: true", &[&["/etc/hosts"]]);
}

#[test]
fn what_a_mount_would_hide() {
    assert_paths_refused("hidden-by-mount", "mounts: [[LABEL=a, /srv]]", &[&["/srv/a"]]);
    assert_refused(
        "hidden-by-mount",
        &["users: [ann]\nmounts: [[LABEL=a, /home]]", "mounts: [[LABEL=a, /var/lib]]"],
    );
}

#[test]
fn unsafe_or_clashing_accounts() {
    assert_refused(
        "bad-name",
        &[
            "users: ['a b']",
            "users: [{name: Ann, sudo: ALL=ALL}]",
            "users: [{name: a.b, lock_passwd: false}]",
            "users: [{name: a, groups: 'b;c'}]",
        ],
    );
    assert_refused(
        "bad-owner",
        &[
            "write_files: [{path: /a, owner: '1000:1000'}]",
            "write_files: [{path: /a, owner: 'a b:c'}]",
        ],
    );
    assert_refused(
        "unknown-account",
        &[
            "write_files: [{path: /a, owner: www-data}]",
            "write_files: [{path: /a, owner: 'root:web'}]",
            "chpasswd: {list: 'nobody-else:a'}",
        ],
    );
    assert_refused(
        "group-clash",
        &[
            "users: [{name: a, groups: 'b,,c'}]",
            "users: [{name: a, groups: 'b,b'}]",
            "users: [{name: a, groups: b, primary_group: b}]",
            "users: [{name: a, groups: b}, b]",
        ],
    );
    assert_refused(
        "bad-value",
        &[
            "users: [{name: a, passwd: '!$6$A', lock_passwd: false}]",
            "users: [{name: a, inactive: true}]",
            "users: [{name: a, sudo: \"ALL\\nb ALL\"}]",
            "chpasswd: {users: [{name: core, password: plain}]}",
        ],
    );
    assert_refused("missing-program", &["users: [{name: a, shell: /bin/zsh}]"]);
}

#[test]
fn invalid_values() {
    for server in
        ["'a b'", "'ntp://a'", "'a:123'", "'fe80::1%eth0'", "é.example", "\"a\\nNTP=b\"", "-a"]
    {
        assert_refused("bad-value", &[&format!("ntp: {{enabled: false, servers: [{server}]}}")]);
    }
    let long_line =
        format!("coreos: {{units: [{{name: a.service, content: 'A={}'}}]}}", "a".repeat(2046));
    assert_refused(
        "bad-value",
        &[
            "timezone: Mars/Olympus",
            "hostname: a b",
            "mounts: [[ephemeral0, /mnt]]",
            "swap: {size: much}",
            "ca_certs: {trusted: [a]}",
            "runcmd: [{a: b}]",
            "power_state: {mode: nap}",
            &long_line,
        ],
    );
}

#[test]
fn what_flatcar_cannot_do() {
    assert_refused(
        "unsupported",
        &[
            "apt: {}",
            "coreos: {etcd2: {a: b}}",
            "ca_certs: {remove_defaults: true}",
            "growpart: {mode: off}",
            "users: [{name: a, ssh_import_id: [b]}]",
        ],
    );
    assert_refused(
        "unknown-key",
        &["hostname: a\ncolour: blue", "write_files: [{path: /a, mode: 1}]"],
    );
    assert_refused(
        "needs-agent",
        &[
            "disk_setup: {sdb: {layout: true, overwrite: true}}",
            "fs_setup: [{device: sdb, filesystem: ext4, overwrite: true}]",
        ],
    );
}

#[test]
fn values_that_would_be_misread() {
    assert_refused(
        "bad-value",
        &[
            "users: [{name: a, passwd: hunter2}]",
            "fs_setup: [{device: /dev/sdc1, partition: 1, filesystem: xfs}]",
            "fs_setup: [{device: nvme0n1p2.1, filesystem: xfs}]",
        ],
    );
    convert("fs_setup: [{device: nvme0n1, partition: none, filesystem: xfs}]", &[])
        .said("formats over them");
    convert("runcmd: [a, 'echo \"b', c]", &[]).said("seems never to end");
}
