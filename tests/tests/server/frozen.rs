//! What version 1 stored and sent opens whole.

use pilotlight_tests::programs::output_of;
use pilotlight_tests::project::Project;
use pilotlight_tests::server::{Postgres, Server, with_tokens};
use pilotlight_tests::{assert_keeps, frozen};
use serde_json::Value;
use std::process::Command;

fn assert_opens(project: &Project, database: &str) {
    let server = Server::start(project, &["--database", database, "--history-days", "60000"]);
    let report: Value = serde_json::from_str(&frozen("v1/report.json")).unwrap();
    assert_keeps(&server.json("/api/v1/nodes/node-1"), &report);
    assert!(server.get("/api/v1/nodes/node-1/history").contains("on fire"));
    assert_eq!(server.json("/api/v1/nodes/node-2")["node"], "node-2");
    server.status(project, &["--expect", "node-1"]).said("minutes old");
    // The node's key still holds, and an agent of version 1 is still heard.
    assert_eq!(
        [("other", 401), ("frozen", 204)]
            .map(|(key, status)| server.try_submit(&report, 4, key, "").unwrap() == status),
        [true; 2]
    );
}

#[test]
fn in_sqlite() {
    let (project, load) = (
        with_tokens(),
        "import sqlite3, sys; sqlite3.connect('old.db').executescript(sys.argv[1])",
    );
    output_of(
        Command::new("python3")
            .args(["-c", load, &frozen("v1/database.sql")])
            .current_dir(project.path(".")),
    );
    assert_opens(&project, "old.db");
}

#[test]
fn in_postgres() {
    let postgres = Postgres::start();
    postgres.execute(&frozen("v1/database.sql"));
    assert_opens(&with_tokens(), &postgres.url);
}
