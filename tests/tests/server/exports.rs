//! `status --history` and `--format`, and `pilotlight logs`.

use super::behind_a_proxy;
use pilotlight_tests::programs::output_of;
use pilotlight_tests::server::{JOIN, Server, report, submission, with_tokens};
use pilotlight_tests::{assert_contains, assert_lacks};
use serde_json::{Value, json};
use std::process::{Command, Stdio};

on_both_databases!(logs_are_whole_and_stay_with_their_installation);

#[test]
fn history_shows_earlier_verdicts() {
    let project = with_tokens();
    let server = Server::start(&project, &[]);
    server.submit(&report("a", "failed"), 1);
    std::thread::sleep(std::time::Duration::from_millis(5));
    server.submit(&report("a", "succeeded"), 2);
    server.submit(&report("b", "degraded"), 1);
    server.forget("a");
    let run = server.status(&project, &["a", "--history"]);
    let rows: Vec<&str> = run.text().lines().map(|line| &line[22..]).collect();
    let failed = "a     failed               /opt/20-join.sh exited with status 7";
    assert_eq!(rows, ["NODE  VERDICT    REVISION  DETAIL", "a     succeeded", failed]);
    let all: Value =
        serde_json::from_slice(server.status(&project, &["--history", "--json"]).bytes()).unwrap();
    assert_eq!(all["history"].as_array().unwrap().len(), 3);
    server.status(&project, &["typo", "--history"]).said("knows no node `typo`");
}

#[test]
fn ansible_reads_the_fleet_and_runs_none_of_its_text() {
    let project = with_tokens();
    let server = behind_a_proxy(&project, &[]);
    let hostile = "{{ lookup('pipe', 'touch ran') }} {% if 1 %}\"\n: é";
    let mut failed = report("db-1", "failed");
    failed["instance_id"] = hostile.into();
    failed["facts"]["links"][0]["addresses"] = json!(["fe80::1/64", "10.0.0.1/24", "192.0.2.7/24"]);
    server.post_from("192.0.2.7", "db-1", &submission(&failed, 1, "one"));
    for name in ["web-1", "-oProxyCommand", "007"] {
        server.submit(&report(name, "succeeded"), 1);
    }
    let run = server.status(&project, &["--format", "ansible"]);
    project.write("hosts.json", run.said("-oProxyCommand is left out").bytes());

    let ansible = |program: &str, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.args(["-i", "hosts.json"]).args(arguments).current_dir(project.path("."));
        command.env("HOME", project.path("home")).env("LC_ALL", "C.UTF-8").stdin(Stdio::null());
        output_of(command.env("ANSIBLE_INVENTORY_UNPARSED_FAILED", "1"))
    };
    let listed: Value = serde_json::from_str(&ansible("ansible-inventory", &["--list"])).unwrap();
    assert_eq!(listed["succeeded"]["hosts"], json!(["007", "web-1"]));
    assert_eq!(listed["_meta"]["hostvars"]["db-1"]["ansible_host"], "192.0.2.7");
    assert_eq!(listed["_meta"]["hostvars"]["web-1"]["ansible_host"], "192.0.2.10");
    // `debug` connects to no host.
    let shown = ansible(
        "ansible",
        &["failed", "-c", "local", "-m", "debug", "-a", "var=pilotlight_instance_id"],
    );
    assert_contains(&shown, "{{ lookup('pipe', 'touch ran') }}");
    assert!(!project.path("ran").exists());
}

#[test]
fn ssh_finds_each_nodes_keys_and_no_node_speaks_for_another() {
    let project = with_tokens();
    let server = behind_a_proxy(&project, &[]);
    let ssh_keygen = |arguments: &[&str]| {
        let output =
            Command::new("ssh-keygen").args(arguments).current_dir(project.path(".")).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    let [honest, forged] = ["honest", "forged"].map(|name| {
        ssh_keygen(&["-t", "ed25519", "-N", "", "-C", "", "-f", name]);
        std::fs::read_to_string(project.path(&format!("{name}.pub"))).unwrap().trim().to_owned()
    });
    let send = |name: &str, key: &str, address: &str, host_keys: Value| {
        let mut report = report(name, "succeeded");
        report["facts"]["ssh_host_keys"] = host_keys;
        report["facts"]["fqdn"] =
            format!("{name}.example{}", if key == "web" { "" } else { ",*" }).into();
        server.post_from(address, key, &submission(&report, 1, "one"));
    };
    send("web", "web", "192.0.2.10", json!([honest]));
    let lines = [
        format!("{forged}\n* {forged}"),
        format!("{forged} x\n@cert-authority * {forged}"),
        "x".to_owned(),
    ];
    send("evil", "evil", "192.0.2.66", json!(lines));
    send("192.0.2.10", "address", "192.0.2.66", json!([forged]));
    send("db", "db", "192.0.2.20", json!([honest]));
    send("db", "twin", "192.0.2.66", json!([forged]));

    let run = server.status(&project, &["--format", "known-hosts"]);
    project.write("known_hosts", run.said("db is left out, since two machines").bytes());
    let find = |host: &str| ssh_keygen(&["-F", host, "-f", "known_hosts"]);
    for host in ["web", "web.example", "192.0.2.10"] {
        assert_contains(&find(host), &honest);
        assert_lacks(&find(host), &forged);
    }
    assert_contains(&find("evil"), &forged);
    assert_eq!([find("db"), find("bank.example")], ["", ""]);
}

fn logs_are_whole_and_stay_with_their_installation(database: &str) {
    let project = with_tokens();
    let server = behind_a_proxy(&project, &["--database", database]);
    let logs =
        |arguments: &[&str]| project.run(&[&["logs", "--url", &server.url], arguments].concat());
    let whole = format!("the start\0\x1b[2J\n{}the end\n", "a line\n".repeat(50_000));
    let mut sent = submission(&report("a", "failed"), 1, "one");
    sent["logs"] = json!([{"name": "/opt/20-join.sh", "text": whole}]);
    server.post_from("192.0.2.1", "a", &sent);
    // A later report without logs keeps them.
    server.submit(&report("a", "failed"), 2);
    let printable = whole.replace('\0', "\\u{0}").replace('\x1b', "\\u{1b}");
    assert_eq!(logs(&["a"]).text(), format!("==> /opt/20-join.sh <==\n{printable}"));
    assert_eq!(logs(&["a", "/opt/20-join.sh"]).text(), printable);
    assert_contains(
        logs(&["a", "/opt/10-setup.sh"]).said("only the end").text(),
        "a line of the log",
    );
    assert_eq!(logs(&["a", "typo"]).said("there are: generate").code, Some(1));
    assert_eq!(logs(&["b"]).said("knows no node").code, Some(1));

    // The same step fails in another boot, whose log does not arrive.
    server.post_from("192.0.2.1", "a", &submission(&report("a", "failed"), 3, "two"));
    assert_lacks(logs(&["a"]).said("only the end").text(), "the start");
    sent["sequence"] = json!(4);
    sent["boot"]["id"] = json!("two");
    sent["logs"][0]["text"] = json!("the start, \x1b[1;31mred\x1b[0m\r\n");
    server.post_from("192.0.2.1", "a", &sent);
    assert_eq!(logs(&["a", "/opt/20-join.sh"]).text(), "the start, red\n");

    server.forget("a");
    server.try_submit(&report("a", "failed"), 1, "reinstalled", JOIN).unwrap();
    assert_lacks(logs(&["a"]).said("only the end").text(), "the start");
}
