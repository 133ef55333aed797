//! Agents are baked into images, so the first release's own programs meet today's.

use super::{BAKED, REPORT, guest_with, outcomes, serve, with_first_agent};
use pilotlight_tests::assert_contains;
use pilotlight_tests::guest::Guest;
use pilotlight_tests::programs::first_release;
use pilotlight_tests::project::Project;
use pilotlight_tests::server::{Server, eventually, storm};

const TO_SERVER: &[&str] = &["--report-url", "http://127.0.0.1:8080"];
const ON_SERVER: (&str, &str) = ("stored", "curl -s http://127.0.0.1:8080/api/v1/nodes/node-1");
/// It has all that today's compiler adds unasked: implied checks, and watched entries.
const CONFIG: &str = r#"bootcmd: ['[ -d / ] && echo early >/opt/early']
write_files: [{path: /etc/systemd/system/app.service, content: "[Service]\nExecStart=sleep 600"}]
runcmd:
- systemctl start app
- '[ -f /no/file ] && echo no'
- |
  echo 'echo late >>/opt/late' >/opt/get
  curl -s file:///opt/get | sh
"#;

#[test]
fn the_first_agent_runs_new_output_and_reports_to_the_new_server() {
    for target in ["cloud-config", "ignition"] {
        let project = Project::new(&[]);
        let arguments = [TO_SERVER, &["--target", target]].concat();
        let mut guest =
            with_first_agent(guest_with(&format!("{CONFIG}hostname: node-1"), &arguments));
        guest.beside = serve(&project, "");
        let seen = guest.boot(&[("new", "pilotlight-agent logs 2>&1")]);
        assert_contains(&seen["new"], "unrecognized subcommand");
        assert_eq!([guest.text("/opt/early"), guest.text("/opt/late")], ["early\n", "late\n"]);
        let shown = Server::start(&project, &[]).status(&project, &["node-1"]);
        assert!(shown.text().starts_with("node-1: succeeded"), "{}", shown.text());
    }
}

#[test]
fn the_first_agent_still_fails_on_a_failed_entry_and_todays_takes_over_from_it() {
    let config = format!("{CONFIG}- test -e /opt/mended\n- echo last");
    let guest = with_first_agent(guest_with(&config, &[]));
    assert_eq!(outcomes(&guest.boot(&[REPORT]).json("report")), ["runcmd failed"]);

    let retry = "wc -l </opt/late; touch /opt/mended; pilotlight-agent retry >/dev/null 2>&1";
    let seen = guest.bake_agent("/usr/bin").boot(&[("kept", REPORT.1), ("retry", retry), REPORT]);
    assert_eq!((&seen.json("kept")["verdict"], seen["retry"].as_str()), (&"failed".into(), "1"));
    assert_eq!(seen.json("report")["verdict"], "succeeded");
}

#[test]
fn the_first_agent_fails_on_a_declared_check_and_says_why() {
    let project = Project::new(&[]);
    let config = format!("{CONFIG}pilotlight: {{checks: [{{unit: app}}]}}");
    let mut guest = with_first_agent(guest_with(&config, TO_SERVER));
    guest.beside = serve(&project, "");
    let stored = guest.boot(&[ON_SERVER]).json("stored");
    assert_eq!(stored["verdict"], "failed");
    assert_contains(&stored["errors"].to_string(), "upgrade it");
    assert!(!guest.changed("/opt/late").exists());
}

#[test]
fn todays_agent_tells_the_first_server_of_a_failed_check_and_of_its_repair() {
    let project = Project::new(&[]);
    let config = format!("{CONFIG}pilotlight: {{checks: [{{file: /opt/mended, within: 1s}}]}}");
    let mut guest = guest_with(&config, TO_SERVER);
    let (directory, program) = (project.path("."), first_release("pilotlight"));
    guest.beside = format!("cd {}; exec {} serve", directory.display(), program.display());
    let mend = "touch /opt/mended; pilotlight-agent check";
    let seen = guest.boot(&[("failed", ON_SERVER.1), ("mend", mend), ON_SERVER]);
    assert_eq!(seen.json("failed")["verdict"], "failed");
    assert_contains(&seen.json("failed")["errors"][0].to_string(), "file /opt/mended (node.yaml:");
    assert_eq!(seen.json("stored")["verdict"], "succeeded");
}

#[test]
fn todays_agent_runs_the_first_releases_output() {
    let project = Project::new(&[]);
    project.write("node.yaml", "#cloud-config\nruncmd: [touch /opt/ran]\n");
    let mut build = std::process::Command::new(first_release("pilotlight"));
    build.arg("build").arg(project.path("node.yaml")).args(BAKED);
    let guest = Guest::container();
    guest.seed(pilotlight_tests::programs::output_of(&mut build).as_bytes()).bake_agent("/usr/bin");
    assert_eq!(guest.boot(&[REPORT]).json("report")["verdict"], "succeeded");
    assert!(guest.changed("/opt/ran").exists());
}

#[test]
fn the_first_status_works_with_the_new_server_and_todays_with_the_first_server() {
    let project = Project::new(&[]);
    let first = || {
        let mut command = std::process::Command::new(first_release("pilotlight"));
        command.current_dir(project.path("."));
        command
    };
    let first_server = Server::start_as(first(), &[]);
    // So many that today's server streams them.
    assert_eq!(storm(&[&first_server], 2100, 50, &|_| ()).len(), 2100);
    let asked: [&[&str]; 6] = [
        &[],
        &["--json"],
        &["node-00007"],
        &["--wait"],
        &["--expect", "node-00001,node-00002"],
        &["--expect", "node-00007,absent", "--json"],
    ];
    let answers = |status: &dyn Fn() -> std::process::Command, server: &Server| {
        asked.map(|arguments| {
            let output =
                status().args(["status", "--url", &server.url]).args(arguments).output().unwrap();
            (output.status.code(), String::from_utf8(output.stdout).unwrap())
        })
    };
    let released = answers(&first, &first_server);
    assert_eq!(released.each_ref().map(|(code, _)| code.unwrap()), [0, 0, 0, 1, 0, 1]);
    assert!(answers(&|| project.command(), &first_server) == released);

    // The new server takes over the first one's database.
    drop(first_server);
    let server = Server::start(&project, &[]);
    eventually(|| (server.request("GET /readyz", &[]).0 == 200).then_some(()));
    assert!(answers(&first, &server) == released);
    assert!(answers(&|| project.command(), &server) == released);
}
