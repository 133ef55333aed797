//! Crying wolf is as bad as silence. Each config in `tests/guest/healthy` has to end `succeeded`, with
//! no warning, and the `# Proof:` lines at its top have to hold on the booted node.

use pilotlight_tests::project::Project;
use serde_json::Value;
use std::fs;

fn assert_healthy(name: &str) {
    let path = format!("tests/guest/healthy/{}.yaml", name.replace('_', "-"));
    let config = fs::read_to_string(pilotlight_tests::repository(&path)).unwrap();
    let proofs: Vec<&str> =
        config.lines().filter_map(|line| line.strip_prefix("# Proof: ")).collect();
    assert!(!proofs.is_empty());
    let project = Project::new(&[]);
    project.write("node.yaml", &config);
    project.write("proof", format!("set -x\n{} || exit\n", proofs.join(" || exit\n")));

    let mut targets = vec!["cloud-config"];
    if config.contains("# Also on Flatcar.") {
        targets.push("ignition");
    }
    for target in targets {
        let options = ["--strict", "--json", "--assert", "proof", "--timeout", "90s"];
        let run = project.run(&[&["try", "node.yaml", "--target", target], &options[..]].concat());
        assert_eq!(run.code, Some(0), "{target}: {}", run.all());
        run.said("the assertions passed");
        let report: Value = serde_json::from_str(run.text()).unwrap();
        assert_eq!(report["verdict"], "succeeded");
    }
}

macro_rules! healthy {
    ($($name:ident)*) => {
        $(#[test] fn $name() { assert_healthy(stringify!($name)) })*

        #[test]
        fn no_config_is_left_out() {
            let files = fs::read_dir(pilotlight_tests::repository("tests/guest/healthy")).unwrap();
            assert_eq!(files.count(), [$(stringify!($name)),*].len());
        }
    };
}

healthy! {
    background bash_as_sh conditions developer drop_in golden_image guards hardened_ssh
    here_documents installer local_package mounts oneshot power_state power_state_declined power_state_late probes reboot_last
    reboot_scheduled removes_its_script
    removes_its_unit retry_loops shared_shell slow_dependency socket timer unit_reboots
    upgrade_reboots web_server
}
