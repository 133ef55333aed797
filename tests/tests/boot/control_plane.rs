//! Guests and the real server, which runs in the guest's own network.

use super::{BAKED, guest_for, scripts, serve};
use pilotlight_tests::assert_contains;
use pilotlight_tests::guest::Guest;
use pilotlight_tests::project::Project;
use pilotlight_tests::server::{Browser, Server, make_certificates, with_tokens};

const SNIPPET: &str = "#cloud-config\nmerge_how: 'dict(recurse_array,no_replace)+list(append)'\nruncmd: ['echo NAME >>/opt/log']\n";

#[test]
fn a_discovery_image_boots_from_the_datasource_and_registers() {
    let project = Project::new(&[]);
    for name in ["20-second", "10-first"] {
        project.write(
            &format!("config/blobs/internal/cloud-init.d/scout/{name}"),
            SNIPPET.replace("NAME", name),
        );
    }
    project.write(
        "inventory",
        "machines: [{addresses: [127.0.0.1], instance-id: m-01, hostname: web-1}]",
    );
    let mut guest = super::with_agent_unit(Guest::container());
    guest.beside = serve(&project, "--static-dir config --inventory inventory --trust-inventory");
    guest.kernel_arguments = vec![
        "ds=nocloud;s=http://127.0.0.1:8080/api/v0/cloud-init/scout/",
        "pilotlight.report_url=http://127.0.0.1:8080",
    ];
    guest.boot(&[]).assert_cloud_init_is_clean();
    assert_eq!(guest.text("/opt/log"), "10-first\n20-second\n");

    let server = Server::start(&project, &[]);
    assert_contains(
        server.status(&project, &["--wait", "--expect", "web-1", "--timeout", "1"]).text(),
        "web-1  succeeded",
    );
    let page = Browser::open(&format!("{}/#node=web-1", server.url));
    for part in ["1\nsucceeded", "Instance\nm-01", "192.0.2.2/24"] {
        page.wait_for("main", part);
    }
}

#[test]
fn the_agent_names_the_profile_that_it_booted_from() {
    // The datasource is another server, so only the agent can tell this one of the mistake.
    let project = Project::new(&[]);
    project.write("config/blobs/internal/cloud-init.d/scout/10-a", "#cloud-config\n{}\n");
    let mut guest = super::with_agent_unit(Guest::container());
    let datasource = serve(&project, "--no-reports --listen 127.0.0.1:8080");
    guest.beside = format!(
        "({datasource}) & {}",
        serve(&project, "--static-dir config --listen 127.0.0.1:8081")
    );
    guest.kernel_arguments = vec![
        "ds=nocloud;s=http://127.0.0.1:8080/api/v0/cloud-init/scuot/",
        "pilotlight.report_url=http://127.0.0.1:8081",
    ];
    guest.boot(&[]);
    let shown = Server::start(&project, &[]).status(&project, &[]);
    assert_contains(shown.text(), "degraded");
    assert_contains(shown.text(), "the profile `scuot`");
}

#[test]
fn whole_masked_logs_and_the_full_name_reach_the_gate_and_the_page() {
    let config = r#"fqdn: db-2.prod.example
hostname: db-2
write_files:
- path: /etc/systemd/system/app.service
  content: |
    [Service]
    ExecStart=sh -c 'echo unit begins; seq 300; exit 1'
runcmd:
- systemctl start app
- echo step begins with ROOT_PW=hunter2secret; seq 20000; printf '\033[31mstep ends\033[0m\n'; false
pilotlight:
  checks:
  - {run: 'echo check begins with --token hunter2secret; seq 20000; false', within: 1s}
"#;
    for target in ["cloud-config", "ignition"] {
        let project = Project::new(&[]);
        let arguments =
            ["--report-url", "http://127.0.0.1:8080", "--target", target, "--revision", "r7"];
        let mut guest = super::guest_with(config, &arguments);
        guest.beside = serve(&project, "");
        guest.boot(&[]);

        let server = Server::start(&project, &[]);
        let gate = server.status(&project, &["--expect", "db-2.prod.example", "--revision", "r7"]);
        assert_contains(&gate.all(), "\n1 failed\n");
        pilotlight_tests::assert_lacks(&server.get("/api/v1/nodes?q=db-2"), "unit begins");
        let logs = project.run(&["logs", "--url", &server.url, "db-2"]);
        for part in ["step begins", "\n10000\n", "step ends", "check begins", "unit begins"] {
            assert_contains(logs.text(), part);
        }
        pilotlight_tests::assert_lacks(&logs.all(), "hunter2");

        let page = Browser::open(&format!("{}/#filter=db-2.prod", server.url));
        page.click("#nodes a");
        page.click(".whole-log");
        page.wait_for(".log.whole span", "step ends");
        assert_eq!(page.value("$('.log.whole').textContent.includes('step begins')"), true);
    }
}

