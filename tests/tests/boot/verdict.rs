//! The verdict is about the node: each fault is named, and a healthy node is left in peace.

use super::{REPORT, guest_for, guest_with};
use pilotlight_tests::project::{Project, ssh_key};
use pilotlight_tests::{assert_contains, assert_lacks};
use serde_json::Value;

fn entries(report: &Value, step: usize) -> Vec<String> {
    let entries = report["steps"][step]["entries"].as_array().unwrap();
    let line = |entry: &Value| format!("{} {}", entry["source"], entry["outcome"]).replace('"', "");
    entries.iter().map(line).collect()
}

const FAULTS: &str = r#"bootcmd: [cat /no/early, echo next]
write_files:
- {path: /etc/systemd/system/app.service, content: "[Service]\nExecStart=/no/app\nRestart=always"}
- {path: /etc/sudoers.d/ops, content: "ops ALL=(ALL) NOPASSWD ALL\n"}
- {path: /etc/ssh/sshd_config.d/a.conf, content: "PermitRootLogin never\n"}
runcmd:
- systemctl start app
- curl -sf file:///no/script | sh -
- '[ -f /no/file ] && echo yes'
- '[ -d / ] && cat /no/join && echo ok'
- |
  echo first
  cp /no/source /opt/copy
  echo last
- [sh, -c, 'curl -s file:///dev/null | sh']
- set -x; true --token s3cr3t-value; echo s3cr3t-value https://a:p4ssw0rd@b.test; set +x
- exit 0
- echo never
pilotlight:
  checks: [{port: 9, within: 1s}, {run: test -d /}]
"#;

#[test]
fn each_fault_is_named_with_its_line_under_cloud_init_and_ignition() {
    for target in ["cloud-config", "ignition"] {
        let seen = guest_with(FAULTS, &["--target", target])
            .boot(&[REPORT, ("logs", "pilotlight-agent logs")]);
        let report = seen.json("report");
        assert_eq!(report["verdict"], "failed");
        assert_eq!(entries(&report, 0), ["node.yaml:2 failed", "node.yaml:2 succeeded"]);
        assert_contains(&report["steps"][0]["entries"][0]["log_tail"].to_string(), "/no/early");
        let outcomes = "8 succeeded,9 failed,10 succeeded,11 failed,13 succeeded,16 failed,17 succeeded,18 succeeded,19 skipped";
        assert_eq!(entries(&report, 1).join(",").replace("node.yaml:", ""), outcomes);
        assert_eq!(
            report["errors"],
            serde_json::json!([
                "port 9 (node.yaml:21): nothing listens there, after 1s",
                "unit app.service (node.yaml:4): restarts in a loop",
                "sshd (node.yaml:6): its configuration is invalid",
                "sudoers (node.yaml:5): its configuration is invalid",
            ])
        );
        assert_contains(&report["checks"].to_string(), "unsupported option");
        assert_contains(&report["warnings"][0].to_string(), "node.yaml:14 exited with status 1");
        assert_contains(&report["warnings"][1].to_string(), "from node.yaml:19 on never ran");
        assert_contains(&seen["logs"], "cannot stat '/no/source'");
        for secret in ["s3cr3t", "p4ssw0rd"] {
            assert_lacks(&format!("{}{}", seen["report"], seen["logs"]), secret);
        }
    }
}

