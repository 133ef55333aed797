//! The fleet page while reports come in, and by keyboard.

use super::page::{open, sample_fleet};
use pilotlight_tests::project::Project;
use pilotlight_tests::server::{Server, keys, report};

#[test]
fn chromium_moves_no_scroll_position_focus_or_selection_on_a_refresh() {
    let project = Project::new(&[]);
    let server = Server::start(&project, &[]);
    sample_fleet(&server);
    let page = open(&server, "node=k8s-worker-prod-01");
    page.wait_for("#node", "FACTS");
    page.value(
        "[$('#nodes [data-key=web-09]').focus(), getSelection().selectAllChildren($('.log span')),
        $('#fleet').scrollTop = 900, $('#node').scrollTop = 40, $('.log').scrollTop = 70]",
    );
    let state = "[document.activeElement.dataset.key, getSelection().toString(),
        $$('#node, .log').map((part) => part.scrollTop)].join(' ')";
    assert_eq!(page.value(state), "web-09 ok 40,70");
    let place = || {
        page.value("$('#nodes [data-key=storage-05]').getBoundingClientRect().top")
            .as_f64()
            .unwrap()
    };
    let reading_at = place();
    assert!((60.0..800.0).contains(&reading_at), "{reading_at}");

    // The focused row goes to the top, new rows come, and the open node changes.
    server.submit(&report("web-09", "failed"), 2);
    server.submit(&report("a-new-one", "failed"), 1);
    let mut open_node = server.json("/api/v1/nodes/k8s-worker-prod-01");
    open_node["warnings"] = ["a new warning"].as_slice().into();
    server.submit(&open_node, 2);
    page.wait_for("#node", "a new warning");
    assert_eq!(page.value(state), "web-09 ok 40,70");
    assert!((place() - reading_at).abs() < 2.0);
    let order = "$$('#nodes .name').map((name) => name.textContent).filter((name) => !name.startsWith('k8s')).slice(0, 4).join()";
    assert_eq!(page.value(order), "a-new-one,node-1,web-09,db-01");

    // And back down again.
    server.submit(&report("web-09", "succeeded"), 3);
    page.wait_for("#nodes [data-key=web-09]", "succeeded");
    assert_eq!(page.value(state), "web-09 ok 40,70");
    assert!((place() - reading_at).abs() < 2.0);
    assert_eq!(page.value("$('#nodes [data-key=web-09]').nextSibling.dataset.key"), "web-10");
    page.type_keys(keys::ENTER);
    page.wait_for("#node h2", "web-09");
}

#[test]
fn chromium_keeps_a_click_that_spans_a_refresh_and_goes_back() {
    let project = Project::new(&[]);
    let server = Server::start(&project, &[]);
    sample_fleet(&server);
    let page = open(&server, "");
    page.press_on("#nodes [data-key=web-02]");
    server.submit(&report("a-new-one", "failed"), 1);
    let refreshes = "performance.getEntriesByType('resource').filter(({name}) => name.includes('summaries')).length";
    page.wait_until(&format!("{refreshes} >= {} + 2", page.value(refreshes)));
    page.release();
    page.wait_for("#node h2", "web-02");

    page.click("#nodes [data-key=node-1]");
    page.wait_for("#node h2", "node-1");
    page.back();
    page.wait_for("#node h2", "web-02");
    page.back();
    page.wait_until("$('#node').hidden && location.pathname === '/'");
}

#[test]
fn chromium_works_by_keyboard_alone() {
    let project = Project::new(&[]);
    let server = Server::start(&project, &[]);
    sample_fleet(&server);
    let page = open(&server, "");
    page.wait_for("#nodes", "web-01");
    let tab_to = |selector: &str| {
        let is_there = format!("document.activeElement.matches('{selector}')");
        let presses = (0..30)
            .take_while(|_| page.value(&is_there) != true)
            .map(|_| page.type_keys(keys::TAB));
        assert!(presses.count() < 30, "{selector}");
    };
    page.type_keys("/20-broken");
    page.wait_for("#total", "1 node:");
    tab_to("#nodes a");
    page.type_keys(keys::ENTER);
    page.wait_for("#node", "on fire");
    page.type_keys(keys::ESCAPE);
    page.wait_until("$('#node').hidden && document.activeElement.dataset.key === 'node-1'");

    page.type_keys(keys::ENTER);
    page.wait_for("#node", "on fire");
    tab_to("[data-action=forget]");
    page.type_keys(keys::ENTER);
    tab_to("#confirm-yes");
    page.type_keys(keys::ENTER);
    page.wait_for("#node", "This node was forgotten");
}
