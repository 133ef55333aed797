//! What a release has stored and sent opens whole.

use pilotlight_tests::project::Project;
use pilotlight_tests::server::{Postgres, Server, report, with_tokens};
use pilotlight_tests::{assert_keeps, frozen};
use serde_json::Value;

/// The frozen sample, and more rows in its tables.
fn version_1() -> String {
    let key_hash = |key: &str| pilotlight_system::digest::sha256(format!("{key:.<32}").as_bytes());
    let mut sql =
        frozen("v1/database.sql") + "INSERT INTO sightings VALUES ('192.0.2.7', '', 1, 1);";
    for (name, earlier, is_contested) in
        [("contested", String::new(), 1), ("replaced", key_hash("earlier"), 0)]
    {
        let (key, report) = (key_hash(name), report(name, "succeeded"));
        sql += &format!(
            "INSERT INTO nodes VALUES ('{name}', '{key}', '{earlier}', 1, '192.0.2.1', 1, {is_contested}, '{{}}', '{report}');"
        );
    }
    sql
}

fn assert_opens(project: &Project, database: &str) {
    let server = Server::start(project, &["--database", database, "--history-days", "60000"]);
    let report: Value = serde_json::from_str(&frozen("v1/report.json")).unwrap();
    assert_keeps(&server.json("/api/v1/nodes/node-1"), &report);
    assert!(server.get("/api/v1/nodes/node-1/history").contains("on fire"));
    assert_eq!(server.json("/api/v1/nodes/node-2")["node"], "node-2");
    server.status(project, &["--expect", "node-1"]).said("minutes old");
    // Each column of version 1 that its sample leaves empty.
    let verdicts = [
        "192.0.2.7=silent",
        "contested=silent",
        "node-1=failed",
        "node-2=silent",
        "replaced=succeeded",
    ];
    assert_eq!(server.verdicts(), verdicts);
    assert_eq!(
        server.try_submit(&self::report("replaced", "running"), 9, "earlier", "").unwrap(),
        204
    );
    assert_eq!(server.verdicts(), verdicts);
    // The node's key still holds, and an agent of version 1 is still heard.
    assert_eq!(
        [("other", 401), ("frozen", 204)]
            .map(|(key, status)| server.try_submit(&report, 4, key, "").unwrap() == status),
        [true; 2]
    );
}

fn with_sqlite(sql: &str) -> Project {
    let project = with_tokens();
    super::execute_in_sqlite(&project, "old.db", sql);
    project
}

#[test]
fn in_sqlite() {
    assert_opens(&with_sqlite(&version_1()), "old.db");
}

#[test]
fn version_2_in_sqlite() {
    let project = with_sqlite(&frozen("v2/database.sql"));
    let server = Server::start(&project, &["--database", "old.db", "--history-days", "60000"]);
    let report: Value = serde_json::from_str(&frozen("v2/report.json")).unwrap();
    assert_keeps(&server.json("/api/v1/nodes/node-1"), &report);
    assert!(server.get("/api/v1/nodes/node-1/history").contains("runcmd entry 2"));
    let submit = |key: &str| server.try_submit(&report, 4, key, "").unwrap();
    assert_eq!([submit("other"), submit("frozen")], [401, 204]);
}

#[test]
fn in_postgres() {
    let postgres = Postgres::start();
    postgres.execute(&version_1());
    assert_opens(&with_tokens(), &postgres.url);
}
