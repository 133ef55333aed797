//! What the fleet page shows, in Chromium. `PILOTLIGHT_SCREENSHOTS=DIR` also takes the manual's picture.

use nix::sys::signal::Signal;
use pilotlight_tests::project::Project;
use pilotlight_tests::server::{
    ADMIN, Browser, Server, keys, report, storm, submission, with_tokens,
};
use pilotlight_tests::{assert_contains, assert_lacks, frozen};
use serde_json::{Value, json};

pub fn open(server: &Server, view: &str) -> Browser {
    Browser::open(&format!("{}/#{view}", server.url))
}

/// A node whose `runcmd` has failed, with a long log in colour.
fn failed_worker(name: &str) -> Value {
    let log: String =
        (1..=40).map(|number| format!("[preflight] check {number} \x1b[32mok\x1b[0m\n")).collect();
    let end = "pulling 10%\rpulling 100%\n\x1b[1;31merror:\x1b[0m cannot reach 10.0.1.2:6443: no route to host\n";
    let entry = |line: u32, command: &str, outcome: &str, duration_ms: u32, log: &str| {
        json!({"source": format!("worker.yaml:{line}"), "command": command, "outcome": outcome, "exit_code": 0,
            "duration_ms": duration_ms, "log_tail": log})
    };
    let mut report = report(name, "failed");
    report["steps"][1]["attempts"] = json!(3);
    report["steps"][2]["name"] = json!("runcmd");
    report["steps"][2]["duration_ms"] = json!(4500);
    report["steps"][2]["reason"] = json!("failed at worker.yaml:12, which exited with status 1");
    report["steps"][2]["entries"] = json!([
        entry(11, "systemctl start containerd", "succeeded", 900, ""),
        entry(12, "kubeadm join 10.0.1.2:6443 --token ***", "failed", 3600, &(log.clone() + end)),
    ]);
    report["steps"][2]["entries"][1]["reason"] = json!("exited with status 1");
    report["checks"] = json!([{"name": "unit containerd.service", "outcome": "succeeded", "source": "worker.yaml:4", "log_tail": ""}]);
    report["revision"] = json!("9c41d07");
    let mut sent = submission(&report, 1, "one");
    sent["logs"] = json!([{"name": "runcmd", "text": format!("the very start\n{log}{log}{end}")}]);
    sent
}

/// Made-up nodes, and `node-1`, whose Report a real agent wrote.
pub fn sample_fleet(server: &Server) {
    for (prefix, count, verdict, revision) in [
        ("web", 14, "succeeded", "9c41d07"),
        ("storage", 9, "succeeded", "3f9c2ab"),
        ("db", 1, "timed_out", "9c41d07"),
        ("cache", 3, "running", "9c41d07"),
    ] {
        for index in 1..=count {
            let mut report = report(&format!("{prefix}-{index:02}"), verdict);
            report["revision"] = revision.into();
            if verdict == "timed_out" {
                report["errors"] = json!(["cloud-init has not finished after 30m"]);
            }
            server.submit(&report, 1);
        }
    }
    for index in 1..=4 {
        let name = format!("k8s-worker-prod-{index:02}");
        server.post_from("127.0.0.1", &name, &failed_worker(&name));
    }
    server.submit(&serde_json::from_str(&frozen("v1/report.json")).unwrap(), 1);
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let places =
        parts.iter().map(|part| text.find(part).unwrap_or_else(|| panic!("no {part} in {text}")));
    assert!(places.is_sorted(), "{text}");
}