const HEALTHY: &str = r##"users: [default, {name: ann, sudo: 'ALL=(ALL) ALL', ssh_authorized_keys: [&key ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA]}]
ssh_authorized_keys: [*key]
mounts: [[tmpfs, /mnt/a, tmpfs, size=1m, '0', '0']]
bootcmd: ['test -f /no && echo no', mkdir -p /opt/seen]
write_files:
- {path: /opt/once.sh, permissions: '0755', content: "#!/bin/sh\nrm -- \"$0\"\n"}
- {path: /etc/systemd/system/web.service, content: "[Service]\nExecStart=python3 -m http.server 8000\n[Install]\nWantedBy=multi-user.target"}
- {path: /etc/systemd/system/job.service, content: "[Service]\nType=oneshot\nExecStart=sleep 1"}
- {path: /etc/systemd/system/job.timer, content: "[Timer]\nOnActiveSec=0"}
- {path: /etc/systemd/system/poll.service, content: "[Service]\nExecStart=true\nRestart=always\nRestartSec=60"}
- {path: /etc/systemd/system/echo.socket, content: "[Socket]\nListenStream=7\nAccept=yes"}
- {path: /etc/systemd/system/echo@.service, content: "[Service]\nExecStart=cat\nStandardInput=socket"}
- {path: /etc/systemd/system/flaky.service, content: "[Service]\nExecStart=false"}
runcmd:
- /opt/once.sh
- systemctl enable --now web && systemctl start job.timer poll echo.socket flaky
- for i in 1 2 3; do test $i = 2 && cat /etc/passwd >/dev/null && break; false; done
- for f in /no/a /no/b; do [ -f $f ] && echo $f; done
- ls /etc | while read -r f; do [ "$f" = no ] && echo; done
- |
  note() { [ -n "$1" ] && echo "é $1" >>/opt/seen/notes; }
  cat >/opt/seen/text <<'END' # a comment
  a; b && c
  END
  false
  echo $? >/opt/seen/status
  command -v no && no
  note one; note ''
- if [ -d / ]; then
- echo inside >>/opt/seen/notes
- fi
- echo 'echo got >>/opt/seen/notes' >/opt/get; curl -s file:///opt/get | sh
- curl -sf file:///no | sh || true
- touch /etc/cloud/cloud-init.disabled; cloud-init clean
pilotlight:
  ignore: [flaky]
  checks: [{unit: web}, {port: 8000}, {http: 'http://127.0.0.1:8000/'}, {file: /opt/seen/text, contains: a; b}]
"##;

#[test]
fn a_healthy_node_stays_succeeded_and_its_commands_do_what_they_did() {
    let guest = guest_with(HEALTHY, &[]);
    for _ in 0..2 {
        let wait = "while [ ! -e /run/pilotlight/judging.lock ]; do sleep 0.1; done; pilotlight-agent wait";
        assert_eq!(guest.boot(&[("wait", wait), REPORT]).json("report")["verdict"], "succeeded");
    }
    let seen = ["text", "status", "notes"].map(|name| guest.text(&format!("/opt/seen/{name}")));
    assert_eq!(seen, ["a; b && c\n", "1\n", "é one\ninside\ngot\n"]);
}

#[test]
fn an_upgrades_reboot_is_no_fault_and_hides_none() {
    let config = "package_reboot_if_required: true
bootcmd: [cloud-init-per once flag touch /run/reboot-required]\n";
    for (package, verdict) in [("curl", "succeeded"), ("no-such-package", "failed")] {
        let guest = guest_with(&format!("{config}packages: [{package}]"), &[]);
        guest.boot(&[("wait", "sleep 60")]);
        let report = guest.boot(&[REPORT]).json("report");
        assert_eq!(report["verdict"], verdict);
        assert_eq!(report["errors"].to_string().contains("is not installed"), verdict == "failed");
    }
}

#[test]
fn a_hung_entry_is_named_and_ended_and_a_repaired_node_says_so() {
    let config = "bootcmd: ['test -e /opt/mended || sleep 100']
runcmd: [echo before, 'test -e /opt/mended || sleep 100']
pilotlight: {timeouts: {bootcmd: 1s, runcmd: 4s}, checks: [{file: /opt/mended, within: 1s}]}";
    let seen = guest_with(config, &[]).boot(&[
        ("hung", "until pilotlight-agent status | grep -A1 'runcmd: has been running'; do sleep 0.2; done"),
        ("wait", "pilotlight-agent wait"),
        ("before", REPORT.1),
        ("retry", "touch /opt/mended; pilotlight-agent retry >/dev/null 2>&1; echo $?"),
        REPORT,
    ]);
    assert_contains(&seen["hung"], "from node.yaml:3");
    assert_eq!(entries(&seen.json("before"), 0), ["node.yaml:2 timed_out"]);
    assert_eq!(
        entries(&seen.json("before"), 1),
        ["node.yaml:3 succeeded", "node.yaml:3 timed_out"]
    );
    let report = seen.json("report");
    assert_eq!((seen["retry"].as_str(), &report["verdict"]), ("0", &"succeeded".into()));
    assert_eq!(report["repaired"].as_array().unwrap().len(), 3);
}

