//! The Plan survives reboots, power cuts and its own scripts.

use super::{BAKED, REPORT, STATUS, guest_for, outcomes, scripts};
use pilotlight_tests::assert_contains;

const NOTE: &str = "echo $0 >>/opt/log";

#[test]
fn after_a_power_cut_no_finished_step_runs_twice() {
    let cut = format!("{NOTE}; sync; systemctl poweroff -ff; sleep 60");
    let cut_once = format!("[ -e /opt/cut ] || {{ touch /opt/cut; {cut}; }}");
    let guest = guest_for(
        &scripts(&[
            ("1", NOTE, ""),
            ("2", &cut_once, "retries: 1"),
            ("3", &cut, "retries: 1"),
            ("4", NOTE, ""),
        ]),
        BAKED,
    );
    // Step 2 is cut once, and step 3 at both of its attempts.
    for _ in 0..3 {
        guest.boot(&[]);
    }
    let report = guest.boot(&[REPORT]).json("report");
    assert_eq!(guest.text("/opt/log"), "/opt/1\n/opt/2\n/opt/3\n/opt/3\n/opt/4\n");
    assert_eq!(
        outcomes(&report),
        ["/opt/1 succeeded", "/opt/2 succeeded", "/opt/3 failed", "/opt/4 succeeded"]
    );
    assert_contains(report["steps"][2]["reason"].as_str().unwrap(), "interrupted");
}

#[test]
fn a_script_may_reboot_and_a_clone_starts_afresh() {
    let project = scripts(&[
        ("1", &format!("{NOTE}; [ -e /opt/clone ] || systemctl reboot"), ""),
        ("2", NOTE, ""),
    ]);
    let guest = guest_for(
        project.write("config/cloud-config.yaml", "runcmd: [echo own >>/opt/log]"),
        BAKED,
    );
    guest.boot(&[]);
    assert_eq!(guest.text("/opt/log"), "/opt/1\n");
    assert_eq!(guest.boot(&[REPORT]).json("report")["verdict"], "succeeded");
    assert_eq!(guest.text("/opt/log"), "/opt/1\n/opt/2\nown\n");

    let report =
        guest.put("/opt/clone", "", 0o644).instance("clone").boot(&[REPORT]).json("report");
    assert_eq!(
        (&report["verdict"], &report["instance_id"]),
        (&"succeeded".into(), &"clone".into())
    );
    assert_eq!(guest.text("/opt/log"), "/opt/1\n/opt/2\nown\n".repeat(2));
}

#[test]
fn a_failure_before_a_scripts_reboot_is_remembered() {
    let project = scripts(&[("1", "sync; systemctl poweroff -ff; sleep 60", "retries: 1")]);
    let guest = guest_for(project.write("config/packages", "no-such-package"), BAKED);
    guest.boot(&[]);
    let report = guest.put("/opt/1", "true", 0o755).boot(&[REPORT]).json("report");
    assert_eq!(
        (outcomes(&report), &report["verdict"]),
        (vec!["/opt/1 succeeded".to_owned()], &"failed".into())
    );
    assert_contains(&report["errors"].to_string(), "package-update-upgrade-install failed");
}

#[test]
fn floods_daemons_and_second_agents_harm_nothing() {
    let guest = guest_for(
        &scripts(&[
            ("1-flood", "head -c 300M /dev/zero | tr '\\0' x; echo; echo the end; exit 1", ""),
            (
                "2-daemon",
                "(sleep 2; for _ in $(seq 1800); do echo alive || exit; touch /run/alive; sleep 0.1; done) &",
                "",
            ),
            ("3-rival", &format!("{NOTE}; setsid -f pilotlight-agent apply; sleep 1"), ""),
        ]),
        BAKED,
    );
    let alive = "sleep 3; rm /run/alive; sleep 1; ls /run/alive";
    let seen = guest.boot(&[
        REPORT,
        ("alive", alive),
        ("log", "stat -c %s /var/log/cloud-init-output.log"),
    ]);
    let tail = seen.json("report")["steps"][0]["log_tail"].as_str().unwrap().to_owned();
    assert!(tail.len() <= 4096 && tail.ends_with("xx\nthe end\n"));
    assert!(seen["log"].parse::<usize>().unwrap() < 2 << 20);
    assert_eq!(
        (&*seen["alive"], guest.text("/opt/log").as_str()),
        ("/run/alive", "/opt/3-rival\n")
    );
}

