//! Nothing is forgotten at a reboot, and nothing runs twice.

use super::{REPORT, guest_with};
use pilotlight_tests::assert_contains;
use pilotlight_tests::guest::Guest;
use serde_json::Value;

/// The config reboots the guest, so this boot's probes are not to power it off.
const UNTIL_REBOOT: (&str, &str) = ("wait", "sleep 60");
const RUNS: (&str, &str) = ("runs", "wc -l </opt/runs");

fn after_own_reboot(guest: &Guest) -> Value {
    guest.boot(&[UNTIL_REBOOT]);
    guest.boot(&[REPORT]).json("report")
}

#[test]
fn a_file_that_could_not_be_fetched_still_counts_after_a_reboot() {
    let config =
        "write_files: [{path: /etc/app.conf, source: {uri: 'file:///no/file'}}]\nruncmd: [reboot]";
    let report = after_own_reboot(&guest_with(config, &[]));
    assert_eq!(report["verdict"], "failed");
    assert_contains(
        &report["errors"].to_string(),
        "file /etc/app.conf (node.yaml:2): was not written",
    );
    assert_contains(&report["warnings"].to_string(), "in an earlier boot: cloud-init: ");
}

fn with_unit(command: &str, runcmd: &str) -> Guest {
    let unit = format!("[Service]\\nExecStart={command}\\n[Install]\\nWantedBy=multi-user.target");
    let file = format!("{{path: /etc/systemd/system/app.service, content: \"{unit}\"}}");
    guest_with(&format!("write_files: [{file}]\nruncmd: [{runcmd}]"), &[])
}

#[test]
fn a_unit_that_failed_before_the_configs_reboot_counts_unless_it_works_after_it() {
    let needs_reboot = "sh -c 'test ! -e /run/first && exec sleep 600'";
    let run = |verb: &str| format!("touch /run/first, systemctl {verb} app, sleep 0.5, reboot");
    let report = after_own_reboot(&with_unit(needs_reboot, &run("start")));
    assert_eq!(report["verdict"], "failed");
    assert_contains(&report["errors"][0].to_string(), "unit app.service (node.yaml:2): had failed");

    let report = after_own_reboot(&with_unit(needs_reboot, &run("enable --now")));
    assert_eq!(report["verdict"], "succeeded");
}

#[test]
fn a_service_that_a_stray_reboot_ended_before_it_was_watched_is_a_warning() {
    let guest = with_unit("sleep 600", "systemctl start app");
    guest.boot(&[("wait", "cloud-init status --wait")]);
    for _ in 0..2 {
        let report = guest.boot(&[REPORT]).json("report");
        assert_eq!(report["verdict"], "degraded");
        assert_contains(&report["warnings"][0].to_string(), "unit app.service (node.yaml:2) ");
    }
    let check = "systemctl start app; pilotlight-agent check";
    assert_eq!(guest.boot(&[("check", check), REPORT]).json("report")["verdict"], "succeeded");
}

#[test]
fn losing_cloud_inits_directory_repeats_no_step_and_a_clone_starts_afresh() {
    let guest = guest_with(
        "runcmd: [echo ran >>/opt/runs, rm -rf /var/lib/cloud/data /var/lib/cloud/instance*]",
        &[],
    );
    let wait = "until [ -e /opt/runs ]; do sleep 0.1; done; pilotlight-agent wait";
    let again = "pilotlight-agent apply; systemctl restart pilotlight-agent; pilotlight-agent wait";
    let seen = guest.boot(&[("wait", wait), ("again", again), RUNS, REPORT]);
    assert_eq!(
        (seen["runs"].as_str(), &seen.json("report")["verdict"]),
        ("1", &"succeeded".into())
    );

    guest.instance("clone").put("/etc/machine-id", "", 0o444);
    let wait = "until [ \"$(wc -l </opt/runs)\" = 2 ]; do sleep 0.1; done; pilotlight-agent wait";
    assert_eq!(guest.boot(&[("wait", wait), REPORT]).json("report")["instance_id"], "clone");
}

#[test]
fn a_killed_generator_leaves_no_draft_and_does_not_run_again() {
    let project = super::scripts(&[]);
    let script =
        "#!/bin/sh\necho ran >>/opt/runs; echo half; ls -A /etc/app >/opt/during; kill -KILL $PPID";
    project.write("config/write_files/etc/app/made", script);
    project.write("config/write_files/etc/app/made.stat", "execute: remote");
    let seen = super::guest_for(&project, super::BAKED).boot(&[
        ("during", "cat /opt/during"),
        ("drafts", "find /etc/app /var/lib/pilotlight -name '.pilotlight-*'"),
        RUNS,
        REPORT,
    ]);
    assert_contains(&seen["during"], ".pilotlight-");
    assert_eq!([seen["drafts"].as_str(), &seen["runs"]], ["", "1"]);
    assert_contains(&seen.json("report")["steps"][0]["reason"].to_string(), "interrupted");
}

/// The file is emptied as a power cut empties it. `tests/campaign` has real ones.
#[test]
fn writes_of_cloud_init_that_a_power_cut_has_lost_fail_the_node() {
    let guest = guest_with("timezone: Asia/Tokyo", &[]);
    let empty = |module: &str| format!("truncate -s 0 /var/lib/cloud/instance/sem/config_{module}");
    guest.boot(&[("cut", &empty("keys_to_console"))]);
    assert_eq!(
        guest.boot(&[REPORT, ("cut", &empty("timezone"))]).json("report")["verdict"],
        "succeeded"
    );
    let report = guest.boot(&[REPORT]).json("report");
    assert_eq!(report["verdict"], "failed");
    assert!(report["errors"][0].as_str().unwrap().ends_with("are not run again: timezone"));
}