#[test]
fn a_line_that_failed_and_an_early_exit_are_degraded_and_fail_only_a_strict_trial() {
    let project = Project::new(&[]);
    project.write(
        "node.yaml",
        "#cloud-config\nruncmd:\n- |\n  cat /no/file\n  exit 0\n- echo never\n",
    );
    let lenient = project.run(&["try", "node.yaml", "--json"]);
    let report: Value = serde_json::from_str(lenient.text()).unwrap();
    assert_eq!(report["verdict"], "degraded");
    assert_contains(&report["warnings"][0].to_string(), "node.yaml:4 exited with status 1");
    assert_contains(&report["warnings"][1].to_string(), "from node.yaml:6 on never ran");
    assert_contains(report["facts"]["os"].as_str().unwrap(), "Debian");
    assert_eq!(project.run(&["try", "node.yaml", "--strict"]).code, Some(1));
}

#[test]
fn a_unit_of_flatcars_own_key_fails_the_node_with_its_journal() {
    let config = "coreos: {units: [{name: app.service, command: start, content: \"[Service]\\nExecStart=/opt/absent\"}]}";
    let report = guest_with(config, &["--target", "ignition"]).boot(&[REPORT]).json("report");
    let checks = report["checks"].as_array().unwrap();
    let unit = checks.iter().find(|check| check["name"] == "unit app.service").unwrap();
    assert_eq!((&report["verdict"], &unit["source"]), (&"failed".into(), &"node.yaml:2".into()));
    assert_contains(unit["log_tail"].as_str().unwrap(), "/opt/absent");
}

#[test]
fn what_is_gone_before_the_steps_is_named_and_other_units_are_only_listed() {
    let config = format!(
        "users: [{{name: ann, ssh_authorized_keys: [{}]}}]
mounts: [[/no/source, /srv/data, none, 'bind,nofail', '0', '0']]
write_files: [{{path: /etc/app.conf, content: a}}]",
        ssh_key(1)
    );
    let guest = guest_with(&config, &[]);
    let sabotage = "#!/bin/sh\nrm /etc/app.conf /home/ann/.ssh/authorized_keys; systemd-run -u bystander false";
    guest.put("/var/lib/cloud/scripts/per-boot/sabotage", sabotage, 0o755);
    let report = guest.boot(&[REPORT]).json("report");
    for error in [
        "file /etc/app.conf (node.yaml:4): was not written",
        "user ann (node.yaml:2): ",
        "mount /srv/data (node.yaml:3): nothing is mounted there",
    ] {
        assert_contains(&report["errors"].to_string(), error);
    }
    assert_lacks(&report["errors"].to_string(), "bystander");
    assert_contains(&report["other_failed_units"].to_string(), "bystander.service");
}

#[test]
fn without_the_agent_declared_checks_and_timeouts_run_as_shell() {
    let config = |port: u16| {
        format!(
            "package_update: false\npackage_upgrade: false
runcmd: [systemd-run -u web python3 -m http.server 8000, 'sleep $(cat /opt/seconds)']
pilotlight:
  timeouts: {{runcmd: 2s}}
  checks: [{{unit: web}}, {{port: {port}, within: 3s}}, {{http: 'http://127.0.0.1:8000/'}}, {{file: /etc/passwd, contains: root}}, {{run: 'true'}}]"
        )
    };
    let boot = |port: u16, seconds: &str| {
        let guest = guest_for(&Project::new(&[("cloud-config.yaml", &config(port))]), &[]);
        guest.put("/opt/seconds", seconds, 0o644).boot(&[("left", "pgrep -cx sleep")])
    };
    boot(8000, "0").assert_cloud_init_is_clean();

    let closed = boot(9, "0");
    closed.assert_cloud_init_failed();
    assert_contains(&closed["cloud-init-output"], "the check port 9 (cloud-config.yaml:6) failed");

    let hung = boot(8000, "100");
    hung.assert_cloud_init_failed();
    assert_contains(&hung["cloud-init-output"], "runcmd timed out after 2s");
    assert_eq!(hung["left"], "0");
}

