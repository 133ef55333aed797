//! Filtering, searching, counting and paging the fleet.

use pilotlight_tests::server::{ADMIN, Server, report, storm, with_tokens};
use serde_json::{Value, json};

on_both_databases!(
    the_database_filters_and_searches,
    nodes_with_one_fault_are_one_problem,
    a_large_fleet_is_streamed_and_paged_whole
);

fn names(fleet: &Value) -> Vec<&str> {
    fleet["nodes"].as_array().unwrap().iter().map(|node| node["node"].as_str().unwrap()).collect()
}

fn the_database_filters_and_searches(database: &str) {
    let project = with_tokens();
    let server = Server::start(&project, &["--database", database]);
    let mut failed = report("web_1", "failed");
    failed["errors"] = json!(["the first", "Disk 100% FULL \0 'x'", "Übel"]);
    failed["facts"]["links"][0]["addresses"] = json!(["2001:db8::7/64"]);
    failed["facts"]["machine_id"] = json!("c0ffee\0");
    failed["revision"] = json!("r\0");
    for report in
        [failed, report("web-1", "succeeded"), report("Z", "running"), report("web.1", "degraded")]
    {
        server.submit(&report, 1);
    }
    for (query, expected) in [
        ("limit=&verdict=&q=", "Z web-1 web.1 web_1"),
        ("limit=9&order=urgency", "web_1 web.1 Z web-1"),
        ("limit=2&order=urgency&offset=1", "web.1 Z"),
        ("verdict=running", "Z"),
        ("q=z", "Z"),
        ("q=web_", "web_1"),
        ("q=%25", "web_1"),
        ("q=full+'x'+%C3%BCBEL", "web_1"),
        ("q=full+z", ""),
        ("q=%00", "web_1"),
        ("q=db8::7", "web_1"),
        ("q=C0FFEE", "web_1"),
        ("q=i-web-1", "web-1"),
        ("q=127.0.0.1&verdict=degraded", "web.1"),
        ("names=web,Z.example", "Z web.1"),
        ("pattern=web_*", "web_1"),
    ] {
        assert_eq!(
            names(&server.json(&format!("/api/v1/summaries?{query}"))).join(" "),
            expected,
            "{query}"
        );
    }
    let page = server.json("/api/v1/nodes?limit=1&q=web");
    assert_eq!((&page["total"], &page["next"]), (&json!(3), &json!("web-1")));
    for query in ["verdict=good", "limit=-1", "order=age", "order=urgency"] {
        let token = format!("Authorization: Bearer {ADMIN}");
        assert_eq!(server.request(&format!("GET /api/v1/summaries?{query}"), &[&token]).0, 400);
    }
}

fn nodes_with_one_fault_are_one_problem(database: &str) {
    let project = with_tokens();
    let server = Server::start(&project, &["--database", database]);
    for index in 0..30 {
        let name = format!("w{index}");
        let mut report = report(&name, if index < 21 { "failed" } else { "succeeded" });
        let status = if index == 0 { 1 } else { 7 };
        report["steps"][2]["reason"] =
            format!("on {name} (10.0.0.{index}:22): status {status}.").into();
        report["revision"] = if index < 25 { "new" } else { "old" }.into();
        server.submit(&report, 1);
    }
    let overview = server.json("/api/v1/overview");
    let cause = "/opt/20-join.sh on NODE (ADDRESS): status 7.";
    assert_eq!(
        overview["problems"][0],
        json!({"verdict": "failed", "cause": cause, "nodes": 20, "example": "w1"})
    );
    assert_eq!(overview["problems"].as_array().unwrap().len(), 2);
    let rollouts = overview["revisions"].as_array().unwrap();
    let new = &rollouts.iter().find(|rollout| rollout["revision"] == "new").unwrap()["verdicts"];
    assert_eq!([&new[0]["nodes"], &new[5]["nodes"]], [21, 4]);
}

fn a_large_fleet_is_streamed_and_paged_whole(database: &str) {
    let project = with_tokens();
    let server = Server::start(&project, &["--database", database]);
    let mut all = storm(&[&server], 2100, 50, &|_| ());
    all.sort();
    assert_eq!(all.len(), 2100);
    for route in ["summaries", "nodes"] {
        let fleet = server.json(&format!("/api/v1/{route}"));
        assert_eq!(names(&fleet), all);
        assert_eq!(Vec::from_iter(fleet.as_object().unwrap().keys()), ["nodes"]);
    }
    for arguments in [
        &["--json"][..],
        &["--json", "--expect", &all.join(",")],
        &["--json", "--expect", "node-*"],
    ] {
        let printed = server.status(&project, arguments).stdout;
        assert_eq!(names(&serde_json::from_slice(&printed).unwrap()), all);
    }
}