#[test]
fn damaged_state_and_a_full_disk_are_reported_failures() {
    let guest = guest_for(&scripts(&[("1", NOTE, "")]), BAKED);
    let apply =
        "pilotlight-agent apply 2>/dev/null && echo applied; pilotlight-agent status --json";
    let full = "cp /var/lib/pilotlight/plan.json /run; mount -t tmpfs -o size=8k tmpfs /var/lib/pilotlight || exit
        cp /run/plan.json /var/lib/pilotlight; head -c 1M /dev/zero >/var/lib/pilotlight/filler 2>/dev/null";
    let seen = guest.boot(&[
        ("damaged", &format!("truncate -s 20 /var/lib/pilotlight/state.json; {apply}")),
        ("newer", &format!("echo '{{\"version\": 2}}' >/var/lib/pilotlight/state.json; {apply}")),
        ("full", &format!("{full}; {apply}")),
    ]);
    for (probe, error) in [
        ("damaged", "the agent state is damaged"),
        ("newer", "has version 2"),
        ("full", "No space left"),
    ] {
        assert_eq!(seen.json(probe)["verdict"], "failed");
        assert_contains(&seen.json(probe)["errors"].to_string(), error);
    }
    assert_eq!(guest.text("/opt/log"), "/opt/1\n");
}

#[test]
fn tmpfiles_rules_apply_in_this_boot_and_no_others_do() {
    let project = scripts(&[("check", "stat -c %a /run/app /run/generated >/opt/log", "")]);
    project.write("config/write_files/etc/tmpfiles.d/app.conf", "d /run/app 0750 - - -\n");
    project
        .write("config/write_files/etc/tmpfiles.d/made.conf", "echo 'f! /run/generated 0600'")
        .write("config/write_files/etc/tmpfiles.d/made.conf.stat", "execute: remote");
    project.write(
        "config/cloud-config.yaml",
        "bootcmd: ['echo f /run/foreign >/etc/tmpfiles.d/foreign.conf']",
    );
    for agent in ["none", "baked"] {
        let guest = guest_for(&project, &["--agent", agent]);
        let seen = guest.boot(&[("foreign", "test -e /run/foreign; echo $?")]);
        assert_eq!((guest.text("/opt/log").as_str(), &*seen["foreign"]), ("750\n600\n", "1"));
    }
}

#[test]
fn the_report_has_facts_and_verify_finds_drift() {
    let project = scripts(&[]);
    for name in ["a", "b", "c", "d"] {
        project.write(&format!("config/write_files/etc/{name}"), name);
    }
    let seen = guest_for(&project, BAKED).boot(&[
        REPORT,
        STATUS,
        ("truth", "cat /etc/machine-id; uname -r; nproc --all; cut -d' ' -f1,2 /etc/ssh/ssh_host_ed25519_key.pub"),
        ("clean", "pilotlight-agent verify; echo $?"),
        ("drift", "echo x >>/etc/a; chmod 600 /etc/b; chown 1 /etc/b; rm /etc/c; pilotlight-agent verify; echo $?"),
    ]);
    let facts = &seen.json("report")["facts"];
    let reported =
        [&facts["machine_id"], &facts["kernel"], &facts["cpu_count"], &facts["ssh_host_keys"][0]]
            .map(|fact| fact.to_string().replace('"', ""));
    assert_eq!(reported.join("\n"), seen["truth"]);
    assert!(
        facts["memory_bytes"].as_u64() > Some(0)
            && facts["os"].as_str().unwrap().starts_with("Debian")
    );
    assert_contains(&seen["status"], "uplink7 up, MTU 1500 192.0.2.2/24");
    assert_eq!(seen["clean"], "4 files, none changed\n0");
    assert_eq!(
        seen["drift"],
        "/etc/a: content changed\n/etc/b: mode 0600, was 0655; owner 1:0, was 0:0\n/etc/c: missing\n1"
    );
}

#[test]
fn no_later_entry_hides_a_failed_command() {
    let commands = "runcmd: ['echo $((1<<2))', 'trap : EXIT', '(exit 9)', 'exec true']";
    let guest = guest_for(scripts(&[]).write("config/cloud-config.yaml", commands), BAKED);
    let report = guest.boot(&[REPORT]).json("report");
    assert_eq!(outcomes(&report), ["runcmd failed"]);
    assert_eq!(report["steps"][0]["exit_code"], 9);
}
