//! Nodes' records. Each test runs on SQLite and on PostgreSQL.

use nix::sys::signal::Signal;
use pilotlight_tests::assert_contains;
use pilotlight_tests::server::{
    ADMIN, JOIN, Postgres, Receiver, Server, eventually, report, storm, with_tokens,
};
use serde_json::json;

on_both_databases!(
    only_the_enrolled_node_writes_its_record,
    repeats_and_late_arrivals_change_nothing,
    a_reinstall_does_not_inherit_a_success,
    an_inventory_machine_is_one_node_from_the_start,
    a_trusted_address_needs_no_token,
    silence_and_shared_machine_ids_show,
    kill_9_in_a_storm_loses_no_acknowledged_report
);

fn only_the_enrolled_node_writes_its_record(database: &str) {
    let project = with_tokens();
    let server = Server::start(&project, &["--database", database]);
    let submit = |verdict: &str, sequence: u32, key: &str, token: &str| {
        server.try_submit(&report("a", verdict), sequence, key, token).unwrap()
    };
    assert_eq!(
        [submit("failed", 1, "own", "wrong"), submit("failed", 1, "own", ADMIN)],
        [401, 401]
    );
    assert_eq!([submit("running", 1, "own", JOIN), submit("failed", 2, "own", "")], [204, 204]);
    assert_eq!(
        [submit("succeeded", 9, "other", JOIN), submit("succeeded", 9, "other", "")],
        [409, 401]
    );
    assert_eq!(server.verdicts(), ["a=failed"]);
    assert_contains(server.status(&project, &["a"]).text(), "two machines report under this name");
    assert_contains(&server.log(), "report_refused: a at 127.0.0.1: this node is not enrolled");
    for line in [
        "GET /api/v1/nodes",
        "GET /api/v1/summaries",
        "GET /api/v1/nodes/a",
        "GET /api/v1/nodes/a/history",
        "GET /api/v1/nodes/a/details",
        "GET /api/v1/nodes/a/logs",
        "GET /api/v1/overview",
        "GET /api/v1/history",
        "DELETE /api/v1/nodes/a",
    ] {
        assert_eq!(
            server.request(line, &[&format!("Authorization: Bearer {JOIN}")]).0,
            401,
            "{line}"
        );
    }

    project.run(&["forget", "a", "--url", &server.url]).bytes();
    assert_eq!(submit("succeeded", 1, "other", JOIN), 204);
    assert_eq!(server.verdicts(), ["a=succeeded"]);
    let unknown = project.run(&["forget", "b", "--url", &server.url]);
    assert_eq!(unknown.said("knows no node `b`").code, Some(0));
}

fn a_reinstall_does_not_inherit_a_success(database: &str) {
    let project = with_tokens();
    let server = Server::start(&project, &["--database", database]);
    let submit = |verdict: &str, key: &str, token: &str| {
        server.try_submit(&report("a", verdict), 1, key, token).unwrap()
    };
    assert_eq!([submit("succeeded", "old", JOIN), submit("failed", "stranger", "")], [204, 401]);
    assert_eq!(server.verdicts(), ["a=succeeded"]);
    assert_eq!(submit("failed", "new", JOIN), 409);
    let gate = server.status(&project, &["--expect", "a"]);
    assert_eq!(gate.code, Some(1));
    assert_contains(&String::from_utf8_lossy(&gate.stdout), "pilotlight forget");
}

fn an_inventory_machine_is_one_node_from_the_start(database: &str) {
    let project = with_tokens();
    project.write("inventory", "machines: [{addresses: [127.0.0.1], hostname: a.example}, {addresses: [192.0.2.1], hostname: b}]");
    let server = Server::start(&project, &["--database", database, "--inventory", "inventory"]);
    server.get("/api/v0/cloud-init/scout/meta-data");
    server.submit(&report("a", "succeeded"), 1);
    assert_eq!(server.verdicts(), ["a.example=succeeded", "b=running"]);
    assert_eq!(server.status(&project, &["--wait", "--timeout", "1"]).code, Some(1));
    assert_eq!(server.status(&project, &["--expect", "a"]).code, Some(0));

    let mut going_on = report("a", "failed");
    going_on["steps"][0]["outcome"] = json!("running");
    server.submit(&going_on, 2);
    server.submit(&report("a", "failed"), 3);
    server.get("/api/v0/cloud-init/scout/meta-data");
    // Writes keep their order, so the fetch is on record once this is.
    server.submit(&report("c", "succeeded"), 1);
    assert_eq!(server.verdicts()[0], "a.example=failed");
    let history = server.json("/api/v1/nodes/a.example/history");
    assert_eq!(history["history"].as_array().unwrap().len(), 2);
}

