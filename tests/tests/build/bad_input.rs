//! Bad input gets a place, a code and a fix, exit 1, and no output.

use pilotlight_tests::assert_lacks;
use pilotlight_tests::project::{Project, ssh_key};

#[test]
fn all_errors_come_at_once() {
    let project = Project::new(&[
        ("write_files/f", ""),
        (
            "write_files/f.stat",
            "permissions: 0899\n  owner: a b\nexecute: maybe\ntimeout: soon\nretries: -1\nnonsense\n",
        ),
        ("write_files/g", ""),
        ("write_files/g.stat", "runcmd: true\npermissions: 644\nowner: 1000:1000\n"),
        ("packages", "ok\n--force\n"),
        ("nameservers", "dns.example\n"),
        ("apt", "a: [\n"),
    ]);
    let run = project.build(&["--modules", "nope"]);
    for (place, code) in [
        ("f.stat:1:1", "bad-mode"),
        ("f.stat:2:3", "bad-owner"),
        ("f.stat:3:1", "bad-stat"),
        ("f.stat:4:1", "bad-stat"),
        ("f.stat:5:1", "bad-stat"),
        ("f.stat:6:1", "bad-stat"),
        ("g.stat:2:1", "not-executable"),
        ("g.stat:3:1", "bad-owner"),
        ("packages:2:1", "bad-package"),
        ("nameservers:1:1", "bad-nameserver"),
        ("apt:1:4", "yaml-syntax"),
        ("--modules", "unknown-module"),
    ] {
        run.refused(place, code);
    }
}

#[test]
fn a_hanging_local_script_is_ended_and_its_stderr_shown_without_secrets() {
    let script =
        "echo \"waiting with $SOPS_AGE_KEY $CLOUD_ENV_DB_PASSWORD\" >&2; trap '' TERM; sleep 600";
    let project = Project::new(&[
        ("write_files/f", script),
        ("write_files/f.stat", "execute: true\ntimeout: 1s"),
    ]);
    let run = project.env("SOPS_AGE_KEY", "AGE-SECRET").build(&["--env", "DB_PASSWORD=hunter2"]);
    run.refused("write_files/f", "local-script")
        .said("timed out after 1s\n  | waiting with [redacted] [redacted]");
}

#[test]
fn a_local_script_that_never_stops_printing_hits_the_limit() {
    Project::new(&[("write_files/f", "yes"), ("write_files/f.stat", "execute: true")])
        .build(&[])
        .refused("write_files/f", "limit");
}

#[test]
fn symlink_loops_and_fifos_are_refused() {
    let project = Project::new(&[]);
    project.symlink("config/write_files/etc/up", "..").symlink("config/write_files/self", "self");
    for fifo in ["config/write_files/fifo", "config/packages"] {
        nix::unistd::mkfifo(&project.path(fifo), nix::sys::stat::Mode::S_IRWXU).unwrap();
    }
    let run = project.build(&[]);
    run.refused("etc/up", "symlink-loop").refused("write_files/self", "symlink-loop");
    run.refused("write_files/fifo", "special-file").refused("config/packages", "special-file");
}

#[test]
fn yaml_bombs_are_refused() {
    let level = |n: usize| format!("a{}: &a{0} [*a{n}, *a{n}, *a{n}, *a{n}]\n", n + 1);
    let bomb = format!("a0: &a0 x\n{}", (0..40).map(level).collect::<String>());
    let run =
        Project::new(&[("cloud-config.yaml", &bomb), ("apt", &"[".repeat(100_000))]).build(&[]);
    assert_eq!(run.code, Some(1));
    run.said("error[limit]: YAML aliases expand").said("error[limit]: YAML is nested");
}

#[test]
fn colliding_paths_are_refused() {
    let project = Project::new(&[
        ("cloud.d/m/write_files/a", ""),
        ("write_files/a/b", ""),
        ("write_files/c", ""),
        ("write_files/var/lib/pilotlight/plan.json", ""),
        ("write_files/new\nline", ""),
        ("cloud-config.yaml", "write_files:\n- path: /c\n"),
    ]);
    let run = project.build(&["--modules", "m"]);
    run.refused("write_files/a/b", "path-conflict")
        .refused("cloud-config.yaml:2:3", "path-conflict");
    run.refused("plan.json", "path-conflict").refused("line", "bad-path");
}

#[test]
fn layers_that_disagree_on_a_type_are_refused() {
    let project = Project::new(&[
        ("cloud.d/m/cloud-config.yaml", "groups: [a]"),
        ("cloud-config.yaml", "groups: {b: [c]}"),
    ]);
    project.build(&["--modules", "m"]).refused("config/cloud-config.yaml:1:9", "merge-conflict");
}

#[test]
fn damaged_and_private_keys_are_refused_unshown() {
    let project = Project::new(&[]);
    project.write("home/.ssh/cut.pub", &ssh_key(1)[..60]);
    project.write("home/.ssh/private.pub", "-----BEGIN OPENSSH PRIVATE KEY-----\nc2VjcmV0\n");
    let run = project.build(&[]);
    run.refused("cut.pub:1:1", "bad-ssh-key").refused("private.pub", "bad-ssh-key");
    assert_lacks(&run.stderr, "c2VjcmV0");
}

#[test]
fn a_missing_path_never_falls_back() {
    let project = Project::new(&[]).env("CLOUD_PATH", "gone");
    project.run(&["build"]).refused("gone", "missing-path");
    project.run(&["build", "absent"]).refused("absent", "missing-path");
    project.build(&["--library", "absent"]).refused("--library", "missing-path");
    project.build(&["--ssh-pub-path", "absent"]).refused("--ssh-pub-path", "missing-path");
    project.build(&["--modules", ".."]).refused("--modules", "unknown-module");
}

#[test]
fn slips_that_the_node_would_trip_over_are_caught() {
    let project = Project::new(&[
        ("cloud-config.yaml", "users: [web]\nruncmd:\n- echo a: b\nbootcmd: one\n"),
        ("packages", "apt-get install nginx\ndocker-ce 5:24.0\n"),
        ("sources.list.d/a", "source:\n"),
        ("write_files/f", "$CLOUD_ENV_A"),
        ("write_files/f.stat", "envsubst: ture\nowner: wbe\n"),
        ("write_files/g.stat.txt", ""),
    ]);
    project.write("home/.ssh/joined.pub", ssh_key(1) + &ssh_key(2));
    let run = project.build(&["--strict"]);
    run.refused("cloud-config.yaml:3:3", "bad-value")
        .refused("cloud-config.yaml:4:10", "bad-value");
    run.refused("packages:1:1", "bad-package")
        .refused("packages:2:1", "bad-package")
        .said("`source` is nothing");
    run.refused("write_files/f", "ignored").refused("write_files/f", "unknown-account");
    run.refused("g.stat.txt", "bad-path").refused("joined.pub:1:1", "bad-ssh-key");
}
