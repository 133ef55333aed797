//! A database that stalls, is away, is full, or is reached with few rights or through a pooler.

use pilotlight_tests::project::Project;
use pilotlight_tests::server::{
    JOIN, PgBouncer, Postgres, Receiver, Relay, Server, eventually, free_port, report, storm,
    with_tokens,
};
use pilotlight_tests::{assert_contains, assert_lacks, frozen, programs};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

#[track_caller]
fn assert_not_ready(server: &Server, cause: &str) {
    let (status, said) = server.request("GET /readyz", &[]);
    assert_eq!(status, 503);
    assert_contains(&said, cause);
    assert_eq!(server.try_submit(&report("refused", "failed"), 1, "refused", JOIN).unwrap(), 503);
    server.get("/api/v0/cloud-init/scout/vendor-data");
}

#[test]
fn a_stalled_connection_to_postgres_is_replaced() {
    let postgres = Postgres::start();
    let relay = Relay::to(postgres.port);
    let url = format!("postgres://test@127.0.0.1:{}/postgres?sslmode=disable", relay.port);
    let project = with_tokens();
    let server = Server::start(&project, &["--database", &url]);
    server.submit(&report("a", "succeeded"), 1);
    relay.stall_all();
    server.submit(&report("b", "succeeded"), 1);
    assert_contains(&server.log(), "no answer within 5s");

    // This one holds the write lock when it stalls.
    relay.stall_at("INSERT INTO history");
    server.submit(&report("c", "failed"), 1);
    assert_eq!(server.verdicts(), ["a=succeeded", "b=succeeded", "c=failed"]);
}