#[test]
fn secrets_stay_out_of_the_report_and_the_kept_logs() {
    let config =
        "bootcmd: ['set -x; true --token b00t-s3cr3t; set +x', 'echo db://ann:b00t-p4ss@db.test']
write_files: [{path: /etc/a, source: {uri: 'http://ann:url-p4ss@127.0.0.1:9/a'}}]
runcmd: [\"MYSQL_PWD='run s3cr3t'; bash -xc \\\": '$MYSQL_PWD'\\\"; false\"]";
    let seen = guest_with(config, &[]).boot(&[REPORT, ("logs", "pilotlight-agent logs")]);
    assert_contains(&seen["report"], "http://ann:[redacted]@127.0.0.1");
    assert_contains(&seen["logs"], "--token [redacted]");
    for secret in ["s3cr3t", "p4ss"] {
        assert_lacks(&format!("{}{}", seen["report"], seen["logs"]), secret);
    }
    assert_lacks(&seen["cloud-init-output"], "run s3cr3t");
}

#[test]
fn a_download_fails_in_any_shell_that_an_entry_starts() {
    let config = r#"write_files: [{path: /opt/get, content: 'id -un >>/tmp/ran'}]
runcmd:
- su - root -c 'curl -sf file:///no | bash'
- [sudo, -u, nobody, sh, -c, 'curl -sf file:///no | sh']
- runuser -l root -c "cd / && curl -sf file:///no | sh"
- |
  su root <<END
  curl -sf file:///no | sh
  END
- |
  bash <<'END'
  curl -sf file:///no | sh
  END
- sh -c '[ -d / ] && cat /no/file'
- sudo -u nobody sh -c "curl -sf file:///opt/get | sh"
"#;
    let guest = guest_with(config, &[]);
    let outcomes =
        entries(&guest.boot(&[REPORT]).json("report"), 0).join(",").replace("node.yaml:", "");
    assert_eq!(outcomes, "4 failed,5 failed,6 failed,8 failed,12 failed,15 failed,16 succeeded");

    let alone = guest_with("runcmd: [su root -c 'curl -sf file:///no | sh']", &[]).boot(&[REPORT]);
    assert_eq!(super::outcomes(&alone.json("report")), ["runcmd failed"]);
}

#[test]
fn a_unit_that_never_really_runs_fails_the_node() {
    let config = r#"write_files:
- {path: /etc/systemd/system/forks.service, content: "[Service]\nExecStart=sh -c 'sleep 600 &'\nRestart=always\nRestartSec=1"}
- {path: /etc/systemd/system/needs.service, content: "[Unit]\nRequires=absent.service\n[Service]\nExecStart=sleep 600\n[Install]\nWantedBy=multi-user.target"}
- {path: /etc/systemd/system/asserts.service, content: "[Unit]\nAssertPathExists=/no\n[Service]\nExecStart=sleep 600"}
runcmd:
- systemctl enable needs; systemctl start --no-block forks asserts
- printf '[Service]\nExecStart=false\n' >/run/systemd/system/made.service
- for name in made; do systemctl start $name; done
"#;
    let errors = guest_with(config, &[]).boot(&[REPORT]).json("report")["errors"].to_string();
    for error in [
        "unit forks.service (node.yaml:3): restarts in a loop",
        "unit needs.service (node.yaml:4): can never start, since it requires absent.service",
        "unit asserts.service (node.yaml:5): was not started, since an assertion",
        "unit made.service (node.yaml:9): has failed",
    ] {
        assert_contains(&errors, error);
    }
}

#[test]
fn under_set_e_the_entry_that_stops_the_list_is_named() {
    let config = "runcmd:\n- set -e\n- '[ -f /no ] && echo'\n- cat /no/file\n- touch /opt/done";
    let report = guest_with(config, &[]).boot(&[REPORT]).json("report");
    let outcomes = entries(&report, 0).join(",").replace("node.yaml:", "");
    assert_eq!(outcomes, "3 succeeded,4 succeeded,5 failed,6 skipped");
}

#[test]
fn a_url_that_does_not_answer_is_not_taken_for_the_control_plane() {
    let guest =
        guest_with("pilotlight: {checks: [{http: 'http://127.0.0.1:1/', within: 1s}]}", &[]);
    let report = guest.boot(&[REPORT]).json("report");
    assert_contains(
        report["errors"][0].as_str().unwrap(),
        "does not answer: io: Connection refused",
    );
}
