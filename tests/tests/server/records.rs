//! Nodes' records. Each test runs on SQLite and on PostgreSQL.

use nix::sys::signal::Signal;
use pilotlight_tests::assert_contains;
use pilotlight_tests::server::{
    ADMIN, JOIN, Postgres, Server, eventually, report, storm, with_tokens,
};
use serde_json::json;

macro_rules! on_both_databases {
    ($($test:ident),*) => {
        mod sqlite {
            $(#[test] fn $test() { super::$test("a store.db") })*
        }
        mod postgres {
            $(#[test] fn $test() { super::$test(&super::Postgres::start().url) })*
        }
    };
}

on_both_databases!(
    only_the_enrolled_node_writes_its_record,
    repeats_and_late_arrivals_change_nothing,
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
    for line in [
        "GET /api/v1/nodes",
        "GET /api/v1/summaries",
        "GET /api/v1/nodes/a",
        "GET /api/v1/nodes/a/history",
        "DELETE /api/v1/nodes/a",
    ] {
        assert_eq!(
            server.request(line, &[&format!("Authorization: Bearer {JOIN}")]).0,
            401,
            "{line}"
        );
    }

    project.run(&["forget", "a", "--url", &server.url]).bytes();
    assert_eq!(
        [submit("succeeded", 1, "other", JOIN), submit("failed", 3, "own", JOIN)],
        [204, 409]
    );
    assert_eq!(server.verdicts(), ["a=succeeded"]);
    project.run(&["forget", "b", "--url", &server.url]).said("knows no node `b`");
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
    let start = || Server::start(&project, &["--database", database]);
    let replicas: Vec<Server> = std::thread::scope(|scope| {
        let starting: Vec<_> = (0..if database.starts_with("postgres") { 2 } else { 1 })
            .map(|_| scope.spawn(start))
            .collect();
        starting.into_iter().map(|replica| replica.join().unwrap()).collect()
    });
    // With two replicas, the second goes on alone for a while.
    let kill = |acknowledged: usize| {
        replicas
            .iter()
            .zip([500, 800])
            .filter(|(_, at)| *at == acknowledged)
            .for_each(|(replica, _)| replica.signal(Signal::SIGKILL))
    };
    let acknowledged = storm(&replicas.iter().collect::<Vec<_>>(), 3000, 100, &kill);
    assert!((500..1500).contains(&acknowledged.len()), "{}", acknowledged.len());
    let fleet = start().json("/api/v1/summaries");
    let stored = fleet["nodes"].as_array().unwrap().iter().filter(|node| node["steps"] == 3);
    let stored: std::collections::HashSet<&str> =
        stored.map(|node| node["node"].as_str().unwrap()).collect();
    assert_eq!(acknowledged.iter().find(|name| !stored.contains(name.as_str())), None);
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
