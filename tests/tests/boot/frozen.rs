//! What a release has built, or has left on a node opens whole.

use super::REPORT;
use pilotlight_protocol::index::Index;
use pilotlight_protocol::plan::Plan;
use pilotlight_protocol::versioned::Versioned;
use pilotlight_tests::guest::Guest;
use pilotlight_tests::project::Project;
use pilotlight_tests::server::SEAL_KEY;
use pilotlight_tests::{assert_keeps, frozen};
use serde_json::{Value, json};

#[test]
fn every_field_of_a_plan_is_read() {
    for name in ["v1/plan.json", "v1/plan-with-every-action.json", "v2/plan.json"] {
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

#[test]
fn every_field_of_an_index_is_read() {
    let text = frozen("v2/index.json");
    let index = Index::from_json(text.as_bytes()).unwrap();
    assert_keeps(&json!(index), &serde_json::from_str(&text).unwrap());
}

#[test]
fn the_stored_checks_and_entries_of_version_2_still_count() {
    let guest = super::with_agent_unit(Guest::container());
    guest.put("/var/lib/cloud/data/instance-id", "first\n", 0o644);
    for name in ["plan", "state", "wait", "implied", "record", "files"] {
        let path = format!("/var/lib/pilotlight/{name}.json");
        guest.put(&path, frozen(&format!("v2/{name}.json")), 0o600);
    }
    let now: Value =
        serde_json::from_str(&guest.shell("pilotlight-agent status --json || :")).unwrap();
    let then: Value = serde_json::from_str(&frozen("v2/report.json")).unwrap();
    for field in ["verdict", "revision", "steps", "checks"] {
        assert_keeps(&now[field], &then[field]);
    }
}

#[test]
fn a_sealed_artefact_of_version_2_gets_its_key() {
    let (project, mut guest) = (Project::new(&[]), Guest::container());
    guest.beside = format!("export PILOTLIGHT_SEAL_KEY={SEAL_KEY}; {}", super::serve(&project, ""));
    guest.bake_agent("/usr/bin").seed(frozen("v2/node-1.yaml").as_bytes());
    assert_eq!(guest.boot(&[REPORT]).json("report")["verdict"], "succeeded");
    assert_eq!(guest.text("/opt/got"), "a-sample-value\n");
}
