//! The shell that we generate passes shellcheck.

use pilotlight_tests::programs::output_of;
use pilotlight_tests::project::Project;
use pilotlight_tests::repository;
use std::process::Command;

pub fn shellcheck(script: &str) {
    let project = Project::new(&[("script", script)]);
    output_of(
        Command::new("shellcheck")
            .arg(if script.starts_with("#!/bin/bash") { "--shell=bash" } else { "--shell=sh" })
            .arg(project.path("config/script")),
    );
}

#[test]
fn the_plan_and_the_commands_are_clean() {
    let project = Project::new(&[]).env("CLOUD_ENV_A", "it's $(not) `run` \\");
    for extra in ["--strict", "--fail-fast"] {
        let built = project
            .run(&["build", repository("examples/web").to_str().unwrap(), extra])
            .user_data();
        shellcheck(&built.content("/var/lib/pilotlight/plan.sh"));
        let nameservers = built["bootcmd"][0].as_str().unwrap();
        shellcheck(nameservers);
        shellcheck(nameservers.split_once('\n').unwrap().1.trim_end_matches("END\n"));
        shellcheck(built["runcmd"][0].as_str().unwrap());
    }
}

#[test]
fn every_flatcar_step_is_clean() {
    let config = "## template: jinja
#cloud-config
hostname: '{{ local_hostname }}'
manage_etc_hosts: true
bootcmd: [cloud-init-per once a true]
runcmd: ['true']
chpasswd: {list: 'core:R'}
mounts: [[sdb, /mnt/a], [sdc, none, swap]]
swap: {size: auto}
write_files: [{path: /tmp/a b, content: x, source: {uri: 'http://a.example/$x'}}]
final_message: it's $UPTIME
power_state: {mode: reboot, condition: [test, a]}
coreos: {units: [{name: a.service, command: start}]}
";
    for agent in ["none", "https://a.example/agent"] {
        let built = crate::flatcar::convert(config, &["--agent", agent]).ignition();
        let scripts: Vec<&str> = built
            .paths()
            .into_iter()
            .filter(|path| path.ends_with(".sh") || path.ends_with("-per"))
            .collect();
        assert_eq!(scripts.len(), 14, "{scripts:?}");
        for path in scripts {
            shellcheck(&built.content(path));
        }
    }
}

#[test]
fn the_post_install_and_the_ssh_script_are_clean() {
    let example = repository("examples/web");
    for (target, agent) in [
        ("installimage", "baked"),
        ("installimage", "none"),
        ("script", "https://a.example/agent"),
        ("script", "none"),
    ] {
        let built = Project::new(&[]).run(&[
            "build",
            example.to_str().unwrap(),
            "--target",
            target,
            "--agent",
            agent,
        ]);
        shellcheck(built.text());
    }
}
