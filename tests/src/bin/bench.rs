//! Each figure is a ratio of two commands timed in turn, so that the machine's speed cancels out.
//! `tests/bench` builds and runs this.

use pilotlight_tests::project::Project;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

struct Ratio {
    name: &'static str,
    times: (Duration, Duration),
    at_most: f64,
}

/// The median time of each command.
fn race(rounds: usize, commands: [&mut Command; 2]) -> (Duration, Duration) {
    let mut racers = commands.map(|command| (command, Vec::new()));
    for _ in 0..rounds {
        for (command, times) in &mut racers {
            let start = Instant::now();
            assert!(command.stdout(Stdio::null()).status().unwrap().success(), "{command:?}");
            times.push(start.elapsed());
        }
    }
    racers.map(|(_, times)| median(times)).into()
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// Text files of 1 KiB, half of them with a `.stat`.
fn directory_of(files: usize) -> Project {
    let project = Project::new(&[]);
    for index in 0..files {
        let path = format!("config/write_files/etc/app{}/file{index}.conf", index / 50);
        let noise = pilotlight_shared::digest::hex(&pilotlight_tests::noise(16, index as u64));
        let content: String = (0..16)
            .map(|line| format!("{:<63}\n", format!("option_{line} = \"{noise}\" # why")))
            .collect();
        project.write(&path, content);
        if index % 2 == 0 {
            project.write(&format!("{path}.stat"), "owner: root:root\npermissions: 0644\n");
        }
    }
    project
}

fn build(project: &Project, arguments: &[&str]) -> Command {
    let mut command = project.command();
    command.args(["build", "config"]).args(arguments);
    command
}

fn main() -> ExitCode {
    let (small, large) = (directory_of(1_000), directory_of(10_000));
    let mut tar = Command::new("sh");
    tar.args(["-c", "tar c config | base64"]).current_dir(small.path("."));
    let ignition = ["--target", "ignition"];
    small.write("config.ign", small.build(&ignition).bytes());
    let mut validate = pilotlight_tests::ignition::validator(&small.path("config.ign"));
    let ratios = [
        Ratio {
            name: "build, 1,000 files : tar c | base64",
            times: race(41, [&mut build(&small, &[]), &mut tar]),
            at_most: 3.0,
        },
        Ratio {
            name: "build, 10,000 files : 1,000 files",
            times: race(21, [&mut build(&large, &[]), &mut build(&small, &[])]),
            at_most: 12.0,
        },
        Ratio {
            name: "ignition, 1,000 files : ignition-validate",
            times: race(21, [&mut build(&small, &ignition), &mut validate]),
            at_most: 1.0 / 3.0,
        },
    ];

    let mut all_met = true;
    for Ratio { name, times: (ours, theirs), at_most } in ratios {
        let ratio = ours.div_duration_f64(theirs);
        let verdict = if ratio <= at_most { "met" } else { "MISSED" };
        println!(
            "{name:<48} {ours:>9.1?} : {theirs:>9.1?} = {ratio:>5.2}  (at most {at_most:.2}: {verdict})"
        );
        all_met &= ratio <= at_most;
    }
    if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