#[test]
fn a_locked_sqlite_is_not_ready() {
    let project = with_tokens();
    let server = Server::start(&project, &[]);
    let hold = "import sqlite3, sys; db = sqlite3.connect('pilotlight.db', timeout=60); db.execute('BEGIN IMMEDIATE'); print(flush=True); sys.stdin.read()";
    let mut python = Command::new("python3");
    python.args(["-c", hold]).current_dir(project.path("."));
    let mut holder = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(holder.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    assert_not_ready(&server, "it is locked");
    drop(holder.stdin.take());
    holder.wait().unwrap();
    server.get("/readyz");
    // A probe leaves nothing behind.
    assert_eq!(server.verdicts(), [""; 0]);
    assert_eq!(server.get("/api/v1/history"), r#"{"history":[]}"#);
}

/// A limit on the size of files stands in for a full disk.
#[test]
fn a_full_sqlite_is_not_ready_and_has_lost_nothing() {
    let project = Project::new(&[]);
    let mut limited = Command::new("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 2000; exec \"$@\"", "sh"]);
    limited.arg(programs::pilotlight()).current_dir(project.path("."));
    let server = Server::start_as(limited, &[]);
    // After a failure, SQLite may find room by emptying its log. Then the server is ready, and has to show it.
    let (mut stored, mut has_said_ready) = (0, true);
    loop {
        let name = format!("n{stored}");
        if server.try_submit(&report(&name, "failed"), 1, &name, "").unwrap() == 204 {
            (stored, has_said_ready) = (stored + 1, false);
            assert!(stored < 10_000);
            continue;
        }
        assert!(!has_said_ready, "it was ready, and refused report {stored}");
        has_said_ready = server.request("GET /readyz", &[]).0 == 200;
        if !has_said_ready {
            break;
        }
    }
    assert_contains(&server.request("GET /readyz", &[]).1, "full");
    assert_contains(&server.get("/metrics"), "pilotlight_store_up 0");
    drop(server);
    assert_eq!(Server::start(&project, &[]).verdicts().len(), stored);
}

#[test]
fn a_read_only_or_locked_postgres_is_not_ready() {
    let postgres = Postgres::start();
    let project = with_tokens();
    let server = Server::start(&project, &["--database", &postgres.url]);
    server.submit(&report("a", "succeeded"), 1);
    postgres.execute("ALTER SYSTEM SET default_transaction_read_only = on");
    postgres.execute("SELECT pg_reload_conf()");
    eventually(|| (server.request("GET /readyz", &[]).0 == 503).then_some(()));
    assert_not_ready(&server, "read-only");
    assert_eq!(server.verdicts(), ["a=succeeded"]);
    // That success may be out of date, since no failure could be stored.
    assert_eq!(server.status(&project, &["--expect", "a"]).said("read-only").code, Some(1));
    postgres.execute("ALTER SYSTEM SET default_transaction_read_only = off");
    postgres.execute("ALTER SYSTEM SET max_prepared_transactions = 1");
    postgres.stop();
    postgres.resume();
    server.get("/readyz");

    // A prepared transaction keeps its locks with no session to hold them.
    postgres.execute("BEGIN; LOCK TABLE history; PREPARE TRANSACTION 'lock'");
    assert_not_ready(&server, "it is locked");
    postgres.execute("ROLLBACK PREPARED 'lock'");
    server.get("/readyz");
}

#[test]
fn the_datasource_starts_without_postgres_and_its_fetches_are_kept() {
    let postgres = Postgres::start();
    postgres.stop();
    let project = with_tokens();
    project.write("inventory", "machines: [{hostname: listed}]");
    let server =
        Server::start(&project, &["--database", &postgres.url, "--inventory", "inventory"]);
    server.get("/api/v0/cloud-init/scout/meta-data");
    assert_not_ready(&server, "cannot be reached");
    assert_contains(&server.log(), &format!("127.0.0.1, port {}: ", postgres.port));
    assert_contains(&server.log(), "Connection refused");
    server.status(&project, &["--expect", "listed"]).said("cannot be reached");
    // A gauge of zero would tell the alerts that nothing has failed.
    assert_lacks(&server.get("/metrics"), "pilotlight_nodes{");

    postgres.resume();
    assert_eq!(server.forget("nobody"), 404);
    eventually(|| (server.status(&project, &[]).code == Some(0)).then_some(()));
    assert_eq!(server.verdicts(), ["127.0.0.1=running", "listed=running"]);
}

#[test]
fn a_junk_file_and_a_wrong_database_are_named() {
    let project = with_tokens();
    project.write("junk.db", "This is a letter, and no database. ".repeat(100));
    let run = project.run(&["serve", "--listen", "127.0.0.1:0", "--database", "junk.db"]);
    assert_eq!(run.said("junk.db: ").said("file is not a database").code, Some(1));

    let run = project.run(&["serve", "--database", "host=a password=hunter2"]);
    assert_lacks(&run.said("--database takes").stderr, "hunter2");

    let url = format!("postgres://me:hunter2@127.0.0.1:{}/x", free_port());
    let log = Server::start(&project, &["--database", &url]).log();
    assert_contains(&log, "Connection refused");
    assert_lacks(&log, "hunter2");
}

#[test]
fn a_damaged_record_holds_up_no_other() {
    let project = with_tokens();
    let server = Server::start(&project, &[]);
    server.submit(&report("a", "running"), 1);
    super::execute_in_sqlite(&project, "pilotlight.db", "UPDATE addresses SET state = '['");
    server.get("/api/v0/cloud-init/scout/meta-data");
    assert_eq!(server.forget("nobody"), 404);
    assert_contains(&server.log(), "a record is damaged");
}

#[test]
fn rights_on_the_tables_of_postgres_are_enough() {
    let postgres = Postgres::start();
    let grant = "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO tables";
    postgres.execute(&frozen("v1/database.sql"));
    postgres.execute(&format!(
        "CREATE ROLE tables LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC; {grant}"
    ));
    let (project, receiver) = (with_tokens(), Receiver::start());
    let url = postgres.url.replace("test@", "tables@");
    let server = Server::start(&project, &["--database", &url, "--webhook", &receiver.url]);
    assert_not_ready(&server, "refuses this server's role");
    assert_contains(&server.log(), "start `serve` once as their owner");

    Server::start(&project, &["--database", &postgres.url]).get("/readyz");
    postgres.execute(grant);
    server.get("/readyz");
    server.submit(&report("a", "failed"), 1);
    assert_eq!(server.forget("node-1"), 204);
    eventually(|| receiver.accepted().contains(&"a=failed".to_owned()).then_some(()));
}

#[test]
fn postgres_works_behind_pgbouncer() {
    for mode in ["session", "transaction"] {
        let postgres = Postgres::start();
        let bouncer = PgBouncer::start(&postgres, mode);
        let project = with_tokens();
        let replicas = [(); 2].map(|()| Server::start(&project, &["--database", &bouncer.url]));
        let read = |count: usize| drop(replicas[count % 2].get("/api/v1/summaries?limit=1"));
        assert_eq!(storm(&replicas.each_ref(), 200, 10, &read).len(), 200, "{mode}");
        for replica in &replicas {
            assert_eq!(replica.verdicts().len(), 200);
            assert_lacks(&replica.log(), "database_error");
        }
    }
}
