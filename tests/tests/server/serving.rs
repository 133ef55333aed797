//! Starting, stopping, TLS and limits.

use nix::sys::signal::Signal;
use pilotlight_tests::project::Project;
use pilotlight_tests::server::{
    ADMIN, JOIN, Server, eventually, make_certificates, report, with_tokens,
};
use pilotlight_tests::{assert_contains, assert_lacks};
use serde_json::json;
use std::io::{Read, Write};
use std::net::TcpStream;

#[test]
fn the_report_api_is_not_exposed_without_tokens() {
    let run = Project::new(&[]).env("PILOTLIGHT_JOIN_TOKEN", JOIN).run(&[
        "serve",
        "--listen",
        "0.0.0.0:0",
    ]);
    assert_eq!(run.said("set PILOTLIGHT_ADMIN_TOKEN").code, Some(1));
    let project = Project::new(&[]);
    let open = Server::start(&project, &[]);
    assert_eq!(
        [
            open.request("GET /api/v1/nodes", &[]).0,
            open.request("GET /api/v1/nodes", &["Host: rebound.example"]).0
        ],
        [200, 401]
    );
}

#[test]
fn a_newer_database_is_refused_and_a_password_is_not_shown() {
    let project = Project::new(&[]);
    drop(Server::start(&project, &[]));
    super::execute_in_sqlite(&project, "pilotlight.db", "UPDATE pilotlight SET version = 3");
    project.run(&["serve", "--listen", "127.0.0.1:0"]).said("the database has version 3");
    assert_lacks(
        &project
            .run(&["serve", "--database", "postgres://a:hunter2@127.0.0.1:port/b"])
            .said("database")
            .stderr,
        "hunter2",
    );
}

#[test]
fn tls_is_verified_against_the_private_authority() {
    let project = with_tokens();
    make_certificates(&project);
    let server = Server::start(&project, &["--tls-cert", "server.pem", "--tls-key", "server.key"]);
    assert_eq!(server.status(&project, &["--ca-file", "ca.pem"]).text(), "no nodes yet\n");
    assert_eq!(server.status(&project, &[]).said("certificate").code, Some(1));
}

#[test]
fn bodies_and_rates_have_limits() {
    let project = with_tokens();
    let server = Server::start(&project, &[]);
    let key = format!("Authorization: Bearer {:.<32}", "");
    assert_eq!(server.request("POST /api/v1/reports", &[&key, "Content-Length: 4194305"]).0, 413);
    assert_eq!(
        server.try_request("POST /api/v1/reports", &[&key], &"[".repeat(100_000)).unwrap().0,
        400
    );
    for (field, value) in
        [("node", json!("<b>")), ("verdict", json!("silent")), ("version", json!(2))]
    {
        let mut bad = report("a", "failed");
        bad[field] = value;
        assert_eq!(server.try_submit(&bad, 1, "a", JOIN).unwrap(), 400, "{field}");
    }
    assert!(
        (1..1000).any(|sequence| server
            .try_submit(&report("a", "running"), sequence, "a", JOIN)
            .unwrap()
            == 429)
    );
    server.submit(&report("b", "running"), 1);
    assert!((0..1000).any(|_| server.request("GET /api/v1/nodes", &["Authorization: Bearer guess"]).0 == 429));
    // Wrong tokens keep out nobody who has a right one, at the same address.
    assert_eq!(
        server.request("GET /api/v1/nodes", &[&format!("Authorization: Bearer {ADMIN}")]).0,
        200
    );
    assert_eq!(server.try_submit(&report("b", "failed"), 2, "b", "").unwrap(), 204);
    server.submit(&report("c", "running"), 1);
}

