//! The ways in which the gate could pass and should not, and its options.

use super::behind_a_proxy;
use pilotlight_tests::assert_contains;
use pilotlight_tests::project::Project;
use pilotlight_tests::server::{JOIN, Server, eventually, report, submission, with_tokens};
use serde_json::{Value, json};
use std::process::Child;
use std::time::Duration;

on_both_databases!(
    a_twins_success_hides_no_failure,
    a_twin_that_takes_another_name_ends_the_conflict,
    a_replaced_installation_that_fails_is_a_twin,
    a_restored_snapshot_is_heard,
    a_clone_with_the_same_key_hides_no_failure,
    only_the_deployed_revision_counts,
    a_domain_has_to_be_known,
    half_an_inventory_drops_no_machine,
    behind_one_address_each_boot_has_to_report,
    a_machine_alone_at_its_address_may_boot_twice,
    a_mistyped_profile_degrades_its_node,
    a_wrong_profile_is_traced_behind_one_address,
    a_node_answers_for_a_fetch_from_its_other_address,
    a_pattern_loses_no_node,
    a_broken_inventory_holds_the_gate,
    an_outage_of_the_server_makes_no_node_silent,
    globs_fail_fast_and_accept
);

const NAT: &str = "192.0.2.1";

struct Site {
    project: Project,
    server: Server,
}

impl Site {
    fn new(database: &str, project: Project, arguments: &[&str]) -> Self {
        let arguments = [&["--database", database], arguments].concat();
        Self { server: behind_a_proxy(&project, &arguments), project }
    }

    /// The exit code and what was printed.
    fn gate(&self, arguments: &[&str]) -> (i32, String) {
        let run = self.server.status(&self.project, arguments);
        (run.code.unwrap(), run.all())
    }

    /// A gate that waits, and a way to read what it has printed so far.
    fn start_gate(&self, arguments: &[&str]) -> (Child, impl Fn() -> String) {
        let mut command = self.project.command();
        command
            .args(["status", "--wait", "--timeout", "3m", "--url", &self.server.url])
            .args(arguments);
        let log = std::fs::File::create(self.project.path("log")).unwrap();
        let child = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        (child, || std::fs::read_to_string(self.project.path("log")).unwrap())
    }

    #[track_caller]
    fn passes(&self, arguments: &[&str]) {
        let (code, said) = self.gate(arguments);
        assert_eq!(code, 0, "{said}");
    }

    #[track_caller]
    fn stops(&self, arguments: &[&str], reason: &str) {
        let (code, said) = self.gate(arguments);
        assert_eq!(code, 1, "{said}");
        assert_contains(&said, reason);
    }

    /// As the first release's agent, which names no boot.
    fn send(&self, key: &str, sequence: u32, report: &Value) -> u16 {
        self.server.try_submit(report, sequence, key, JOIN).unwrap()
    }

    fn standings(&self, name: &str) -> Vec<String> {
        let details = self.server.json(&format!("/api/v1/nodes/{name}/details"));
        let standing = |installation: &Value| match &installation["standing"] {
            Value::Object(ended) => ended.keys().next().unwrap().clone(),
            live => live.as_str().unwrap().to_owned(),
        };
        details["installations"].as_array().unwrap().iter().map(standing).collect()
    }
}

fn of_revision(name: &str, verdict: &str, revision: &str) -> Value {
    let mut report = report(name, verdict);
    report["revision"] = revision.into();
    report
}

fn a_twins_success_hides_no_failure(database: &str) {
    let site = Site::new(database, with_tokens(), &[]);
    let sent = [("first", 1, "running"), ("second", 1, "failed"), ("first", 2, "succeeded")]
        .map(|(key, sequence, verdict)| site.send(key, sequence, &report("a", verdict)));
    assert_eq!(sent, [204, 409, 204]);
    site.stops(&["--expect", "a"], "Failed to connect to 10.0.1.2");
    assert_eq!(site.server.verdicts(), ["a=failed"]);
    assert_eq!(site.standings("a"), ["twin", "current"]);

    // Nor do two successes pass, since nobody knows which machine is meant.
    site.send("second", 2, &report("a", "succeeded"));
    site.stops(&["--expect", "a"], "two machines report under this name");
}

