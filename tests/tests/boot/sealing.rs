//! Sealed builds, with the real server in the guest's own network.

use super::{REPORT, guest_with_agent, outcomes, serve, with_first_agent};
use pilotlight_tests::guest::Guest;
use pilotlight_tests::project::Project;
use pilotlight_tests::server::{SEAL_KEY, Server, make_certificates};
use pilotlight_tests::{assert_contains, assert_lacks};
use std::fs;

const SECRET: &str = "it's a Zq7x plum";
const CONFIG: &str = r#"hostname: w1
users: [{name: app}]
pilotlight:
  edition: 2
  vars: {FRUIT: {secret: fruit}}
  checks: [{run: 'echo "$FRUIT"; grep -qF "$FRUIT" /opt/by-command', within: 1s}]
write_files:
- {path: /home/app/.config/fruit, owner: 'app:app', content: '${CLOUD_ENV_FRUIT}'}
- {path: /etc/fruit.env, content: "A=1\n"}
- {path: /etc/fruit.env, append: true, permissions: '0640', content: 'FRUIT="${CLOUD_ENV_FRUIT}"'}
- path: /etc/systemd/system/fruit.service
  content: |
    [Service]
    Type=oneshot
    EnvironmentFile=/etc/fruit.env
    ExecStart=sh -c 'printenv FRUIT >/opt/by-unit'
runcmd: ['echo "$FRUIT" | tee /opt/by-command', systemctl start fruit]
"#;
const MODES: (&str, &str) =
    ("modes", "stat -c '%U %a' /home/app/.config /home/app/.config/fruit /etc/fruit.env");

fn project() -> Project {
    let project =
        Project::new(&[("cloud-config.yaml", CONFIG)]).env("PILOTLIGHT_SEAL_KEY", SEAL_KEY);
    make_certificates(project.encrypt("secrets.yaml", &format!("fruit: {SECRET}"), &[]));
    project
}

/// With a server of its own, on the project's database.
fn guest(project: &Project, target: &str) -> Guest {
    let arguments = "--secrets secrets.yaml --seal --agent baked --report-url https://127.0.0.1:8080 --report-ca ca.pem --target";
    let built = project.build(&[&Vec::from_iter(arguments.split(' '))[..], &[target]].concat());
    let mut guest = guest_with_agent(&built, target == "ignition");
    let serve = serve(project, "--tls-cert server.pem --tls-key server.key 2>>server.log");
    guest.beside = format!("export PILOTLIGHT_SEAL_KEY={SEAL_KEY}; {serve}");
    guest
}

/// A refused agent never ends, so this waits only for its verdict.
const UNTIL_JUDGED: (&str, &str) = (
    "wait",
    "until pilotlight-agent status 2>/dev/null | grep -qE '^w1: (failed|succeeded)'; do sleep 0.2; done; pilotlight-agent wait",
);
const COPIES: (&str, &str) =
    ("copies", "grep -rls Zq7x /etc /home /opt /var/lib /var/log /run/pilotlight /run/cloud-init");

#[test]
fn a_sops_secret_arrives_on_both_engines_and_is_seen_nowhere_else() {
    for target in ["cloud-config", "ignition"] {
        let project = project();
        let guest = guest(&project, target);
        let seen = guest.boot(&[REPORT, MODES, COPIES, ("verify", "pilotlight-agent verify")]);
        assert_eq!(seen.json("report")["verdict"], "succeeded", "{target}");
        assert_eq!(guest.text("/home/app/.config/fruit"), SECRET);
        assert_eq!(
            [guest.text("/opt/by-command"), guest.text("/opt/by-unit")],
            [(); 2].map(|()| format!("{SECRET}\n"))
        );
        assert_eq!(guest.text("/etc/fruit.env"), format!("A=1\nFRUIT=\"{SECRET}\""));
        assert_eq!(seen["modes"], "app 755\napp 600\nroot 640");
        assert_contains(&seen["verify"], "none changed");
        let mut copies = Vec::from_iter(seen["copies"].lines());
        copies.sort_unstable();
        assert_eq!(
            copies.join(" "),
            "/etc/fruit.env /home/app/.config/fruit /opt/by-command /opt/by-unit /var/lib/pilotlight/unsealed.json"
        );
        assert_lacks(&format!("{}{}{}", seen["report"], seen["journal"], seen["console"]), "Zq7x");

        // The next boot has the secret for its check, without asking again.
        let report = guest.boot(&[REPORT]).json("report");
        assert_eq!([&report["verdict"], &report["checks"][0]["outcome"]], ["succeeded"; 2]);
        let read = |file: &str| fs::read(project.path(file));
        let journal = read("pilotlight.db-wal").unwrap_or_default();
        for bytes in [read("server.log").unwrap(), read("pilotlight.db").unwrap(), journal] {
            assert_lacks(&String::from_utf8_lossy(&bytes), "Zq7x");
        }
        assert_eq!(Server::start(&project, &[]).verdicts(), ["w1=succeeded"]);
    }
}

