//! A script and a multipart message boot with the agent, and do what they do under plain cloud-init.

use super::BAKED;
use pilotlight_tests::assert_contains;
use pilotlight_tests::guest::Guest;
use pilotlight_tests::messages::mime;
use pilotlight_tests::project::Project;

const TARGETS: [&str; 2] = ["cloud-config", "ignition"];

#[test]
fn a_plain_script_has_a_verdict_and_its_failure_is_named() {
    let project = Project::new(&[]);
    project.write("proof", "test -e /opt/done");
    for target in TARGETS {
        let trial = |script: &str| {
            project
                .write("start.sh", script)
                .run(&["try", "start.sh", "--target", target, "--assert", "proof"])
        };
        assert_contains(
            trial("#!/bin/bash\r\n[[ -d / ]] && touch /opt/done\r\n").text(),
            ": succeeded",
        );
        let failed = trial("#!/bin/sh\necho no disk; exit 3\n");
        assert_eq!(failed.code, Some(1));
        assert_contains(
            &failed.all(),
            "part-001: exited with status 3\n  from start.sh\n  | no disk",
        );
    }
}

fn script(kind: &str, name: &str, last: &str) -> String {
    format!(
        "Content-Type: text/x-shellscript{kind}\nContent-Disposition: attachment; filename={name}\n\n#!/bin/sh\necho {name} >>/opt/order\n{last}"
    )
}

#[test]
fn a_failure_in_any_of_three_parts_is_named_by_its_line() {
    let message = mime(&[
        "Content-Type: text/cloud-boothook\n\n#!/bin/sh\ncat /no/hook",
        "Content-Type: text/cloud-config\n\nruncmd:\n- 'true'\n- cat /no/entry",
        &script("", "setup.sh", "cat /no/script"),
    ]);
    let project = Project::new(&[]);
    for target in TARGETS {
        let said = project
            .write("node.mime", &message)
            .run(&["try", "node.mime", "--target", target])
            .all();
        for part in [
            "bootcmd: exited with status 1\n  from node.mime:7",
            "from node.mime:14: cat /no/entry",
            "setup.sh: exited with status 1\n  from node.mime:19",
        ] {
            assert_contains(&said, part);
        }
    }
}

#[test]
fn each_kind_of_part_runs_when_cloud_init_would_run_it() {
    let message = mime(&[
        &script("", "z-last.sh", ""),
        "Content-Type: text/cloud-config\n\nbootcmd: [echo bootcmd >>/opt/order]\nruncmd: [echo first entry >>/opt/order]",
        "Content-Type: text/plain\n\n#cloud-boothook\n#!/bin/bash\n[[ $INSTANCE_ID ]] && echo boothook >>/opt/order",
        "Content-Type: text/jinja2\nMerge-Type: list(append)+dict(recurse_list)\n\n## template: jinja\n#cloud-config\nruncmd: ['echo entry {{ 1 + 1 }} >>/opt/order']",
        &script("", "a-first.sh", ""),
        &script("-per-boot", "each-boot.sh", ""),
        &script("-per-instance", "each-instance.sh", ""),
    ]);
    let order_after_two_boots = |guest: &Guest| {
        guest.bake_agent("/usr/bin").boot(&[]);
        guest.boot(&[]);
        guest.text("/opt/order")
    };
    let expected = order_after_two_boots(Guest::container().seed(message.as_bytes()));
    assert_eq!(expected.lines().count(), 11);

    let project = Project::new(&[]);
    project.write("node.mime", &message);
    for agent in [BAKED, &[]] {
        let build = |target: &str| {
            project.run(&[&["build", "node.mime", "--target", target], agent].concat())
        };
        assert_eq!(
            order_after_two_boots(Guest::container().seed(build("cloud-config").bytes())),
            expected
        );
        assert_eq!(order_after_two_boots(&Guest::flatcar(&build("ignition"))), expected);
    }
}
