//! The daemon's wait, on cloud-init 25.1 and 22.4.

use super::{BAKED, REPORT, outcomes, scripts};
use pilotlight_tests::assert_contains;
use pilotlight_tests::guest::Guest;
use serde_json::{Value, json};

/// An image with the agent and its packaged unit, and user-data that pilotlight has not touched.
fn baked(guest: Guest, config: &str) -> Guest {
    guest.seed(format!("#cloud-config\n{config}\n").as_bytes());
    super::with_agent_unit(guest)
}

fn summary(report: &Value) -> Value {
    json!([report["verdict"], report["cloud_init"]])
}

#[test]
fn each_ending_is_told_apart_on_both_versions() {
    for make in [Guest::container, Guest::bookworm] {
        let seen = baked(make(), "{}").boot(&[
            REPORT,
            ("unit", "systemctl show -P StatusText pilotlight-agent"),
            ("waited", "pilotlight-agent wait; echo $?"),
        ]);
        assert_eq!(summary(&seen.json("report")), json!(["succeeded", "clean"]));
        assert_eq!(
            (&*seen["unit"], &*seen["waited"]),
            ("node-1: succeeded", "cloud-init: clean\nnode-1: succeeded\n0")
        );
        assert_contains(&seen["console"], "pilotlight: node-1: succeeded");

        let guest = baked(make(), "{}");
        assert_eq!(
            summary(
                &guest
                    .put("/etc/cloud/cloud-init.disabled", "", 0o644)
                    .boot(&[REPORT])
                    .json("report")
            ),
            json!(["failed", "disabled"])
        );
    }
    let report = baked(Guest::container(), "no_such_key: 1").boot(&[REPORT]).json("report");
    assert_eq!(summary(&report), json!(["degraded", "degraded"]));
    assert_contains(&report["warnings"].to_string(), "schema");
}

#[test]
fn an_early_error_neither_ends_the_wait_nor_is_forgotten() {
    for make in [Guest::container, Guest::bookworm] {
        let guest = baked(
            make(),
            "bootcmd: ['test -e /opt/late']\nruncmd: ['sleep 3; touch /opt/late; exit 1']",
        );
        let report = guest.boot(&[REPORT]).json("report");
        assert_eq!(summary(&report), json!(["failed", "failed"]));
        assert!(guest.changed("/opt/late").exists());
        assert_contains(&report["errors"].to_string(), "runcmd");

        let seen = guest.boot(&[REPORT, ("waited", "pilotlight-agent wait >/dev/null; echo $?")]);
        assert_contains(&seen["cloud-init"], "status: done");
        assert_eq!(
            (summary(&seen.json("report")), &*seen["waited"]),
            (json!(["failed", "clean"]), "1")
        );

        assert_eq!(
            guest.seed(b"#cloud-config\n{}\n").instance("clone").boot(&[REPORT]).json("report")["verdict"],
            "succeeded"
        );
    }
}

const UNTIL_TIMED_OUT: &str = "until pilotlight-agent status --json 2>/dev/null | grep -q '\"verdict\": \"timed_out\"'; do sleep 0.2; done";

#[test]
fn a_hung_runcmd_times_out_and_a_late_end_is_reported() {
    let project = scripts(&[]);
    project.write(
        "config/cloud-config.yaml",
        "runcmd: ['touch /run/hung; until test -e /run/go; do sleep 0.1; done']",
    );
    let guest = super::guest_for(&project, BAKED);
    guest.put("/etc/pilotlight/agent.conf", "PILOTLIGHT_WAIT_TIMEOUT = 3s\r\n", 0o644);
    let idle = "pid=$(systemctl show -P MainPID pilotlight-agent); switches() { cat /proc/$pid/task/*/status | grep ctxt; }
        before=$(switches); sleep 2; [ \"$before\" = \"$(switches)\" ] && echo asleep; pgrep -c -P $pid";
    let seen = guest.boot(&[
        (
            "wait",
            &format!("until test -e /run/hung; do sleep 0.1; done; {UNTIL_TIMED_OUT}; sleep 1"),
        ),
        ("hung", REPORT.1),
        (
            "final",
            "systemctl show -P ActiveState cloud-final; pilotlight-agent wait --timeout 1; echo $?",
        ),
        ("idle", idle),
        ("release", "touch /run/go; while pgrep -x pilotlight-agen >/dev/null; do sleep 0.1; done"),
        REPORT,
    ]);
    assert_eq!(summary(&seen.json("hung")), json!(["timed_out", "timed_out"]));
    assert_eq!(outcomes(&seen.json("hung")), ["runcmd running"]);
    assert_eq!(seen["final"], "activating\ncloud-init: timed_out\ntimed out\n1");
    assert_contains(&seen["journal"], "provisioning is still running after 3s");
    assert_eq!(seen["idle"], "asleep\n0");
    assert_eq!(summary(&seen.json("report")), json!(["succeeded", "clean"]));
}

#[test]
fn a_baked_agent_times_out_a_hung_bootcmd() {
    let hang = format!("bootcmd:\n- |\n  {UNTIL_TIMED_OUT}; touch /opt/saw-timeout");
    let guest = baked(Guest::container(), &hang);
    guest.put("/etc/pilotlight/agent.conf", "PILOTLIGHT_WAIT_TIMEOUT=2\n", 0o644).boot(&[]);
    assert!(guest.changed("/opt/saw-timeout").exists());
}

#[test]
fn standalone_mode_does_not_wait_and_service_mode_misses_cloud_init() {
    let guest = Guest::container();
    let said = guest.bake_agent("/usr/bin").shell("rm /usr/bin/cloud-init; pilotlight-agent run --mode standalone; pilotlight-agent run || echo exit $?");
    assert_contains(&said, "guest: succeeded");
    assert_contains(&said, "cloud-init is not installed");
    assert!(said.ends_with("guest: failed\nexit 1\n"));
}

#[test]
fn a_config_may_switch_cloud_init_off_for_later_boots() {
    for make in [Guest::container, Guest::bookworm] {
        let guest = baked(make(), "runcmd: ['touch /etc/cloud/cloud-init.disabled; sleep 2']");
        assert_eq!(summary(&guest.boot(&[REPORT]).json("report")), json!(["succeeded", "clean"]));
    }
}