#[test]
fn of_two_guests_that_race_on_two_replicas_one_gets_the_sops_secret() {
    let project = project();
    let guests = [(); 2].map(|()| guest(&project, "cloud-config"));
    let mut seen = std::thread::scope(|scope| {
        let boots = guests
            .each_ref()
            .map(|guest| scope.spawn(|| guest.boot(&[UNTIL_JUDGED, REPORT, COPIES])));
        boots.map(|boot| boot.join().unwrap())
    });
    seen.sort_by_key(|seen| seen["copies"].len());
    let [loser, winner] = &seen;
    assert_contains(&winner["copies"], "/opt/by-command");
    assert_eq!(loser["copies"], "");
    assert_eq!(outcomes(&loser.json("report")), ["unseal failed", "runcmd skipped"]);
    assert_contains(&loser["report"], "another installation has spent this ticket");
    assert_contains(
        Server::start(&project, &[]).status(&project, &["w1"]).text(),
        "a second machine has tried to use",
    );
}

#[test]
fn without_the_server_a_node_fails_and_a_retry_brings_the_sops_secret() {
    let project = project();
    let mut guest = guest(&project, "ignition");
    let server = std::mem::take(&mut guest.beside);
    // The first boot ends while the agent is still asking.
    let asking = ("wait", "until [ -s /var/lib/pilotlight/enrolment.json ]; do sleep 0.2; done");
    guest.boot(&[asking]);
    guest.put("/etc/pilotlight/agent.conf", "PILOTLIGHT_SEAL_TIMEOUT=2", 0o644);
    let seen = guest.boot(&[UNTIL_JUDGED, REPORT, COPIES]);
    assert_eq!(outcomes(&seen.json("report")), ["unseal failed", "runcmd skipped"]);
    assert_contains(&seen["report"], "s: cannot reach the control plane");
    assert_contains(&seen["journal"], "running unseal");
    assert_eq!(seen["copies"], "");

    guest.beside = server;
    let seen = guest.boot(&[("retry", "pilotlight-agent retry"), REPORT]);
    assert_eq!(outcomes(&seen.json("report")), ["unseal succeeded", "runcmd succeeded"]);
    assert_eq!(seen.json("report")["errors"], serde_json::json!([]));
    assert_eq!(guest.text("/opt/by-unit"), format!("{SECRET}\n"));
}

#[test]
fn a_sealed_sops_secret_is_where_and_when_it_would_be_without_sealing() {
    let start = "pilotlight: {edition: 2, vars: {FRUIT: {secret: fruit}}}
write_files: [{path: /etc/fruit, content: '${CLOUD_ENV_FRUIT}'}, {path: /opt/app.sh, content: 'cat /etc/fruit >>/opt/got'}]\n";
    let project = project();
    project.write("config/cloud-config.yaml", start);
    let linked = guest(&project, "cloud-config");
    linked.link("/etc/fruit", "../opt/got").boot(&[]);
    assert_eq!(linked.text("/opt/got"), SECRET);

    let unit = "[Service]\\nType=oneshot\\nExecStart=sh /opt/app.sh\\n[Install]\\nWantedBy=multi-user.target";
    let units =
        format!("coreos: {{units: [{{name: app.service, enable: true, content: \"{unit}\"}}]}}");
    project.write("config/cloud-config.yaml", format!("hostname: w2\n{start}{units}"));
    let flatcar = guest(&project, "ignition");
    flatcar.boot(&[]);
    assert_eq!(flatcar.text("/opt/got"), SECRET);
}

#[test]
fn try_needs_no_set_up_for_a_sops_secret() {
    let project = project().env("PILOTLIGHT_SEAL_KEY", "");
    project.write("assert", "grep -q 'plum' /opt/by-unit; ! grep -rq Zq7x /var/lib/cloud");
    let tried = project.run(&[
        "try",
        "config",
        "--secrets",
        "secrets.yaml",
        "--seal",
        "--assert",
        "assert",
    ]);
    assert_contains(tried.said("running unseal").text(), "w1: succeeded");
}

#[test]
fn mixed_versions_the_first_agent_says_why_it_cannot_open_a_sops_secret() {
    let project = project();
    with_first_agent(guest(&project, "cloud-config")).boot(&[]);
    let shown = Server::start(&project, &[]).status(&project, &["w1"]);
    assert_contains(shown.text(), "w1: failed");
    assert_contains(
        shown.text(),
        "the plan has version 2, and this program knows up to 1; upgrade it",
    );
}
