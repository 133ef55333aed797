//! Which nodes the gate expects, and what it accepts of them.

use super::Site;
use pilotlight_tests::assert_contains;
use pilotlight_tests::server::{Server, eventually, report, with_tokens};
use serde_json::Value;
use std::time::Duration;

on_both_databases!(
    only_the_deployed_revision_counts,
    a_domain_has_to_be_known,
    half_an_inventory_drops_no_machine,
    a_pattern_loses_no_node,
    a_broken_inventory_holds_the_gate,
    an_outage_of_the_server_makes_no_node_silent,
    globs_fail_fast_and_accept
);

fn of_revision(name: &str, verdict: &str, revision: &str) -> Value {
    let mut report = report(name, verdict);
    report["revision"] = revision.into();
    report
}

fn only_the_deployed_revision_counts(database: &str) {
    let site = Site::new(database, with_tokens(), &[]);
    site.send("old", 1, &of_revision("a", "succeeded", "r1"));
    site.passes(&["--revision", "r1"]);
    site.stops(&["--expect", "a", "--revision", "r2"], "is of revision r1, and not r2");
    site.send("b", 1, &report("b", "succeeded"));
    site.stops(&["--expect", "b", "--revision", "r1"], "names no revision");

    // Neither a repeat nor the old installation's last words bring its success back.
    assert_eq!(site.server.forget("a"), 204);
    site.send("old", 1, &of_revision("a", "succeeded", "r1"));
    site.stops(&["--expect", "a"], "has not reported");

    site.project.write("node/cloud-config.yaml", "pilotlight: {edition: 2}\npackages: [jq]");
    site.project.write("fleet.yaml", "config: node\nmachines: [{hostname: a}, {hostname: c}]");
    site.project.run(&["build", "fleet.yaml", "--all-servers", "-o", "out"]).bytes();
    let index = std::fs::read(site.project.path("out/index.json")).unwrap();
    let index: Value = serde_json::from_slice(&index).unwrap();
    let built = |machine: usize| index["machines"][machine]["revision"].as_str().unwrap();
    site.send("new", 1, &of_revision("a", "succeeded", built(0)));
    site.stops(&["--revision", "out/index.json"], "1 silent, 1 succeeded");
    site.passes(&["--revision", "out", "--expect", "a*"]);
    site.send("c", 1, &of_revision("c", "succeeded", built(0)));
    site.stops(&["--revision", "out"], "is of revision");
    site.send("c", 2, &of_revision("c", "succeeded", built(1)));
    site.passes(&["--wait", "--revision", "out"]);
    site.stops(&["--revision", "out", "--expect", "b"], "no machine in the index matches `b`");
    site.stops(&["--revision", "typo/index.json"], "cannot read the index");
}

fn a_domain_has_to_be_known(database: &str) {
    let project = with_tokens();
    project.write("inventory", "machines: [{hostname: db-4.prod.example}]");
    let site = Site::new(database, project, &["--inventory", "inventory"]);
    let in_domain = |name: &str, verdict: &str, domain: &str| {
        let mut report = report(name, verdict);
        report["facts"]["fqdn"] = format!("{name}.{domain}").into();
        site.send(name, 1, &report)
    };
    site.send("db-2", 1, &report("db-2", "succeeded"));
    site.stops(&["--expect", "db-2.prod.example"], "`db-2` has, but not from this domain");
    in_domain("db-3", "succeeded", "test.example");
    site.stops(&["--expect", "db-3.prod.example"], "not from this domain");
    site.passes(&["--expect", "db-3.test.example,db-3,*.test.example"]);
    in_domain("db-4", "succeeded", "prod.example");
    site.passes(&["--expect", "db-4.prod.example,db-4,*.prod.example"]);
    in_domain("db-5", "failed", "prod.example");
    site.stops(&["--expect", "*.prod.example"], "1 failed, 1 succeeded");
    site.send("other", 1, &report("db-4.test.example", "succeeded"));
    site.stops(&["--expect", "db-4"], "could be any of db-4.prod.example, db-4.test.example");
    site.send("same", 1, &report("db-5.prod.example", "succeeded"));
    site.stops(&["--expect", "db-5.prod.example"], "1 failed");
    site.send("same too", 1, &report("db-3.test.example", "succeeded"));
    site.stops(&["--expect", "db-3"], "two machines report as db-3.test.example");
    assert_contains(&site.gate(&["--format", "ansible"]).1, "db-3 is left out");
}

