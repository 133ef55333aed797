//! What version 1 left on a node opens whole.

use super::REPORT;
use pilotlight_protocol::plan::Plan;
use pilotlight_protocol::versioned::Versioned;
use pilotlight_tests::guest::Guest;
use pilotlight_tests::{assert_keeps, frozen};
use serde_json::{Value, json};

#[test]
fn every_field_of_a_plan_is_read() {
    for name in ["v1/plan.json", "v1/plan-with-every-action.json"] {
        let plan = Plan::from_json(frozen(name).as_bytes()).unwrap();
        assert_keeps(&json!(plan), &serde_json::from_str(&frozen(name)).unwrap());
    }
}

#[test]
fn a_newer_agent_goes_on_from_the_stored_state() {
    let guest = super::with_agent_unit(Guest::container());
    guest.seed(b"#cloud-config\n{}\n").put("/opt/10-fine", "touch /root/ran-again", 0o755);
    for name in ["plan.json", "state.json", "wait.json"] {
        guest.put(&format!("/var/lib/pilotlight/{name}"), frozen(&format!("v1/{name}")), 0o600);
    }
    let (now, then) = (
        guest.boot(&[REPORT]).json("report"),
        serde_json::from_str::<Value>(&frozen("v1/report.json")).unwrap(),
    );
    assert_keeps(&now["steps"], &then["steps"]);
    assert_eq!(now["verdict"], "failed");
    assert_eq!(
        now["errors"],
        json!([format!("in an earlier boot: {}", then["errors"][0].as_str().unwrap())])
    );
    assert!(!guest.changed("/root/ran-again").exists());
}
