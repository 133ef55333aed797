//! `pilotlight try` on a machine with unified cgroups and a running systemd, whatever this one has.

use pilotlight_guest::{Cache, recipe};
use pilotlight_tests::assert_contains;
use pilotlight_tests::guest::Vm;
use pilotlight_tests::programs::{output_of, pilotlight};
use std::process::Command;

/// Ignition's stand-in boots several times faster than cloud-init, under emulation.
fn trial(prefix: &str, command: &str) -> String {
    format!(
        "cat >/root/node.yaml <<'END'\n#cloud-config\nruncmd:\n- {command}\nEND
        {prefix} pilotlight try /root/node.yaml --target ignition; echo exit $?"
    )
}

#[test]
fn the_limits_hold_and_nothing_is_left() {
    let vm = Vm::default();
    vm.guest.put("/etc/cloud/cloud-init.disabled", "", 0o644).bake_agent("/usr/bin");
    vm.guest.put("/usr/bin/pilotlight", std::fs::read(pilotlight()).unwrap(), 0o755);
    // The VM has no network, so it gets the image ready made.
    let image = Cache::from_environment().image(&recipe::container()).unwrap();
    vm.guest.put("/var/cache/pilotlight-guests/container.lock", "", 0o644);
    output_of(
        Command::new("cp")
            .arg("-aH")
            .arg(image.root().parent().unwrap())
            .arg(vm.guest.changed("/var/cache/pilotlight-guests")),
    );

    let use_256_mib = "dd if=/dev/zero of=/dev/null bs=256M count=1";
    let start_200 = "for i in $(seq 200); do sleep 60 & done";
    let seen = vm.boot(&[
        ("wait", "stat -fc %T /sys/fs/cgroup"),
        ("fine", &trial("", use_256_mib)),
        ("memory", &trial("systemd-run -q --scope -p MemoryMax=192M", use_256_mib)),
        ("processes", &trial("PILOTLIGHT_GUEST_PROCESSES=80", start_200)),
        ("left", "find /sys/fs/cgroup /var/tmp -name 'pilotlight*'; losetup -a"),
    ]);
    assert_eq!(seen["wait"], "cgroup2fs");
    assert!(seen["fine"].contains(": succeeded") && seen["fine"].ends_with("exit 0"));
    for (probe, limit) in [("memory", "192 MiB of memory"), ("processes", "80 processes")] {
        assert_contains(&seen[probe], "running runcmd");
        assert_contains(&seen[probe], &format!("the guest reached its limit of {limit}"));
        assert!(seen[probe].ends_with("exit 1"));
    }
    assert_eq!(seen["left"], "");
}
