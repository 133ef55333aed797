//! A node that keeps its instance id, and is given another config.

use super::{BAKED, REPORT, guest_for, scripts, with_first_agent};
use pilotlight_tests::guest::Guest;
use pilotlight_tests::project::Project;
use pilotlight_tests::{assert_contains, assert_lacks};
use serde_json::Value;

const SCRIPT: &str = "config/write_files/opt/setup.sh";
const BROKEN: &str = "package_update: false\npackage_upgrade: false\nbootcmd: [cat /no/file]
timezone: UTC\nwrite_files: [{path: /opt/a, owner: absent, defer: true}]\n";

fn project() -> Project {
    scripts(&[("setup.sh", "#!/bin/sh\necho one >>/root/runs\n", "")])
}

fn clean_and_boot(guest: &Guest, project: &Project) -> Value {
    guest.seed(project.build(BAKED).bytes()).shell("cloud-init clean");
    guest.boot(&[REPORT]).json("report")
}

#[test]
fn a_changed_script_runs_after_cloud_init_clean_and_only_then() {
    let project = project();
    let guest = guest_for(&project, BAKED);
    let first = guest.boot(&[REPORT]).json("report");
    assert_eq!(first["verdict"], "succeeded");

    project.write(SCRIPT, "#!/bin/sh\necho two >>/root/runs\nexit 3\n");
    let restarted = guest.seed(project.build(BAKED).bytes()).boot(&[REPORT]).json("report");
    assert_eq!(restarted["revision"], first["revision"]);

    let cleaned = clean_and_boot(&guest, &project);
    assert_ne!(cleaned["revision"], first["revision"]);
    assert_eq!(cleaned["verdict"], "failed");
    assert_eq!(guest.text("/root/runs"), "one\ntwo\n");
}

#[test]
fn the_failures_of_an_old_config_go_and_those_of_the_new_one_stay() {
    let project = project();
    let settings = std::fs::read_to_string(project.path("config/cloud-config.yaml")).unwrap();
    project.write(SCRIPT, "#!/bin/sh\nexit 3\n").write("config/cloud-config.yaml", BROKEN);
    let guest = guest_for(&project, BAKED);
    assert_eq!(guest.boot(&[REPORT]).json("report")["verdict"], "failed");

    project.write(SCRIPT, "#!/bin/sh\ntrue\n");
    let half_mended = clean_and_boot(&guest, &project);
    assert_eq!(half_mended["steps"][0]["outcome"], "failed", "{half_mended:#}");
    assert_contains(
        &half_mended["errors"].to_string(),
        "cloud-init: the module write-files-deferred failed",
    );
    assert_lacks(&half_mended.to_string(), "in an earlier boot");

    project.write("config/cloud-config.yaml", settings);
    for report in [clean_and_boot(&guest, &project), guest.boot(&[REPORT]).json("report")] {
        assert_eq!(report["verdict"], "succeeded", "{report:#}");
    }
}

#[test]
fn mixed_versions_a_changed_script_runs_though_the_first_agent_stored_no_revision() {
    let project = project();
    let guest = with_first_agent(guest_for(&project, BAKED));
    guest.boot(&[REPORT]);

    guest.bake_agent("/usr/bin");
    project.write(SCRIPT, "#!/bin/sh\necho two >>/root/runs\n");
    assert_eq!(clean_and_boot(&guest, &project)["verdict"], "succeeded");
    assert_eq!(guest.text("/root/runs"), "one\ntwo\n");
}
