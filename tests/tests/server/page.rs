//! The fleet page in headless Chromium. `PILOTLIGHT_SCREENSHOT=FILE` also takes the manual's picture.

use pilotlight_tests::project::Project;
use pilotlight_tests::server::{Server, browse, report, storm, with_tokens};
use pilotlight_tests::{assert_contains, assert_lacks};
use serde_json::json;

fn dom(server: &Server, view: &str) -> String {
    browse(&format!("{}/#{view}", server.url), &["--dump-dom"])
}

#[test]
fn chromium_shows_the_failure_first_and_text_as_text() {
    let project = Project::new(&[]);
    let server = Server::start(&project, &[]);
    for (prefix, count, verdict) in [
        ("web", 14, "succeeded"),
        ("worker", 2, "failed"),
        ("db", 1, "timed_out"),
        ("cache", 3, "running"),
    ] {
        (1..=count)
            .for_each(|index| server.submit(&report(&format!("{prefix}-{index:02}"), verdict), 1));
    }
    if let Ok(path) = std::env::var("PILOTLIGHT_SCREENSHOT") {
        browse(
            &format!("{}/#node=worker-01", server.url),
            &["--window-size=1280,720", &format!("--screenshot={path}")],
        );
    }
    let mut hostile = report("worker-01", "failed");
    for field in ["name", "source", "log_tail"] {
        hostile["steps"][2][field] = format!("<img src={field}>").into();
    }
    server.submit(&hostile, 2);

    let page = dom(&server, "node=worker-01");
    assert_lacks(&page, "<img");
    let order = [
        ">2 failed<",
        ">14 succeeded<",
        ">worker-01<",
        ">web-01<",
        "from &lt;img src=source&gt;",
        "&lt;img src=log_tail&gt;",
        ">Steps<",
    ];
    assert!(
        order
            .map(|part| page.find(part).unwrap_or_else(|| panic!("no {part} in {page}")))
            .is_sorted()
    );
    assert_contains(&page, "margin-left: 6.25%; width: 75%");
}

#[test]
fn chromium_shows_a_failed_entry_and_a_failed_check_once_and_with_their_logs() {
    let server = Server::start(&Project::new(&[]), &[]);
    let mut failed = report("web-1", "failed");
    failed["steps"][2]["entries"] = json!([{
        "source": "node.yaml:9", "command": "join <b>", "outcome": "failed", "exit_code": 1,
        "duration_ms": 1, "reason": "exited with status 1", "log_tail": "no route",
    }]);
    failed["checks"] = json!([{
        "name": "unit app.service", "outcome": "failed", "source": "node.yaml:4",
        "reason": "restarts in a loop", "log_tail": "no such program",
    }]);
    failed["errors"] = json!(["unit app.service (node.yaml:4): restarts in a loop"]);
    failed["repaired"] = json!(["sshd: its configuration is invalid"]);
    server.submit(&failed, 1);

    let page = dom(&server, "node=web-1");
    let details = page.split_once("<h2").unwrap().1;
    for part in ["from node.yaml:9: join &lt;b&gt;", "no route", "no such program", "sshd: its"] {
        assert_contains(details, part);
    }
    assert_eq!(details.matches("restarts in a loop").count(), 1);
}

#[test]
fn chromium_lists_and_filters_ten_thousand_nodes() {
    let project = Project::new(&[]);
    let server = Server::start(&project, &[]);
    assert_eq!(storm(&[&server], 10_000, 50, &|_| ()).len(), 10_000);
    let rows = |page: &str| page.matches(">node-").count();
    let page = dom(&server, "");
    assert_eq!(rows(&page), 200);
    assert_contains(&page, "Show more (980");
    assert_eq!(
        [rows(&dom(&server, "verdict=failed")), rows(&dom(&server, "filter=node-0999"))],
        [10, 10]
    );
}

#[test]
fn chromium_asks_for_the_admin_token() {
    let project = with_tokens();
    let server = Server::start(&project, &[]);
    server.submit(&report("web-1", "failed"), 1);
    let page = dom(&server, "");
    assert_contains(&page, "<form id=\"login\">");
    assert_lacks(&page, "web-1");
}
