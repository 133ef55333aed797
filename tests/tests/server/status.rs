//! `pilotlight status`.

use pilotlight_tests::assert_contains;
use pilotlight_tests::project::Project;
use pilotlight_tests::server::{Server, report, with_tokens};

#[test]
fn it_prints_the_fleet_or_one_node() {
    let project = with_tokens();
    let server = Server::start(&project, &[]);
    let mut failed = report("web-2", "failed");
    failed["steps"][2]["log_tail"] = "\x1b[2Jboom".into();
    [report("web-1", "succeeded"), failed].iter().for_each(|report| server.submit(report, 1));
    let expected = "NODE   VERDICT    STEPS    DETAIL\nweb-1  succeeded  3/3\nweb-2  failed     3/3      /opt/20-join.sh exited with status 7\n1 failed, 1 succeeded\n";
    assert_eq!(server.status(&project, &[]).text(), expected);
    assert_contains(
        server.status(&project, &["web-2"]).text(),
        "from write_files/opt/20-join.sh\n  | \\u{1b}[2Jboom",
    );
    let fleet: serde_json::Value =
        serde_json::from_slice(server.status(&project, &["--json"]).bytes()).unwrap();
    assert_eq!(fleet["nodes"][1]["steps"][2]["outcome"], "failed");
    assert_eq!(
        server
            .status(&Project::new(&[]), &["--wait"])
            .said("PILOTLIGHT_ADMIN_TOKEN is not set")
            .code,
        Some(1)
    );
}

#[test]
fn the_gate_passes_only_if_every_expected_node_succeeded() {
    let project = with_tokens();
    let server = Server::start(&project, &[]);
    let gate = |expected: &str, timeout: &str| {
        server.status(&project, &["--wait", "--expect", expected, "--timeout", timeout])
    };
    assert_eq!(server.status(&project, &["--wait", "--timeout", "1"]).code, Some(1));
    for verdict in ["succeeded", "failed", "degraded", "timed_out", "running"] {
        server.submit(&report(verdict, verdict), 1);
    }
    for other in ["failed", "degraded", "timed_out", "running", "absent"] {
        let run = gate(&format!("succeeded,{other}"), "1");
        assert_eq!(run.code, Some(1), "{other}");
        assert_contains(
            &String::from_utf8_lossy(&run.stdout),
            &format!("1 {}", other.replace("absent", "silent")),
        );
    }
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| gate("succeeded,running", "5m"));
        std::thread::sleep(std::time::Duration::from_millis(300));
        server.submit(&report("running", "succeeded"), 2);
        assert_contains(waiting.join().unwrap().text(), "2 succeeded");
    });
}
