//! The shell that we generate passes shellcheck.

use pilotlight_tests::programs::output_of;
use pilotlight_tests::project::Project;
use pilotlight_tests::repository;
use std::process::Command;

pub fn shellcheck(script: &str) {
    let project = Project::new(&[("script", script)]);
    output_of(Command::new("shellcheck").arg("--shell=sh").arg(project.path("config/script")));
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
