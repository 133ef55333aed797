//! `retry` and `check` put a failed node right, and the control plane hears of it.

use super::{REPORT, guest_with, serve};
use pilotlight_tests::project::Project;
use pilotlight_tests::server::Server;
use pilotlight_tests::{assert_contains, assert_lacks};

#[test]
fn a_package_that_was_not_there_is_installed_by_retry_and_the_server_is_told() {
    let config = "packages: [app]\nruncmd: [echo ran >>/opt/runs]";
    let mut guest = guest_with(config, &["--report-url", "http://127.0.0.1:8080"]);
    guest.offer_packages(&["app"]);
    let project = Project::new(&[]);
    guest.beside = serve(&project, "");
    let mend =
        "echo 'deb [trusted=yes] file:/srv/repo ./' >/etc/apt/sources.list; apt-get -qq update
        pilotlight-agent retry; echo \"exit $?\"";
    let seen = guest.boot(&[
        ("before", "curl -s http://127.0.0.1:8080/api/v1/nodes/node-1"),
        ("in-vain", "pilotlight-agent retry; echo \"exit $?\""),
        ("unknown", "pilotlight-agent retry runcmd"),
        ("mended", mend),
        ("node", "dpkg-query -W -f '${Status} ' app; wc -l </opt/runs"),
        REPORT,
    ]);
    assert_eq!(seen.json("before")["verdict"], "failed");
    assert_lacks(&seen.json("before")["errors"].to_string(), "('");
    assert!(seen["in-vain"].ends_with("exit 1") && seen["mended"].ends_with("exit 0"));
    assert_contains(&seen["unknown"], "these have: package_update_upgrade_install");
    assert_eq!(seen["node"], "install ok installed 1");

    let shown = Server::start(&project, &[]).status(&project, &["node-1"]);
    assert!(shown.text().starts_with("node-1: succeeded"), "{}", shown.text());
    assert_contains(shown.text(), "package app (node.yaml:2): is not installed");
    assert_eq!(guest.boot(&[REPORT]).json("report")["verdict"], "succeeded");
}

#[test]
fn check_clears_a_unit_only_once_it_works() {
    let config = r#"write_files: [{path: /etc/systemd/system/app.service, content: "[Service]\nExecStart=/opt/app"}]
runcmd: [systemctl start app]"#;
    let guest = guest_with(config, &[]);
    let check = "pilotlight-agent check >/dev/null; echo $?";
    let mend = "printf '#!/bin/sh\\nsleep 600' >/opt/app; chmod +x /opt/app; systemctl restart app";
    assert_eq!(guest.boot(&[("reset", "systemctl reset-failed"), ("check", check)])["check"], "1");
    // After a reboot the unit is merely inactive, which shows nothing.
    let seen = guest.boot(&[("idle", check), ("mend", mend), ("mended", check), REPORT]);
    assert_eq!([&seen["idle"], &seen["mended"]], ["1", "0"]);
    assert_contains(&seen.json("report")["repaired"].to_string(), "unit app.service");
}

#[test]
fn a_file_that_could_not_be_fetched_is_written_by_retry() {
    let guest = guest_with(
        "write_files: [{path: /etc/app.conf, source: {uri: 'file:///opt/source'}}]",
        &[],
    );
    let mend = "echo size=3 >/opt/source; pilotlight-agent retry write_files";
    let seen = guest.boot(&[("before", REPORT.1), ("mend", mend), REPORT]);
    assert_eq!(
        [&seen.json("before")["verdict"], &seen.json("report")["verdict"]],
        ["failed", "succeeded"]
    );
    assert_eq!(guest.text("/etc/app.conf"), "size=3\n");
}
