//! The fleet page in headless Chromium. `PILOTLIGHT_SCREENSHOT=FILE` also takes the manual's picture.

use pilotlight_tests::project::Project;
use pilotlight_tests::server::{Server, browse, report, storm, with_tokens};
use pilotlight_tests::{assert_contains, assert_lacks};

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