#[test]
fn a_failing_script_is_reported_step_by_step_over_https() {
    let token = "PILOTLIGHT_JOIN_TOKEN=join-secret";
    let heard = "until curl -s --cacert /var/lib/pilotlight/report-ca.pem https://127.0.0.1:8080/api/v1/nodes | grep -q 'first.,.outcome.:.succeeded'; do sleep 0.2; done";
    let project = scripts(&[
        ("1-first", "true", ""),
        ("2-broken", &format!("{heard}; echo disk on fire; exit 7"), "timeout: 60"),
    ])
    .env("PILOTLIGHT_JOIN_TOKEN", "join-secret");
    make_certificates(&project);
    let mut guest = guest_for(
        &project,
        &[BAKED, &["--report-url", "https://127.0.0.1:8080", "--report-ca", "ca.pem"]].concat(),
    );
    guest.beside = format!(
        "export {token}; {}",
        serve(&project, "--tls-cert server.pem --tls-key server.key")
    );
    let seen = guest.boot(&[]);
    pilotlight_tests::assert_lacks(
        &format!("{}{}", seen["journal"], seen["cloud-init-output"]),
        "join-secret",
    );

    let shown = Server::start(&project, &[]).status(&project, &["node-1"]);
    assert!(shown.text().starts_with("node-1: failed"));
    assert_contains(
        shown.text(),
        "/opt/2-broken: exited with status 7\n  from write_files/opt/2-broken\n  | disk on fire",
    );
}

/// The server runs under its own unit here, which the second boot starts late.
#[test]
fn a_node_that_boots_while_the_server_is_down_is_reported_later() {
    let project = with_tokens();
    let guest = guest_for(
        project.write("config/cloud-config.yaml", "runcmd: [touch /opt/ran]"),
        &[BAKED, &["--report-url", "http://127.0.0.1:8080"]].concat(),
    );
    guest.put(
        "/usr/bin/pilotlight",
        std::fs::read(pilotlight_tests::programs::pilotlight()).unwrap(),
        0o755,
    );
    guest.put(
        "/etc/systemd/system/pilotlight-server.service",
        include_str!("../../../systemd/pilotlight-server.service"),
        0o644,
    );
    guest.put("/etc/pilotlight/server.env", "PILOTLIGHT_JOIN_TOKEN=join-secret\n", 0o600);
    let until_refused = "cloud-init status --wait; until journalctl -b -u pilotlight-agent | grep 'cannot reach'; do sleep 0.2; done";
    assert_contains(&guest.boot(&[("wait", until_refused)])["wait"], "status: done");
    assert!(guest.changed("/opt/ran").exists());

    let gate = "systemctl start pilotlight-server; pilotlight status --wait --expect node-1 --timeout 90 2>/dev/null; echo exit $?";
    let seen = guest.boot(&[
        ("wait", until_refused),
        ("gate", gate),
        ("stop", "systemctl stop pilotlight-server; systemctl show -P Result pilotlight-server"),
    ]);
    assert!(seen["gate"].ends_with("1 succeeded\nexit 0"));
    assert_eq!(seen["stop"], "success");
}