#[test]
fn chromium_shows_the_fleet_by_cause_and_a_node_by_its_first_failure() {
    let project = Project::new(&[]);
    let server = Server::start(&project, &[]);
    sample_fleet(&server);
    let page = open(&server, "node=k8s-worker-prod-01");
    let fleet = page.wait_for("#fleet", "web-01");
    let causes =
        ["4 failed\nruncmd failed at worker.yaml:12", "and 3 others", "1 failed\n/opt/20-broken"];
    assert_in_order(
        &fleet,
        &[
            &["5\nfailed", "23\nsucceeded"],
            &causes[..],
            &["14 of 22 succeeded", " s ago", "web-01"],
        ]
        .concat(),
    );
    let node = page.wait_for("#node", "FACTS");
    let failure =
        ["runcmd exited with status 1", "from worker.yaml:12: kubeadm join", "no route to host"];
    let rest =
        ["unit containerd.service", "3 attempts", "systemctl start containerd", "192.0.2.10/24"];
    assert_in_order(
        &node,
        &[&["Last heard from", "revision 9c41d07"], &failure[..], &rest].concat(),
    );

    // The log is at its end, in its colours, and with the progress bar's last state only.
    assert_contains(&node, "ok\npulling 100%\nerror: cannot");
    assert_eq!(page.value("$$('.log span').at(-1).style.color"), "rgb(255, 123, 114)");
    let is_at_end =
        "(log) => log.scrollTop > 0 && log.scrollTop + log.clientHeight >= log.scrollHeight - 1";
    assert_eq!(page.value(&format!("$$('.log').every({is_at_end})")), true);
    let pictures = std::env::var("PILOTLIGHT_SCREENSHOTS");
    if let Ok(directory) = &pictures {
        page.screenshot(&format!("{directory}/fleet.png"));
    }
    page.click(".whole-log");
    page.wait_for(".log.whole", "the very start");

    page.click("#fleet .cause");
    page.wait_for("#total", "4 nodes: failed, runcmd failed at");
    page.go(&format!("{}/#node=node-1", server.url));
    page.wait_for("#node", "on fire");
    page.go(&format!("{}/#node=db-01", server.url));
    page.wait_for("#node", "has stopped waiting for cloud-init to finish");
}

#[test]
fn chromium_fits_a_phone() {
    let project = Project::new(&[]);
    let server = Server::start(&project, &[]);
    sample_fleet(&server);
    let page = open(&server, "");
    page.resize(375, 740);
    page.wait_for("#nodes", "k8s-worker-prod-01");
    let fits =
        "$$('html, header, section, .name').every((part) => part.scrollWidth <= part.clientWidth)";
    let look = |name: &str| {
        assert_eq!(page.value(fits), true);
        if let Ok(directory) = std::env::var("PILOTLIGHT_SCREENSHOTS") {
            page.screenshot(&format!("{directory}/{name}.png"));
        }
    };
    look("phone-fleet");
    page.click("#nodes [data-key=web-14]");
    let scrolled = page.value("$('#fleet').scrollTop");
    page.wait_for("#node", "FACTS");
    assert!(
        (0.0..300.0)
            .contains(&page.value("$('#node h2').getBoundingClientRect().top").as_f64().unwrap())
    );
    page.click("#close");
    page.wait_until("$('#node').hidden");
    assert_eq!(page.value("$('#fleet').scrollTop"), scrolled);
    page.click("#nodes [data-key=k8s-worker-prod-01]");
    page.wait_for("#node", "no route to host");
    look("phone-node");
}

#[test]
fn chromium_shows_text_as_text_and_a_failed_check_once() {
    let project = Project::new(&[]);
    let server = Server::start(&project, &[]);
    let mut hostile = report("web-1", "failed");
    for field in ["name", "source", "log_tail"] {
        hostile["steps"][2][field] = format!("<img src={field}>").into();
    }
    hostile["revision"] = json!("\"><img src=revision>");
    hostile["checks"] = json!([{
        "name": "unit app.service", "outcome": "failed", "source": "node.yaml:4",
        "reason": "restarts in a loop", "log_tail": "\x1b]8;;http://a\x07no such\x1b[K program",
    }]);
    hostile["errors"] = json!(["unit app.service (node.yaml:4): restarts in a loop"]);
    hostile["repaired"] = json!(["sshd: its configuration is invalid"]);
    server.submit(&hostile, 1);

    let page = open(&server, "node=web-1");
    let node = page.wait_for("#node", "FACTS");
    assert_in_order(
        &node,
        &["from <img src=source>", "<img src=log_tail>", "\nno such program", "sshd: its"],
    );
    assert_eq!(
        (node.matches("restarts in a loop").count(), page.value("$$('img').length")),
        (1, json!(0))
    );
    assert_eq!(page.value("$$('.bar')[1].style.cssText"), "margin-left: 6.25%; width: 75%;");
}

