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
    server.submit(&report("web-1", "succeeded"), 1);
    server.submit(&failed, 1);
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

#[test]
fn with_a_max_age_the_gate_waits_past_the_success_of_an_earlier_install() {
    let project = with_tokens();
    let server = Server::start(&project, &[]);
    let gate = |arguments: &[&str]| {
        server.status(&project, &[&["--wait", "--expect", "web-1"], arguments].concat())
    };
    server.submit(&report("web-1", "succeeded"), 1);
    std::thread::sleep(std::time::Duration::from_millis(1100));
    assert_contains(gate(&["--max-age", "1h"]).text(), "1 succeeded");

    let stale = gate(&["--max-age", "1s", "--timeout", "1", "--json"]);
    let fleet: serde_json::Value = serde_json::from_slice(&stale.stdout).unwrap();
    assert_eq!((stale.code, fleet["nodes"][0]["verdict"].as_str()), (Some(1), Some("silent")));
    assert_contains(&fleet.to_string(), "older than this wait: succeeded");

    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| gate(&["--max-age", "1s", "--timeout", "1m"]));
        // However late the wait begins, one of these is new to it.
        for sequence in 2.. {
            std::thread::sleep(std::time::Duration::from_millis(300));
            if waiting.is_finished() {
                break;
            }
            server.submit(&report("web-1", "failed"), sequence);
        }
        assert_contains(&waiting.join().unwrap().all(), "1 failed");
    });
}
