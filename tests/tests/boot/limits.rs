//! A guest cannot hurt this machine. Every load here is bounded, in case a limit does not hold.

use super::scripts;
use pilotlight_guest::Limits;
use pilotlight_tests::guest::Guest;
use pilotlight_tests::programs::pilotlight;
use pilotlight_tests::project::{Project, Run};
use pilotlight_tests::{assert_contains, assert_lacks};
use std::fs;
use std::process::Command;

const MIB: u64 = 1 << 20;
const SMALL: Limits = Limits { memory_bytes: 256 * MIB, processes: 100, disk_bytes: 128 * MIB };

const USE_512_MIB: &str = "python3 -c 'b\"x\" * (512 << 20)'";
const WRITE_256_MIB: &str = "head -c 256M /dev/zero";
/// Prints how many of them started.
const START_300_PROCESSES: &str = "python3 -c '
import subprocess
children = []
try:
    for _ in range(300):
        children.append(subprocess.Popen([\"sleep\", \"30\"]))
except OSError:
    pass
print(len(children))
for child in children:
    child.kill()
    child.wait()
'";

const CAPABILITIES: &str = "setpriv --dump | sed -n 's/^Capability bounding set: //p'";
/// This only asks for the permission, and writes nothing.
const WRITABLE_SETTINGS: &str = "for file in /proc/sys/kernel/panic /proc/sys/vm/drop_caches /proc/sysrq-trigger /sys/power/state; do
    if [ -w $file ]; then echo $file is writable; fi; done";

fn step(script: &str) -> Project {
    scripts(&[("load", &format!("#!/bin/bash\n{script}\n"), "")])
}

#[test]
fn the_memory_limit_holds() {
    let guest = Guest::limited(SMALL);
    let seen = guest.seed(b"").boot(&[
        ("small", "python3 -c 'b\"x\" * (32 << 20)'; echo $?"),
        ("large", &format!("({USE_512_MIB}; echo $?) 2>/dev/null")),
    ]);
    assert_eq!((&*seen["small"], &*seen["large"]), ("0", "137"));
    assert_contains(&guest.limit_reached().unwrap(), "its limit of 256 MiB of memory");
}

#[test]
fn the_process_limit_holds() {
    let guest = Guest::limited(SMALL);
    let started = guest.seed(b"").boot(&[("started", START_300_PROCESSES)])["started"].clone();
    assert!((30..100).contains(&started.parse::<u32>().unwrap()), "{started}");
    assert_contains(&guest.limit_reached().unwrap(), "its limit of 100 processes");
}

#[test]
fn the_disk_limit_holds() {
    let fill =
        format!("{WRITE_256_MIB} 2>/run/said >/big; size=$(stat -c %s /big); rm /big; echo $size");
    let seen = Guest::limited(SMALL).seed(b"").boot(&[("size", &fill), ("said", "cat /run/said")]);
    assert!((64 * MIB..128 * MIB).contains(&seen["size"].parse().unwrap()));
    assert_contains(&seen["said"], "No space left on device");
}

#[test]
fn writing_more_than_the_memory_limit_is_no_shortage_of_memory() {
    let guest = Guest::limited(Limits { disk_bytes: 1024 * MIB, ..SMALL });
    assert_eq!(
        guest.shell("head -c 512M /dev/zero >/big; du -m --apparent-size /big"),
        "512\t/big\n"
    );
}

#[test]
fn scripts_and_chroots_have_the_same_limits() {
    let loads = [
        (USE_512_MIB.to_owned(), "256 MiB of memory"),
        (START_300_PROCESSES.to_owned(), "100 processes"),
        (format!("{WRITE_256_MIB} >/big"), "128 MiB of disk space"),
    ];
    for (load, limit) in loads {
        assert_contains(&Guest::limited(SMALL).failing_shell(&load), limit);

        let guest = Guest::limited(SMALL);
        guest.put("/load", format!("#!/bin/sh\n{load}"), 0o755).chroot("/load");
        assert_contains(&guest.limit_reached().unwrap(), limit);
    }
    let flood = Guest::container().failing_shell("head -c 64M /dev/zero");
    assert_contains(&flood, "over the limit of 16 MiB");
}

/// Each step hides its failure, so the Report alone would call it a success.
#[test]
fn try_names_the_limit_and_fails() {
    let memory = ("PILOTLIGHT_GUEST_MEMORY", "256M", "256 MiB of memory");
    let processes = ("PILOTLIGHT_GUEST_PROCESSES", "100", "100 processes and threads");
    let disk = ("PILOTLIGHT_GUEST_DISK", "128M", "128 MiB of disk space");
    let cases = [
        (USE_512_MIB.to_owned(), memory),
        ("head -c 512M /dev/zero >/dev/shm/big".to_owned(), memory),
        (START_300_PROCESSES.to_owned(), processes),
        (format!("{WRITE_256_MIB} >/big"), disk),
        (format!("{WRITE_256_MIB} >/run/trial/big"), disk),
        // The console is slow, so most of the disk is taken first.
        ("fallocate -l 90M /big; head -c 64M /dev/zero >/dev/console".to_owned(), disk),
    ];
    for (load, (variable, value, limit)) in cases {
        let run = step(&format!("{load}; true")).env(variable, value).run(&["try", "config"]);
        run.said(&format!("the guest reached its limit of {limit}\n  fix:")).said(variable);
        assert_eq!(run.code, Some(1));
        assert_lacks(&run.all(), ": succeeded");
    }
}

#[test]
fn try_reads_only_the_end_of_a_huge_result() {
    // The log is read when a trial has failed, and a pipe in its place must not hang that.
    let project = scripts(&[("1", "false", "")]);
    project.write("assert", "rm /run/trial/log; mkfifo /run/trial/log
        rm /run/trial/asserted; echo the start >/run/trial/asserted; head -c 20M /dev/zero | tr '\\0' x >>/run/trial/asserted
        printf '\\nthe end\\n' >>/run/trial/asserted");
    let run = project.run(&["try", "config", "--assert", "assert"]);
    assert_eq!(run.said("the assertions passed").code, Some(1));
    assert!(run.stderr.contains("  | the end") && !run.stderr.contains("the start"));
    assert!(run.stderr.len() < 17 << 20);
}

#[test]
fn a_bad_limit_is_refused() {
    for variable in
        ["PILOTLIGHT_GUEST_MEMORY", "PILOTLIGHT_GUEST_PROCESSES", "PILOTLIGHT_GUEST_DISK"]
    {
        let run = scripts(&[]).env(variable, "0").run(&["try", "config"]);
        assert_eq!(run.said(&format!("{variable} is \"0\"\n  fix: set it to")).code, Some(1));
    }
}

/// `try`, in a mount namespace of its own that this script has changed.
fn try_after(project: &Project, script: &str) -> Run {
    let mut command = Command::new("unshare");
    command.args(["--mount", "bash", "-ec", script, "bash"]).arg(pilotlight());
    command.args(["try", "config"]).current_dir(project.path(".")).output().unwrap().into()
}

#[test]
fn no_guest_boots_without_its_limits() {
    let cases = [
        ("mount -t tmpfs none /sys/fs/cgroup", "the cgroup controller `memory` is not mounted"),
        (
            "for cgroup in $(findmnt -rno TARGET -t cgroup,cgroup2); do mount -o remount,bind,ro $cgroup; done",
            "cannot be written: Read-only file system",
        ),
        ("mount -t tmpfs none /dev; mknod /dev/null c 1 3", "its disk could not be mounted"),
    ];
    for (change, reason) in cases {
        let run = try_after(&step("true"), &format!("{change}; exec \"$@\""));
        assert_eq!(run.said("cannot limit").said(reason).said("\n  fix: ").code, Some(1));
        assert_lacks(&run.all(), "running /opt/load");
    }
}

#[test]
fn the_callers_own_limit_covers_the_guest() {
    let in_a_limited_cgroup = r#"
        if [ -e /sys/fs/cgroup/cgroup.procs ]; then
            cgroup=/sys/fs/cgroup/pilotlight-test-$$ file=memory.max
        else
            cgroup=/sys/fs/cgroup/memory$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)/pilotlight-test-$$
            file=memory.limit_in_bytes
        fi
        mkdir "$cgroup"; trap 'rmdir "$cgroup"' EXIT; echo 300M >"$cgroup/$file"
        (echo $BASHPID >"$cgroup/cgroup.procs"; exec "$@")"#;
    let run = try_after(&step(USE_512_MIB), in_a_limited_cgroup);
    run.said("its limit of 300 MiB of memory").said("the cgroup that this command runs in");
    assert_eq!(run.code, Some(1));
}

#[test]
fn a_guest_has_only_the_capabilities_that_it_needs() {
    let expected = "chown,dac_override,fowner,fsetid,kill,setgid,setuid,setpcap,linux_immutable,\
        net_bind_service,net_broadcast,net_admin,net_raw,ipc_owner,sys_chroot,sys_ptrace,sys_admin,\
        sys_boot,lease,audit_write,setfcap\ncore 0";
    let look = format!("{CAPABILITIES}; {WRITABLE_SETTINGS}; echo core $(ulimit -Hc)");
    let guest = Guest::container();
    assert_eq!(guest.shell(&look).trim_end(), expected);
    assert_eq!(guest.seed(b"").boot(&[("look", &look)])["look"], expected);
}

#[test]
fn the_chroot_has_fewer_still_and_cannot_change_the_kernel() {
    let guest = Guest::container();
    let look = format!(
        "#!/bin/bash\nexec >/seen 2>&1\n{CAPABILITIES}; grep CapEff /proc/self/status; {WRITABLE_SETTINGS}"
    );
    assert!(guest.put("/look", look, 0o755).chroot("/look"));
    assert_eq!(
        guest.text("/seen"),
        "chown,dac_override,fowner,fsetid,kill,setgid,setuid,setfcap\nCapEff:\t00000000800000fb\n"
    );
}

#[test]
fn a_guests_symlink_never_leads_a_write_to_this_machine() {
    let (project, guest) = (Project::new(&[]), Guest::container());
    project.write("precious", "ours");
    guest.shell(&format!("ln -s {} /file", project.path("precious").display()));
    assert_eq!(guest.put("/file", "the guest's", 0o644).text("/file"), "the guest's");
    assert_eq!(fs::read_to_string(project.path("precious")).unwrap(), "ours");
}
