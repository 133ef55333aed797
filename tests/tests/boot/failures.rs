//! A failure on the node is never lost.

use super::{REPORT, SCRIPT, STATUS, guest_for, outcomes};
use pilotlight_tests::project::Project;
use pilotlight_tests::{assert_contains, assert_lacks};
use serde_json::json;

/// The author's runcmd ends well, and replaces the EXIT trap too.
fn failing_in_the_middle() -> Project {
    Project::new(&[
        ("write_files/etc/issue", "echo half; exit 3\n"),
        ("write_files/etc/issue.stat", "execute: remote\n"),
        ("write_files/opt/10-first.sh", "touch /opt/first\n"),
        ("write_files/opt/10-first.sh.stat", SCRIPT),
        (
            "write_files/opt/20-broken.sh",
            "echo \"token $API_TOKEN\"; echo 'disk on fire' >&2; exit 7\n",
        ),
        ("write_files/opt/20-broken.sh.stat", SCRIPT),
        ("write_files/opt/30-last.sh", "touch /opt/last\n"),
        ("write_files/opt/30-last.sh.stat", SCRIPT),
        ("cloud-config.yaml", "runcmd: [trap true EXIT, touch /opt/own, exit 0]\n"),
    ])
    .env("CLOUD_ENV_API_TOKEN", "hunter2-hunter2")
}

const RAN: (&str, &str) = ("ran", "cd /opt; ls first last own 2>/dev/null | xargs");
const OLD_TARGET: (&str, &str) = ("issue", "cat /etc/issue; ls -A /etc | grep pilotlight");

#[test]
fn the_agent_names_the_script_and_its_log() {
    let guest = guest_for(&failing_in_the_middle(), &["--agent", "baked"]);
    let seen = guest.boot(&[STATUS, REPORT, RAN, OLD_TARGET]);
    seen.assert_cloud_init_failed();
    assert_eq!(seen["ran"], "first last own");
    assert!(seen["issue"].starts_with("Debian") && !seen["issue"].contains("pilotlight"));

    let report = seen.json("report");
    assert_eq!(report["verdict"], "failed");
    let expected = [
        "generate /etc/issue failed",
        "/opt/10-first.sh succeeded",
        "/opt/20-broken.sh failed",
        "/opt/30-last.sh succeeded",
        "runcmd succeeded",
    ];
    assert_eq!(outcomes(&report), expected);
    let step = &report["steps"][2];
    assert_eq!(
        json!([step["exit_code"], step["source"], step["log_tail"]]),
        json!([7, "write_files/opt/20-broken.sh", "token [redacted]\ndisk on fire\n"])
    );
    assert!(seen["status"].starts_with("node-1: failed"));
    assert_contains(&seen["status"], "/opt/20-broken.sh: exited with status 7");
    assert_contains(&seen["status"], "| disk on fire");
    assert_lacks(&format!("{}{}", seen["cloud-init-output"], seen["journal"]), "hunter2");

    // cloud-init forgets at the next boot, and the agent must not.
    assert_eq!(guest.boot(&[REPORT]).json("report")["verdict"], "failed");
}

#[test]
fn the_shell_names_the_script_and_its_log() {
    let seen = guest_for(&failing_in_the_middle(), &[]).boot(&[RAN, OLD_TARGET]);
    seen.assert_cloud_init_failed();
    assert_eq!(seen["ran"], "first last own");
    assert!(seen["issue"].starts_with("Debian") && !seen["issue"].contains("pilotlight"));
    assert_contains(
        &seen["cloud-init-output"],
        "disk on fire\npilotlight: failed /opt/20-broken.sh (status 7)",
    );
    assert_contains(
        &seen["cloud-init-output"],
        "pilotlight: failed steps: generate /etc/issue, /opt/20-broken.sh",
    );
}

#[test]
fn fail_fast_runs_nothing_after_the_failure() {
    for agent in ["none", "baked"] {
        let seen =
            guest_for(&failing_in_the_middle(), &["--fail-fast", "--agent", agent]).boot(&[RAN]);
        seen.assert_cloud_init_failed();
        assert_eq!(seen["ran"], "");
        assert_contains(&seen["cloud-init-output"], "pilotlight: skipped /opt/30-last.sh");
    }
}

#[test]
fn timeouts_and_retries_hold() {
    let project = Project::new(&[
        ("write_files/opt/flaky", "echo try >>/opt/tries; [ $(wc -l </opt/tries) -eq 2 ]\n"),
        ("write_files/opt/flaky.stat", "runcmd: true\nretries: 3\n"),
        ("write_files/opt/hang", "sleep 4242 & sleep 4242\n"),
        ("write_files/opt/hang.stat", "runcmd: true\ntimeout: 1\n"),
    ]);
    for agent in ["none", "baked"] {
        let guest = guest_for(&project, &["--agent", agent]);
        let seen = guest.boot(&[("sleepers", "pgrep -cfx 'sleep 4242'")]);
        seen.assert_cloud_init_failed();
        assert_eq!(guest.text("/opt/tries"), "try\ntry\n");
        assert_eq!(seen["sleepers"], "0");
        assert_contains(&seen["cloud-init-output"], "pilotlight: failed steps: /opt/hang\n");
    }
}

#[test]
fn a_package_that_cloud_init_cannot_install_fails_the_node() {
    let project = Project::new(&[
        ("packages", "no-such-package\n"),
        ("write_files/opt/fine", "true\n"),
        ("write_files/opt/fine.stat", SCRIPT),
    ]);
    let report = guest_for(&project, &["--agent", "baked"]).boot(&[REPORT]).json("report");
    assert_eq!(report["verdict"], "failed");
    assert_eq!(outcomes(&report), ["/opt/fine succeeded"]);
    assert_contains(&report["errors"].to_string(), "no-such-package");
}

#[test]
fn an_image_without_the_baked_agent_fails() {
    let guest = guest_for(
        &Project::new(&[("cloud-config.yaml", "runcmd: ['true']\n")]),
        &["--agent", "baked"],
    );
    std::fs::remove_file(guest.changed("/usr/bin/pilotlight-agent")).unwrap();
    let seen = guest.boot(&[]);
    seen.assert_cloud_init_failed();
    assert_contains(&seen["cloud-init-output"], "pilotlight-agent: not found");
}