fn a_twin_that_takes_another_name_ends_the_conflict(database: &str) {
    let site = Site::new(database, with_tokens(), &[]);
    site.send("first", 1, &report("debian", "running"));
    site.send("second", 1, &report("debian", "succeeded"));
    assert_eq!(site.send("first", 2, &report("a", "succeeded")), 204);
    assert_eq!(site.server.verdicts(), ["a=succeeded", "debian=succeeded"]);
    site.passes(&["--wait"]);
}

fn a_replaced_installation_that_fails_is_a_twin(database: &str) {
    // With no tokens, on loopback, a new key replaces the old one.
    let project = Project::new(&[]);
    let site = Site { server: Server::start(&project, &["--database", database]), project };
    site.send("first", 1, &report("a", "running"));
    site.send("second", 1, &report("a", "succeeded"));
    site.passes(&["--expect", "a"]);
    assert_eq!(site.standings("a"), ["current", "replaced"]);
    site.send("first", 2, &report("a", "failed"));
    site.send("second", 2, &report("a", "succeeded"));
    site.stops(&["--expect", "a"], "exited with status 7");
}

fn a_restored_snapshot_is_heard(database: &str) {
    let site = Site::new(database, with_tokens(), &[]);
    site.send("a", 7, &report("a", "succeeded"));
    assert_eq!(site.send("a", 2, &report("a", "failed")), 204);
    assert_eq!(site.standings("a"), ["current", "rolled_back"]);
    site.send("a", 7, &report("a", "succeeded"));
    site.stops(&["--expect", "a"], "exited with status 7");

    // A repeat of a failure that has been repaired since is no snapshot.
    for (sequence, verdict) in [(1, "failed"), (2, "succeeded"), (1, "failed")] {
        site.send("b", sequence, &report("b", verdict));
    }
    site.passes(&["--expect", "b"]);

    // Today's agent names its boot, so a snapshot is known before it has any verdict.
    let send = |verdict: &str, sequence: u32, boot: &str| {
        site.server.post_from(NAT, "c", &submission(&report("c", verdict), sequence, boot))
    };
    assert_eq!([send("succeeded", 7, "one"), send("running", 6, "one")], [204; 2]);
    site.passes(&["--expect", "c"]);
    send("running", 2, "two");
    site.stops(&["--expect", "c"], "1 running");
    send("succeeded", 3, "two");
    site.passes(&["--expect", "c"]);
}

