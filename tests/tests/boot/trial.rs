//! `pilotlight try`.

use super::scripts;
use pilotlight_tests::project::{Project, Run};
use pilotlight_tests::{assert_contains, assert_lacks};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

fn trial(project: &Project, arguments: &[&str]) -> Run {
    project.run(&[&["try", "config"], arguments].concat())
}

#[test]
fn streams_the_steps_prints_the_report_and_exits_by_the_verdict() {
    let project = scripts(&[
        ("10-fine", "#!/bin/sh\necho chatter\n", ""),
        ("20-broken", "#!/bin/sh\necho on fire; exit 7\n", ""),
    ]);
    for target in ["cloud-config", "ignition"] {
        let run = trial(&project, &["--target", target]);
        assert_eq!(
            run.said("pilotlight: running /opt/10-fine\n")
                .said("pilotlight: failed /opt/20-broken")
                .code,
            Some(1)
        );
        assert_contains(
            &run.all(),
            "/opt/20-broken: exited with status 7\n  from write_files/opt/20-broken\n  | on fire",
        );
        assert_lacks(&run.all(), "chatter");
    }
}

#[test]
fn assertions_run_after_each_boot_and_decide_too() {
    let project = scripts(&[
        ("10-reboot", "#!/bin/sh\nsystemctl reboot\n", ""),
        ("20-mark", "#!/bin/sh\ntouch /run/volatile\n", ""),
    ]);
    project.write(
        "assert",
        "echo \"$(id -un) sees $(ls /run/volatile)\"\r\ntest -e /run/volatile\r\n",
    );
    let run = trial(&project, &["--assert", "assert", "--reboot", "--json"]);
    run.said("try: the guest reboots").said(
        "  | root sees /run/volatile\ntry: the assertions passed\ntry: booting a second time",
    );
    assert_eq!(run.said("try: the assertions failed, with status 1").code, Some(1));
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(&run.stdout).unwrap()["verdict"],
        "succeeded"
    );
}

#[test]
fn the_shell_shows_a_guest_with_no_disk_and_no_way_out() {
    let look = "cat /made; echo disks: $(lsblk -n; find /dev -type b); mknod /d b 8 0 || echo no device; ip -br link | cut -d@ -f1 | cut -d' ' -f1 | sort | xargs";
    let run = scripts(&[("make", "#!/bin/sh\necho here >/made\n", "")])
        .run_with_input(&["try", "config", "--shell"], look.as_bytes());
    assert_contains(run.text(), "here\ndisks:\nno device\ndeadend lo uplink7\n");
}

#[test]
fn a_failure_outside_any_step_fails_it() {
    let hung = Project::new(&[("cloud-config.yaml", "bootcmd: [sleep 600]\n")]);
    let run = trial(&hung, &["--timeout", "5s"]);
    assert_eq!(run.code, Some(1));
    assert_contains(&run.all(), ": timed_out");

    let patient = trial(
        &scripts(&[("fine", "#!/bin/sh\n", "")]),
        &["--target", "ignition", "--timeout", "20m"],
    );
    assert_contains(&patient.all(), "for at most 1200s");

    let offline = trial(&Project::new(&[("packages", "nginx\n")]), &[]);
    assert_eq!(offline.said("pass --network").code, Some(1));
}

/// The whole trial runs in a network of its own, which has one web server and no route out.
#[test]
fn with_network_the_guest_reaches_what_this_machine_does() {
    let project = scripts(&[(
        "fetch",
        "#!/bin/sh\ncurl -sSm 3 http://198.51.100.1:8000/config/cloud-config.yaml\n",
        "",
    )]);
    let around = "ip link set lo up; ip addr add 198.51.100.1/32 dev lo
        timeout 60 python3 -m http.server -b 198.51.100.1 8000 >/dev/null 2>&1 & \"$@\"; status=$?; kill $!; exit $status";
    for (arguments, code) in [(&["--network"][..], 0), (&[], 1)] {
        let mut command = Command::new("unshare");
        command
            .args(["--net", "sh", "-c", around, "sh"])
            .arg(pilotlight_tests::programs::pilotlight());
        let run = Run::from(
            command
                .args(["try", "config"])
                .args(arguments)
                .current_dir(project.path("."))
                .output()
                .unwrap(),
        );
        assert_eq!(run.code, Some(code), "{}", run.all());
    }
}

#[test]
fn ctrl_c_leaves_nothing_behind() {
    let project = scripts(&[("slow", "#!/bin/sh\nexec sleep 61234\n", "")]);
    let mut child =
        project.command().args(["try", "config"]).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    lines.find(|line| line.contains("running /opt/slow")).unwrap();
    let pgrep = |arguments: &[&str]| {
        String::from_utf8(Command::new("pgrep").args(arguments).output().unwrap().stdout).unwrap()
    };
    let launcher = pgrep(&["-P", &child.id().to_string()]).trim().to_owned();
    let directory = std::fs::read_link(format!("/proc/{launcher}/cwd")).unwrap();
    assert!(directory.join("upper").exists());

    nix::sys::signal::kill(nix::unistd::Pid::from_raw(child.id() as i32), nix::sys::signal::SIGINT)
        .unwrap();
    assert_contains(&lines.collect::<String>(), "interrupted");
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert!(!directory.exists());
    assert_eq!(pgrep(&["-xf", "sleep 61234"]), "");
    let cgroups = Command::new("find")
        .args([
            "/sys/fs/cgroup",
            "-maxdepth",
            "2",
            "-name",
            &format!("pilotlight-guest-{launcher}"),
        ])
        .output();
    assert_eq!(cgroups.unwrap().stdout, b"");
}

#[test]
fn a_missing_tool_or_privilege_is_named_with_its_fix() {
    let project = scripts(&[]);
    let run = Run::from(
        project.command().env("PATH", "/nowhere").args(["try", "config"]).output().unwrap(),
    );
    assert_eq!(
        run.said("a guest needs systemd-nspawn, ip")
            .said("apt-get install systemd-container iproute2")
            .code,
        Some(1)
    );
    // In a user namespace with no mapping, nobody is root.
    let mut command = Command::new("unshare");
    command
        .arg("--user")
        .arg(pilotlight_tests::programs::pilotlight())
        .args(["try", "config"])
        .env("HOME", project.path("home"));
    Run::from(command.current_dir(project.path(".")).output().unwrap())
        .said("a guest needs root")
        .said("fix: run this under sudo");
}

#[test]
fn what_the_verdict_does_not_cover_is_said() {
    let unit =
        "{path: /etc/systemd/system/dead.service, content: \"[Service]\\nExecStart=/bin/false\"}";
    let project = Project::new(&[]);
    project.write("file", format!("\u{feff}#cloud-config\nwrite_files: [{unit}]\nruncmd: [systemctl start dead, sleep 0.5]\n"));
    let run = project.run(&["try", "file"]);
    run.warned("file:1:1", "bad-header").said("dead.service has failed");
    assert_eq!(run.stderr.matches("has failed").count(), 1);

    project.write("file", "#cloud-config\nruncmd: [a=1]\npower_state: {mode: poweroff}\n");
    assert_contains(project.run(&["try", "file"]).text(), ": succeeded");
}
