//! `pilotlight try`.

use super::{comes_true, scripts};
use nix::sys::signal::{Signal, kill};
use nix::sys::stat::{major, minor};
use nix::unistd::Pid;
use pilotlight_tests::project::{Project, Run};
use pilotlight_tests::{assert_contains, assert_lacks};
use std::fs;
use std::io::{BufRead, BufReader, Lines};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::{Child, ChildStderr, Command, Stdio};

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

/// A trial whose one step sleeps, and what it holds on this machine meanwhile.
struct Sleeping {
    child: Child,
    stderr: Lines<BufReader<ChildStderr>>,
    sleep: String,
    directory: PathBuf,
    /// The guest's loop device, in `/sys`.
    loop_device: PathBuf,
    backing_file: String,
}

impl Sleeping {
    /// The number of seconds tells its `sleep` from that of other tests.
    fn start(seconds: u32) -> Self {
        let sleep = format!("sleep {seconds}");
        let project = scripts(&[("slow", &format!("#!/bin/sh\nexec {sleep}\n"), "")]);
        let mut child =
            project.command().args(["try", "config"]).stderr(Stdio::piped()).spawn().unwrap();
        let mut stderr = BufReader::new(child.stderr.take().unwrap()).lines();
        stderr.find(|line| line.as_ref().unwrap().contains("running /opt/slow")).unwrap().unwrap();

        let launcher =
            stdout_of("pgrep", &["-P", &child.id().to_string(), "-f", " isolate /proc/"]);
        let directory = PathBuf::from(format!("/proc/{}/cwd", launcher.trim()));
        assert!(directory.join("upper").exists());
        let device = directory.metadata().unwrap().dev();
        let loop_device =
            PathBuf::from(format!("/sys/dev/block/{}:{}", major(device), minor(device)));
        let backing_file = fs::read_to_string(loop_device.join("loop/backing_file")).unwrap();
        assert_contains(&backing_file, "(deleted)");
        let trial = Self { child, stderr, sleep, directory, loop_device, backing_file };
        assert_ne!(trial.cgroups(), "");
        trial
    }

    fn send(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id() as i32), signal).unwrap();
    }

    fn cgroups(&self) -> String {
        let name = format!("pilotlight-guest-{}-*", self.child.id());
        stdout_of("find", &["/sys/fs/cgroup", "-name", &name])
    }

    fn has_its_disk(&self) -> bool {
        let now = fs::read_to_string(self.loop_device.join("loop/backing_file"));
        now.is_ok_and(|now| now == self.backing_file)
    }

    #[track_caller]
    fn assert_is_gone(&self) {
        assert!(!self.directory.exists());
        assert_eq!(stdout_of("pgrep", &["-xf", &self.sleep]), "");
        assert_eq!(self.cgroups(), "");
        // The kernel frees a loop device in the background.
        assert!(comes_true(|| !self.has_its_disk()));
    }
}

fn stdout_of(program: &str, arguments: &[&str]) -> String {
    String::from_utf8(Command::new(program).args(arguments).output().unwrap().stdout).unwrap()
}

#[test]
fn ctrl_c_leaves_nothing_behind() {
    let mut trial = Sleeping::start(61234);
    trial.send(Signal::SIGINT);
    assert_contains(&trial.stderr.by_ref().map(Result::unwrap).collect::<String>(), "interrupted");
    assert_eq!(trial.child.wait().unwrap().code(), Some(1));
    trial.assert_is_gone();
}

#[test]
fn sigkill_leaves_nothing_behind() {
    let mut trial = Sleeping::start(61235);
    trial.send(Signal::SIGKILL);
    assert_eq!(trial.child.wait().unwrap().code(), None);
    assert!(comes_true(|| trial.cgroups().is_empty() && !trial.directory.exists()));
    trial.assert_is_gone();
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
fn a_dead_unit_fails_the_trial_and_a_power_off_does_not() {
    let unit =
        "{path: /etc/systemd/system/dead.service, content: \"[Service]\\nExecStart=/bin/false\"}";
    let project = Project::new(&[]);
    project.write("file", format!("\u{feff}#cloud-config\nwrite_files: [{unit}]\nruncmd: [systemctl start dead, sleep 0.5]\n"));
    let run = project.run(&["try", "file"]);
    assert_eq!(run.said("file:1:1: warning[bad-header]").code, Some(1));
    assert_contains(&run.all(), "unit dead.service (file:2): has failed");

    project.write("file", "#cloud-config\nruncmd: ['false; true']\n");
    let run = project.run(&["try", "file", "--strict"]);
    assert_eq!((run.code, run.all().contains(": degraded")), (Some(1), true));

    let reboot = "runcmd: [a=1]\npower_state: {mode: reboot, delay: 30}";
    project.write("file", format!("#cloud-config\n{reboot}\n"));
    for target in ["cloud-config", "ignition"] {
        let run = project.run(&["try", "file", "--target", target]);
        assert_contains(run.said("the guest reboots").text(), ": succeeded");
    }

    project.write("file", "#cloud-config\nruncmd: [a=1]\npower_state: {mode: poweroff}\n");
    assert_contains(project.run(&["try", "file"]).text(), ": succeeded");
}

#[test]
fn a_missing_qemu_is_named_with_its_fix() {
    let project = Project::new(&[]);
    project.write("file", "#cloud-config\nruncmd: [a=1]\n");
    let mut command = project.command();
    let output = command.args(["try", "file", "--image", "file"]).env("PATH", "").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_contains(&String::from_utf8_lossy(&output.stderr), "install qemu-system-x86 qemu-utils");
}