fn half_an_inventory_drops_no_machine(database: &str) {
    let project = with_tokens();
    project.write("inventory", "machines:\n- hostname: a\n");
    let site = Site::new(database, project, &["--inventory", "inventory"]);
    site.send("a", 1, &report("a", "succeeded"));
    site.passes(&["--wait"]);
    site.project.write("inventory", "machines:\n- hostname: a\n- hostname: b\n");
    assert_eq!(site.server.verdicts(), ["a=succeeded", "b=running"]);

    let (mut waiting, said) = site.start_gate(&[]);
    eventually(|| said().contains("for b").then_some(()));
    site.project.write("inventory", "machines:\n- hostname: a\n");
    assert_eq!(site.server.verdicts(), ["a=succeeded", "b=running"]);
    // Once the file has stood still, the server lets the machine go. The gate that saw it does not.
    eventually(|| (site.server.verdicts() == ["a=succeeded"]).then_some(()));
    eventually(|| said().contains("1 silent, 1 succeeded; for b").then_some(()));
    site.send("b", 1, &report("b", "failed"));
    assert_eq!(waiting.wait().unwrap().code(), Some(1));
}

fn a_pattern_loses_no_node(database: &str) {
    let project = with_tokens();
    project.write("inventory", "machines: [{hostname: booting, addresses: [192.0.2.2]}]");
    let site = Site::new(database, project, &["--inventory", "inventory"]);
    for (key, name, domain) in [
        ("a", "fine", "prod"),
        ("b", "booting", "prod"),
        ("c", "twin", "test"),
        ("d", "twin", "prod"),
    ] {
        let mut report = report(name, "succeeded");
        report["facts"]["fqdn"] = format!("{name}.{domain}").into();
        site.send(key, 1, &report);
    }
    site.server.boot_from("192.0.2.2", "scout");
    site.stops(&["--expect", "*.prod"], "1 running, 1 silent, 1 succeeded");
    site.stops(&["--expect", "*.other"], "no node matches it");

    site.send("w1", 1, &report("w1", "running"));
    site.send("w2", 1, &report("w2", "running"));
    let (mut waiting, said) = site.start_gate(&["--expect", "w*"]);
    eventually(|| said().contains("for w1, w2").then_some(()));
    site.send("w1", 2, &report("w1-renamed", "succeeded"));
    site.server.forget("w2");
    eventually(|| said().contains("1 silent, 1 succeeded; for w2").then_some(()));
    site.send("reinstalled", 1, &report("w2", "succeeded"));
    assert_eq!(waiting.wait().unwrap().code(), Some(0));
}

fn a_broken_inventory_holds_the_gate(database: &str) {
    let project = with_tokens();
    project
        .write("inventory", "machines: [{hostname: a}, {hostname: b}]")
        .write("old", "machines: []");
    let site = Site::new(database, project, &["--inventory", "inventory"]);
    site.send("a", 1, &report("a", "succeeded"));
    // Nor does a replica with another inventory, or with none, take a machine away from this one.
    for arguments in [&["--inventory", "old"][..], &[]] {
        Server::start(&site.project, &[&["--database", database], arguments].concat()).verdicts();
        site.stops(&["--expect", "*"], "1 running, 1 succeeded");
    }
    site.send("b", 1, &report("b", "succeeded"));
    site.project.write(
        "inventory",
        "machines: [{hostname: a}, {hostname: b}, {hostname: c, addresses: [x]}]",
    );
    site.stops(&["--expect", "*"], "cannot read its inventory");
    site.passes(&["--expect", "a"]);
}

fn an_outage_of_the_server_makes_no_node_silent(database: &str) {
    let Site { project, server } = Site::new(database, with_tokens(), &[]);
    server.submit(&report("a", "running"), 1);
    drop(server);
    std::thread::sleep(Duration::from_secs(5));
    let site = Site::new(database, project, &["--silent-after", "5"]);
    assert_eq!(site.server.verdicts(), ["a=running"]);
    eventually(|| (site.server.verdicts() == ["a=silent"]).then_some(()));
}

fn globs_fail_fast_and_accept(database: &str) {
    let site = Site::new(database, with_tokens(), &[]);
    for (name, verdict) in
        [("web-1", "succeeded"), ("web-2", "degraded"), ("web_3", "failed"), ("db-1", "running")]
    {
        site.send(name, 1, &report(name, verdict));
    }
    site.stops(&["--expect", "web-*"], "1 degraded, 1 succeeded");
    site.passes(&["--expect", "web-*,web-1", "--accept", "degraded"]);
    site.passes(&["--expect", "w?b-[01]"]);
    site.stops(&["--expect", "web-1,wbe-*"], "no node matches it");
    site.stops(&["--expect", "web*", "--accept", "degraded"], "1 failed");

    // Without --fail-fast, these would wait for db-1.
    let waits = ["--wait", "--fail-fast", "--timeout", "168h"];
    site.stops(&waits, "1 failed");
    site.stops(&[&waits[..], &["--expect", "web-2,db-1"]].concat(), "1 degraded");
    // A failure of the build before is no reason to stop.
    std::thread::scope(|scope| {
        let arguments = [&waits[..], &["--expect", "web_3", "--revision", "r2"]].concat();
        let site = &site;
        let waiting = scope.spawn(move || site.gate(&arguments));
        std::thread::sleep(Duration::from_millis(500));
        site.send("web_3", 2, &of_revision("web_3", "succeeded", "r2"));
        assert_eq!(waiting.join().unwrap().0, 0);
    });
}
