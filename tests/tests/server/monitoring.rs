//! Metrics, the example alerts, and the log.

use pilotlight_tests::programs::{fetched, output_of};
use pilotlight_tests::project::Project;
use pilotlight_tests::server::{Server, report, with_tokens};
use pilotlight_tests::{assert_contains, repository};
use serde_json::Value;
use std::process::Command;

on_both_databases!(metrics_count_the_fleet_and_time_each_installation_once);

fn metrics_count_the_fleet_and_time_each_installation_once(database: &str) {
    let project = with_tokens();
    let server = Server::start(&project, &["--database", database]);
    for (name, verdict) in [("a", "failed"), ("b", "succeeded"), ("c", "running")] {
        server.submit(&report(name, verdict), 1);
        server.submit(&report(name, verdict), 2);
    }
    let metrics = server.get("/metrics");
    for line in [
        "pilotlight_nodes{verdict=\"failed\"} 1\n",
        "pilotlight_nodes{verdict=\"silent\"} 0\n",
        "pilotlight_provisioning_seconds_bucket{le=\"5.0\"} 0\n",
        "pilotlight_provisioning_seconds_count 2\n",
        "pilotlight_store_up 1\n",
        "pilotlight_store_errors_total 0\n",
    ] {
        assert_contains(&metrics, line);
    }
    // Each name in the alerts is one that is served.
    let alerts = std::fs::read_to_string(repository("packaging/alerts.yaml")).unwrap();
    for name in regex_lite::Regex::new(r"pilotlight_\w+").unwrap().find_iter(&alerts) {
        assert_contains(&metrics, &format!("\n{}", name.as_str()));
    }
}

const ALERT_TESTS: &str = r#"
rule_files: [alerts.yaml]
tests:
- interval: 1m
  input_series:
  - {series: 'pilotlight_nodes{job="p", instance="one", verdict="failed"}', values: 0 0 2x20}
  - {series: 'pilotlight_nodes{job="p", instance="two", verdict="failed"}', values: 0 0 2x20}
  - {series: 'pilotlight_store_up{job="p", instance="one"}', values: 1 1 1 0x20}
  alert_rule_test:
  - {eval_time: 1m, alertname: PilotlightNodesFailed}
  - eval_time: 3m
    alertname: PilotlightNodesFailed
    exp_alerts:
    - exp_labels: {job: p, severity: warning}
      exp_annotations: {summary: The first boot has failed on 2 of the fleet's nodes.}
  - {eval_time: 4m, alertname: PilotlightStoreDown}
  - eval_time: 6m
    alertname: PilotlightStoreDown
    exp_alerts:
    - exp_labels: {job: p, instance: one, severity: critical}
      exp_annotations: {summary: one cannot store reports. Its log says why.}
  - {eval_time: 10m, alertname: PilotlightAbsent}
"#;

#[test]
fn promtool_takes_the_alerts_and_they_fire() {
    let project = Project::new(&[]);
    project.write("alerts.yaml", std::fs::read(repository("packaging/alerts.yaml")).unwrap());
    project.write("tests.yaml", ALERT_TESTS);
    for arguments in [["check", "rules", "alerts.yaml"], ["test", "rules", "tests.yaml"]] {
        let mut promtool = Command::new(fetched("promtool"));
        assert_contains(
            &output_of(promtool.args(arguments).current_dir(project.path("."))),
            "SUCCESS",
        );
    }
}

#[test]
fn the_log_can_be_json() {
    let project = with_tokens();
    let server = Server::start(&project, &["--log-format", "json"]);
    for _ in 0..3 {
        server.try_submit(&report("a", "failed"), 1, "a", "wrong").unwrap();
    }
    let log = server.log();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let refused: Vec<&Value> =
        lines.iter().filter(|line| line["event"] == "report_refused").collect();
    assert_eq!(refused.len(), 1, "{log}");
    assert_eq!(
        ["level", "node", "address"].map(|field| &refused[0][field]),
        ["WARN", "a", "127.0.0.1"]
    );
}