#[test]
fn chromium_explains_silence_twins_and_a_forgotten_node() {
    let project = Project::new(&[]);
    project.write("inventory", "machines: [{hostname: off}]");
    let server = Server::start(&project, &["--inventory", "inventory", "--silent-after", "1"]);
    let mut clone = report("clone", "succeeded");
    clone["facts"] = report("stuck", "running")["facts"].clone();
    server.submit(&report("stuck", "running"), 1);
    server.try_submit(&report("clone", "failed"), 1, "first install", "").unwrap();
    server.submit(&clone, 1);

    let page = open(&server, "node=off");
    page.wait_for("#node", "has never reported. A report has been due for");
    page.click("#nodes [data-key=stuck]");
    page.wait_for("#node", "and then nothing for over 1 s");
    page.click("#node .problem.degraded a");
    page.wait_for("#node", "It has the same machine id as stuck");
    page.click("#node .installation.failed");
    let earlier = page.wait_for("#node", "Failed to connect");
    assert_contains(&earlier, "This is not the Report behind the node's verdict. Replaced");
    page.back();

    page.wait_for("#node h2", "succeeded");
    page.click("[data-action=forget]");
    page.type_keys(keys::ENTER);
    assert_eq!(server.json("/api/v1/nodes/clone")["verdict"], "succeeded");
    page.click("[data-action=forget]");
    page.wait_for("#confirm", "Forget clone?");
    page.click("#confirm-yes");
    assert_lacks(&page.wait_for("#node", "This node was forgotten"), "never reported");
    assert_eq!(server.verdicts(), ["off=silent", "stuck=silent"]);
}

#[test]
fn chromium_says_when_it_is_stale_and_shows_no_node_under_anothers_name() {
    let project = Project::new(&[]);
    let server = Server::start(&project, &[]);
    sample_fleet(&server);
    let page = open(&server, "node=node-1");
    page.wait_for("#node", "on fire");
    server.signal(Signal::SIGSTOP);
    page.click("#nodes [data-key=web-01]");
    let pane = page.wait_for("#node", "web-01");
    assert!(!pane.contains("failed") && !pane.contains("on fire"), "{pane}");
    page.wait_for("#notice", "Not up to date");
    server.signal(Signal::SIGCONT);
    page.wait_until("$('#notice').hidden");
    page.wait_for("#node h2", "web-01 succeeded");

    drop(server);
    page.click("#nodes [data-key=node-1]");
    page.wait_for("#notice", "the server cannot be reached. This is how things stood at");
    assert_eq!(page.text("#node h2").trim(), "node-1");
}

#[test]
fn chromium_pages_and_searches_a_large_fleet() {
    let project = Project::new(&[]);
    let server = Server::start(&project, &[]);
    assert_eq!(storm(&[&server], 3000, 50, &|_| ()).len(), 3000);
    let page = open(&server, "");
    page.wait_for("#total", "1 to 100 of 3,000 nodes");
    page.click("[data-key=Next]");
    page.wait_for("#total", "101 to 200 of");
    page.go(&format!("{}/#filter=node-0299", server.url));
    page.wait_for("#total", "10 nodes");
    assert_eq!(page.value("$('#filter').value"), "node-0299");
    page.go(&format!("{}/#verdict=failed", server.url));
    page.wait_for("#total", "3 nodes: failed");
    assert_eq!(page.value("$('#filter').value"), "");
    let machine_id = report("node-01007", "failed")["facts"]["machine_id"].take();
    page.type_keys(&format!("/{}", machine_id.as_str().unwrap()));
    page.wait_for("#total", "1 node:");
    assert_contains(&page.text("#nodes"), "node-01007");
    page.go(&format!("{}/#verdict=bogus", server.url));
    page.wait_for("#fleet", "the verdicts are");
    assert_eq!(page.text("#notice"), "");
}

#[test]
fn chromium_signs_in_and_out() {
    let project = with_tokens();
    let server = Server::start(&project, &[]);
    let page = open(&server, "");
    page.wait_for("#login", "The admin token");
    assert_eq!([page.text("#filter"), page.text("main")], ["", ""]);
    let sign_in = |token: &str| page.type_keys(&format!("{token}{}", keys::ENTER));
    sign_in("wrong");
    page.wait_for("#login", "does not accept this token");
    sign_in("tö€ken");
    page.wait_for("#login", "This is no token");
    sign_in(&format!(" “{ADMIN}” "));
    page.wait_for("#command", &format!("--report-url '{}'", server.url));

    server.submit(&report("web-1", "failed"), 1);
    page.wait_for("#nodes", "web-1");
    page.click("#sign-out");
    page.wait_for("#login", "The admin token");
    assert_eq!(
        page.value("[sessionStorage.length, document.body.textContent.includes('web-1')]"),
        json!([0, false])
    );
}