#[test]
fn stalled_uploads_hold_up_no_node() {
    let project = with_tokens();
    let server = Server::start(&project, &[]);
    server.submit(&report("enrolled", "running"), 1);
    let stall = |token: &str, sent: usize| {
        let mut stream = TcpStream::connect(&server.address).unwrap();
        let head = format!(
            "POST /api/v1/reports HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {sent:040}\r\n\
            Pilotlight-Join-Token: {token}\r\nContent-Length: {}\r\n\r\n",
            4 << 20
        );
        // The server may drop it before it is all sent.
        let _ = stream.write_all(&[head.into_bytes(), vec![b' '; sent]].concat());
        stream
    };
    let (mut empty, mut nearly_whole) = (Vec::new(), Vec::new());
    for token in ["", JOIN].repeat(10) {
        empty.push(stall(token, 0));
        nearly_whole.push(stall(token, (4 << 20) - 1));
    }
    let large = |name: &str| {
        let mut report = report(name, "failed");
        report["steps"][2]["log_tail"] = "x".repeat(1 << 20).into();
        report
    };
    assert_eq!(server.try_submit(&large("enrolled"), 2, "enrolled", "").unwrap(), 204);
    server.submit(&large("new"), 1);
    // Both were stored before any upload had timed out. Only the oldest had to make room.
    for stream in &empty {
        stream.set_nonblocking(true).unwrap();
        assert_eq!(stream.peek(&mut [0]).unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
    }
    let mut answer = [0; 12];
    nearly_whole[0].read_exact(&mut answer).unwrap();
    assert_eq!(&answer, b"HTTP/1.1 408");
}

#[test]
fn tls_takes_a_renewed_certificate_and_survives_sighup() {
    let project = with_tokens();
    make_certificates(&project);
    let server = Server::start(&project, &["--tls-cert", "server.pem", "--tls-key", "server.key"]);
    let trusts =
        |authority: &str| server.status(&project, &["--ca-file", authority]).code == Some(0);
    server.signal(Signal::SIGHUP);
    eventually(|| server.log().contains("certificate_reloaded").then_some(()));
    let old_key = std::fs::read(project.path("server.key")).unwrap();
    std::fs::rename(project.path("ca.pem"), project.path("old-ca.pem")).unwrap();

    // Halfway through a renewal, the certificate is new and the key is not.
    make_certificates(&project);
    let new_key = std::fs::read(project.path("server.key")).unwrap();
    project.write("server.key", old_key);
    assert_eq!([trusts("old-ca.pem"), trusts("ca.pem")], [true, false]);
    assert_contains(&server.log(), "certificate_unusable");
    project.write("server.key", new_key);
    assert_eq!([trusts("old-ca.pem"), trusts("ca.pem")], [false, true]);

    let plain = Server::start(&project, &[]);
    plain.signal(Signal::SIGHUP);
    plain.get("/healthz");
}

#[test]
fn a_stalled_client_is_dropped() {
    let project = Project::new(&[]);
    let server = Server::start(&project, &[]);
    let mut stream = TcpStream::connect(&server.address).unwrap();
    stream.set_read_timeout(Some(std::time::Duration::from_secs(120))).unwrap();
    stream.write_all(b"GET /healthz HTT").unwrap();
    server.get("/healthz");
    stream.read_to_end(&mut Vec::new()).unwrap();
}

#[test]
fn a_shutdown_finishes_the_report_in_progress() {
    let project = Project::new(&[]);
    let mut server = Server::start(&project, &[]);
    let body = json!({"version": 1, "sequence": 1, "report": report("a", "failed")}).to_string();
    let mut stream = TcpStream::connect(&server.address).unwrap();
    write!(stream, "POST /api/v1/reports HTTP/1.1\r\nAuthorization: Bearer {:.<32}\r\nExpect: 100-continue\r\nContent-Length: {}\r\n\r\n", "", body.len()).unwrap();
    stream.read_exact(&mut [0; 12]).unwrap();
    server.signal(Signal::SIGTERM);
    eventually(|| TcpStream::connect(&server.address).err());
    stream.write_all(body.as_bytes()).unwrap();
    assert_contains(&std::io::read_to_string(stream).unwrap(), "204 No Content");
    assert!(server.wait().success());
}

#[test]
fn each_route_in_the_description_answers_as_described() {
    let project = with_tokens();
    project
        .write("config/a", "")
        .write("node/packages", "")
        .write("inventory.yaml", "config: node\nmachines: [{hostname: a}]")
        .run(&["build", "inventory.yaml", "--all-servers", "-o", "out"])
        .bytes();
    let server = Server::start(&project, &["--inventory", "inventory.yaml", "--artefacts", "out"]);
    server.submit(&report("a", "failed"), 1);
    let description = server.json("/openapi.json");
    let has_described_fields = |value: &serde_json::Value, schema: &str| {
        let described = &description["components"]["schemas"][schema]["properties"];
        for field in value.as_object().unwrap().keys() {
            assert!(described.get(field).is_some(), "{schema}.{field}");
        }
    };
    for (path, _) in description["paths"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(_, item)| item.get("get").is_some())
    {
        server.get(
            &["{profile}", "{path}", "{name}"]
                .iter()
                .fold(path.replace("{file}", "config"), |path, parameter| {
                    path.replace(parameter, "a")
                }),
        );
    }
    server.submit(&report("a", "failed"), 2);
    has_described_fields(&server.json("/api/v1/nodes/a"), "Report");
    has_described_fields(&server.json("/api/v1/nodes/a")["steps"][2], "Step");
    has_described_fields(&server.json("/api/v1/summaries")["nodes"][0], "Summary");
    let text = description.to_string();
    for reference in text.split("#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(description["components"]["schemas"].get(name).is_some(), "{name}");
    }
}
