use super::{Figure, race, ratio, timed};
use pilotlight_tests::project::Project;
use pilotlight_tests::repository;
use std::process::Command;
use std::time::Duration;

/// The example fleet, with this many machines in its roles and environments. One in ten runs Flatcar.
fn fleet_of(machines: usize) -> Project {
    let example = repository("examples/fleet");
    let project = Project::new(&[])
        .env("SOPS_AGE_KEY_FILE", example.join("example-key.txt").to_str().unwrap());
    project
        .symlink("node", example.join("node"))
        .symlink("secrets.sops.yaml", example.join("secrets.sops.yaml"));
    let original = std::fs::read_to_string(example.join("inventory.yaml")).unwrap();
    let mut inventory = format!("{}machines:\n", original.split_once("machines:\n").unwrap().0);
    for index in 0..machines {
        let (role, target) = match index % 10 {
            0 => ("worker", "ignition"),
            1 => ("control-plane", "cloud-config"),
            2 => ("storage", "cloud-config"),
            _ => ("worker", "cloud-config"),
        };
        let environment = if index % 4 == 0 { "staging" } else { "production" };
        let address = format!("10.0.{}.{}", index / 250, index % 250 + 1);
        inventory += &format!(
            "- {{hostname: m{index}, groups: [{role}, {environment}], target: {target}, vars: {{IP: {address}}}}}\n"
        );
    }
    project.write("inventory.yaml", inventory);
    project
}

/// Each run starts with no output, and with nothing left to sync.
fn afresh(project: &Project, output: &str, command: Command) -> impl FnMut() -> Duration + use<> {
    let (output, mut run) = (project.path(output), timed(command));
    move || {
        let _ = std::fs::remove_dir_all(&output);
        nix::unistd::sync();
        run()
    }
}

fn build(project: &Project) -> impl FnMut() -> Duration + use<> {
    let mut command = project.command();
    command.args(["build", "inventory.yaml", "--all-servers", "-o", "out"]);
    afresh(project, "out", command)
}

pub fn figures() -> Vec<Figure> {
    let (small, large) = (fleet_of(1_000), fleet_of(10_000));
    let mut copy = Command::new("sh");
    copy.args(["-c", "cp -r out copy && sync -f copy"]).current_dir(small.path("."));
    vec![
        ratio(
            "1,000 machines : cp -r and sync",
            race(11, [&mut build(&small), &mut afresh(&small, "copy", copy)]),
            5.0,
        ),
        ratio("10,000 machines : 1,000", race(5, [&mut build(&large), &mut build(&small)]), 12.0),
    ]
}