fn a_clone_with_the_same_key_hides_no_failure(database: &str) {
    let site = Site::new(database, with_tokens(), &[]);
    let send = |name: &str, verdict: &str, sequence: u32, boot: &str| {
        site.server.post_from(NAT, name, &submission(&report(name, verdict), sequence, boot))
    };
    send("a", "running", 3, "original");
    send("a", "failed", 2, "clone");
    send("a", "succeeded", 4, "original");
    send("b", "failed", 3, "original");
    send("b", "succeeded", 2, "clone");
    // These two count up side by side.
    for (verdict, sequence, boot) in [
        ("running", 5, "original"),
        ("running", 6, "clone"),
        ("failed", 7, "original"),
        ("succeeded", 8, "clone"),
    ] {
        send("c", verdict, sequence, boot);
    }
    send("d", "failed", 4, "original");
    site.server.post_from(NAT, "d", &submission(&report("e", "succeeded"), 5, "clone"));
    assert_eq!(
        site.server.verdicts(),
        ["a=failed", "b=failed", "c=failed", "d=failed", "e=succeeded"]
    );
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

fn behind_one_address_each_boot_has_to_report(database: &str) {
    let site = Site::new(database, with_tokens(), &[]);
    let finish = |name: &str, sequence: u32, boot: &str| {
        site.server.post_from(NAT, name, &submission(&report(name, "succeeded"), sequence, boot))
    };
    site.server.boot_from(NAT, "scout");
    finish("neighbour", 1, "one");
    site.server.boot_from(NAT, "scout");
    assert_eq!(site.server.verdicts(), ["192.0.2.1=running", "neighbour=succeeded"]);
    // So far that could as well be the neighbour's own reinstall.
    site.stops(&["--expect", "neighbour"], "a machine at its address has booted since");

    site.server.boot_from(NAT, "scout");
    finish("third", 1, "one");
    finish("third", 2, "one");
    site.server.boot_from(NAT, "scout");
    finish("neighbour", 2, "two");
    assert_eq!(
        site.server.verdicts(),
        ["192.0.2.1=running", "neighbour=succeeded", "third=succeeded"]
    );
    site.stops(&["--wait", "--timeout", "1"], "fetched its seed, and has not reported");
    site.passes(&["--expect", "neighbour,third"]);
    assert_eq!(site.server.forget(NAT), 204);

    // A machine that reboots before its first report answers for both boots.
    site.server.boot_from(NAT, "scout");
    site.server.boot_from(NAT, "scout");
    let mut late = submission(&report("fourth", "succeeded"), 1, "two");
    late["boot"]["cloud_init_starts"] = json!(2);
    site.server.post_from(NAT, "fourth", &late);
    site.passes(&["--wait"]);
}

fn a_machine_alone_at_its_address_may_boot_twice(database: &str) {
    let site = Site::new(database, with_tokens(), &[]);
    for sequence in [1, 2] {
        site.server.boot_from("127.0.0.1", "scout");
        site.server.boot_from("127.0.0.1", "scout");
        site.send("a", sequence, &report("a", "succeeded"));
        site.passes(&["--wait"]);
    }
}

fn a_mistyped_profile_degrades_its_node(database: &str) {
    let project = with_a_profile();
    project.write("inventory", "machines: [{addresses: [192.0.2.2], hostname: listed}]");
    let site = Site::new(database, project, &["--inventory", "inventory"]);
    let boot = |name: &str, address: &str, profiles: &[&str]| {
        for profile in profiles {
            site.server.boot_from(address, profile);
        }
        for sequence in [1, 2] {
            let sent = submission(&report(name, "succeeded"), sequence, "one");
            site.server.post_from(address, name, &sent);
        }
    };
    boot("listed", "192.0.2.2", &["scuot"]);
    boot("unlisted", "192.0.2.3", &["scuot"]);
    boot("mended", "192.0.2.4", &["scuot", "scout"]);
    assert_eq!(
        site.server.verdicts(),
        ["listed=degraded", "mended=succeeded", "unlisted=degraded"]
    );
    site.stops(&["--expect", "listed"], "the profile `scuot`");
    assert_contains(&site.server.json("/api/v1/nodes/unlisted")["warnings"].to_string(), "`scuot`");
}

fn with_a_profile() -> Project {
    let project = with_tokens();
    project.write("config/blobs/internal/cloud-init.d/scout/10-a", "#cloud-config\n{}\n");
    project
}

fn a_wrong_profile_is_traced_behind_one_address(database: &str) {
    let site = Site::new(database, with_a_profile(), &[]);
    let finish = |name: &str, address: &str, profile: Option<&str>| {
        let mut sent = submission(&report(name, "succeeded"), 1, "one");
        sent["boot"]["profile"] = profile.into();
        site.server.post_from(address, name, &sent);
    };
    for address in [NAT, "192.0.2.2"] {
        site.server.boot_from(address, "scuot");
        site.server.boot_from(address, "scout");
    }
    // Older agents do not say which of them it was, but both together do not pass.
    finish("old-1", "192.0.2.2", None);
    finish("old-2", "192.0.2.2", None);
    site.stops(&["--expect", "old-*"], "unless that was a neighbour");

    finish("moved", "192.0.2.99", Some("scuot"));
    site.project.write("config/blobs/internal/cloud-init.d/scuot/too-late", "");
    finish("right", NAT, Some("scout"));
    finish("elsewhere", NAT, Some(""));
    finish("wrong", NAT, Some("scuot"));
    site.passes(&["--expect", "right,elsewhere"]);
    site.stops(&["--expect", "moved,wrong"], "2 degraded");
}

fn a_node_answers_for_a_fetch_from_its_other_address(database: &str) {
    let site = Site::new(database, with_tokens(), &[]);
    site.server.boot_from("192.0.2.10", "scout");
    site.server.post_from("2001:db8::10", "a", &submission(&report("a", "succeeded"), 1, "one"));
    assert_eq!(site.server.verdicts(), ["a=succeeded"]);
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