fn repeats_and_late_arrivals_change_nothing(database: &str) {
    let project = with_tokens();
    let server = Server::start(&project, &["--database", database]);
    let mut failed = report("a", "failed");
    failed["steps"][2]["log_tail"] = json!("\0'); DROP TABLE nodes; --");
    for (report, sequence) in
        [(&failed, 2), (&report("a", "running"), 1), (&report("a", "succeeded"), 2), (&failed, 2)]
    {
        server.submit(report, sequence);
    }
    assert_eq!(
        server.json("/api/v1/nodes/a")["steps"][2]["log_tail"],
        failed["steps"][2]["log_tail"]
    );
    assert_eq!(server.json("/api/v1/nodes/a/history")["history"].as_array().unwrap().len(), 1);
    for (name, sequence) in [("renamed", 3), ("a", 2)] {
        server.try_submit(&report(name, "failed"), sequence, "a", JOIN).unwrap();
        assert_eq!(server.verdicts(), ["renamed=failed"]);
    }

    drop(server);
    let server = Server::start(&project, &["--database", database, "--history-days", "0"]);
    assert_eq!(
        (server.verdicts().len(), server.json("/api/v1/nodes/a/history")),
        (1, json!({"history": []}))
    );
}

fn a_trusted_address_needs_no_token(database: &str) {
    let project = with_tokens();
    project.write("inventory", "machines: [{addresses: [127.0.0.1], hostname: a}]");
    let server = Server::start(
        &project,
        &["--database", database, "--inventory", "inventory", "--trust-inventory"],
    );
    let submit = |name: &str, verdict: &str, sequence: u32, key: &str| {
        server.try_submit(&report(name, verdict), sequence, key, "").unwrap()
    };
    assert_eq!(
        [submit("a", "succeeded", 5, "first boot"), submit("a", "failed", 1, "second boot")],
        [204, 204]
    );
    assert_eq!(
        [submit("a", "succeeded", 6, "first boot"), submit("b", "failed", 1, "third")],
        [204, 401]
    );
    assert_eq!(server.verdicts(), ["a=failed"]);
}

fn silence_and_shared_machine_ids_show(database: &str) {
    let project = with_tokens();
    project.write("inventory", "machines: [{addresses: [127.0.0.1], hostname: booted}, {addresses: [192.0.2.1], hostname: off}]");
    let server = Server::start(
        &project,
        &["--database", database, "--inventory", "inventory", "--silent-after", "1"],
    );
    let mut clone = report("clone", "succeeded");
    clone["facts"] = report("stuck", "running")["facts"].clone();
    for report in [&clone, &report("stuck", "running"), &report("booted", "succeeded")] {
        server.submit(report, 1);
    }
    server.get("/api/v0/cloud-init/scout/meta-data");
    eventually(|| {
        (server.verdicts() == ["booted=silent", "clone=succeeded", "off=silent", "stuck=silent"])
            .then_some(())
    });
    assert_contains(&server.get("/api/v1/nodes/clone"), "same machine id");
    assert_eq!(server.status(&project, &[]).text().matches("shares its machine id").count(), 2);
    server.submit(&report("booted", "degraded"), 2);
    assert_eq!(server.verdicts()[0], "booted=degraded");
}

fn kill_9_in_a_storm_loses_no_acknowledged_report(database: &str) {
    let project = with_tokens();
    let receiver = Receiver::start();
    let start = || Server::start(&project, &["--database", database, "--webhook", &receiver.url]);
    let replicas: Vec<Server> = std::thread::scope(|scope| {
        let starting: Vec<_> = (0..if database.starts_with("postgres") { 2 } else { 1 })
            .map(|_| scope.spawn(start))
            .collect();
        starting.into_iter().map(|replica| replica.join().unwrap()).collect()
    });
    // With two replicas, the second goes on alone for a while.
    let kill = |acknowledged: usize| {
        for (replica, at) in replicas.iter().zip([500, 800]) {
            if at == acknowledged {
                replica.signal(Signal::SIGKILL);
            }
        }
    };
    let acknowledged = storm(&replicas.iter().collect::<Vec<_>>(), 3000, 100, &kill);
    assert!((500..1500).contains(&acknowledged.len()), "{}", acknowledged.len());
    let server = start();
    let fleet = server.json("/api/v1/summaries");
    let stored = fleet["nodes"].as_array().unwrap().iter().filter(|node| node["steps"] == 3);
    let stored: std::collections::HashSet<&str> =
        stored.map(|node| node["node"].as_str().unwrap()).collect();
    assert_eq!(acknowledged.iter().find(|name| !stored.contains(name.as_str())), None);
    eventually(|| {
        std::thread::sleep(std::time::Duration::from_millis(200));
        let told = receiver.accepted();
        let told: std::collections::HashSet<_> =
            told.iter().filter_map(|told| told.split('=').next()).collect();
        acknowledged.iter().all(|name| told.contains(name.as_str())).then_some(())
    });
}

#[test]
fn without_postgres_nothing_is_acknowledged_and_boots_go_on() {
    let postgres = Postgres::start();
    let project = with_tokens();
    let server = Server::start(&project, &["--database", &postgres.url]);
    server.get("/readyz");
    postgres.stop();
    server.get("/api/v0/cloud-init/scout/user-data");
    assert_eq!(server.try_submit(&report("a", "failed"), 1, "a", JOIN).unwrap(), 503);
    assert_eq!(
        (server.request("GET /readyz", &[]).0, server.request("GET /healthz", &[]).0),
        (503, 200)
    );
}
