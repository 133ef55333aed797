//! Each figure is a ratio of two commands timed in turn, so that the machine's speed cancels out.
//! `tests/bench` builds and runs this.

mod fleet;
mod netboot;
mod nginx;
mod proxmox;
mod review;
mod scale;
mod server;

use pilotlight_tests::guest::Guest;
use pilotlight_tests::project::Project;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

struct Figure {
    name: &'static str,
    measured: String,
    value: f64,
    at_most: f64,
}

fn ratio(name: &'static str, (ours, theirs): (Duration, Duration), at_most: f64) -> Figure {
    Figure {
        name,
        measured: format!("{ours:.1?} : {theirs:.1?}"),
        value: ours.div_duration_f64(theirs),
        at_most,
    }
}

/// A figure that has no baseline, such as a size or a count.
fn amount(name: &'static str, value: f64, at_most: f64) -> Figure {
    Figure { name, measured: String::new(), value, at_most }
}

/// The median time of each.
fn race(rounds: usize, racers: [&mut dyn FnMut() -> Duration; 2]) -> (Duration, Duration) {
    let mut racers = racers.map(|racer| (racer, Vec::new()));
    for _ in 0..rounds {
        racers.iter_mut().for_each(|(racer, times)| times.push(racer()));
    }
    racers.map(|(_, times)| median(times)).into()
}

fn timed(mut command: Command) -> impl FnMut() -> Duration {
    move || {
        let start = Instant::now();
        assert!(command.stdout(Stdio::null()).status().unwrap().success(), "{command:?}");
        start.elapsed()
    }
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
        let noise = pilotlight_system::digest::hex(&pilotlight_tests::noise(16, index as u64));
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

fn build(project: &Project, arguments: &[&str]) -> impl FnMut() -> Duration + use<> {
    let mut command = project.command();
    command.args(["build", "config"]).args(arguments);
    timed(command)
}

fn findings_on_a_line(count: usize) -> String {
    let keys: Vec<String> = (0..count).map(|index| format!("unknown{index}: 1")).collect();
    format!("{{{}}}", keys.join(", "))
}

fn mounts_and_files(count: usize) -> String {
    let (mut mounts, mut files) = (String::new(), String::new());
    for index in 0..count {
        mounts += &format!("- [LABEL=disk{index}, /mnt/disk{index}, ext4]\n");
        files += &format!("- {{path: /opt/file{index}}}\n");
    }
    format!("mounts:\n{mounts}write_files:\n{files}")
}

/// The time for a cloud-config of 20,000 things, and for one of 2,000.
fn tenfold(config: fn(usize) -> String, arguments: &[&str]) -> (Duration, Duration) {
    let project = Project::new(&[]);
    let racer = |count: usize| {
        let name = format!("{count}.yaml");
        project.write(&name, format!("#cloud-config\n{}\n", config(count)));
        let mut command = project.command();
        command.args(arguments).arg(name).stderr(Stdio::null());
        timed(command)
    };
    race(7, [&mut racer(20_000), &mut racer(2_000)])
}

fn compiler() -> Vec<Figure> {
    let (small, large) = (directory_of(1_000), directory_of(10_000));
    let mut tar = Command::new("sh");
    tar.args(["-c", "tar c config | base64"]).current_dir(small.path("."));
    let ignition = ["--target", "ignition"];
    small.write("config.ign", small.build(&ignition).bytes());
    let validate = pilotlight_tests::ignition::validator(&small.path("config.ign"));
    vec![
        ratio(
            "build, 1,000 files : tar c | base64",
            race(41, [&mut build(&small, &[]), &mut timed(tar)]),
            3.0,
        ),
        ratio(
            "build, 10,000 files : 1,000 files",
            race(21, [&mut build(&large, &[]), &mut build(&small, &[])]),
            12.0,
        ),
        ratio(
            "ignition, 1,000 files : ignition-validate",
            race(21, [&mut build(&small, &ignition), &mut timed(validate)]),
            1.0 / 3.0,
        ),
        ratio(
            "check, 20,000 findings on a line : 2,000",
            tenfold(findings_on_a_line, &["check"]),
            12.0,
        ),
        ratio(
            "ignition, 20,000 mounts and files : 2,000",
            tenfold(mounts_and_files, &["build", "--target", "ignition"]),
            12.0,
        ),
    ]
}

/// The README's example, seeded into a new guest.
fn guest(agent: &str) -> Guest {
    let example = pilotlight_tests::repository("examples/web");
    let built = Project::new(&[]).run(&[
        "build",
        example.to_str().unwrap(),
        "--skip",
        "packages",
        "--agent",
        agent,
    ]);
    let guest = Guest::container();
    guest.seed(built.bytes()).bake_agent("/usr/bin");
    guest
}

/// From the start of the guest until it has been provisioned, the agent has ended, and it is off.
fn boot(guest: &Guest) -> Duration {
    let start = Instant::now();
    // `cloud-init status` would compete with the boot for the CPU, and polls four times a second.
    let wait = "until [ -e /run/cloud-init/result.json ]; do sleep 0.02; done
        while pgrep -x pilotlight-agen >/dev/null; do sleep 0.02; done; cat /run/cloud-init/result.json";
    let seen = guest.boot(&[("wait", wait)]);
    let time = start.elapsed();
    assert_eq!(seen.json("wait")["v1"]["errors"], serde_json::json!([]));
    time
}

/// The search for an RSA host key takes a random time, of several times what the agent costs.
fn steady_boot(agent: &str) -> Duration {
    boot(guest(agent).put("/etc/cloud/cloud.cfg.d/keys.cfg", "ssh_genkeytypes: [ed25519]\n", 0o644))
}

fn agent() -> Vec<Figure> {
    let size = std::fs::metadata(pilotlight_tests::programs::agent()).unwrap().len() as f64 / 1e6;
    let mut figures = vec![amount("agent size, MB", size, 5.0)];
    if !nix::unistd::geteuid().is_root() {
        println!("SKIPPED: the boots, which need root");
        return figures;
    }
    figures.push(ratio(
        "boot with the agent : without",
        race(21, [&mut || steady_boot("baked"), &mut || steady_boot("none")]),
        1.1,
    ));
    // The kernel's high-water mark for the daemon alone, as it runs the whole Plan again.
    let peak = "rm /var/lib/pilotlight/state.json; pilotlight-agent run >/dev/null 2>&1 &
        while line=$(grep -s VmHWM /proc/$!/status); do last=$line; done; echo $last | cut -d' ' -f2";
    let kibibytes: f64 = guest("baked").boot(&[("peak", peak)])["peak"].parse().unwrap();
    figures.push(amount("agent peak RSS, MiB", kibibytes / 1024.0, 8.0));
    figures
}

/// With an argument, only that group runs.
fn main() -> ExitCode {
    let groups = [
        ("compiler", compiler as fn() -> Vec<Figure>),
        ("fleet", fleet::figures),
        ("agent", agent),
        ("server", server::figures),
        ("netboot", netboot::figures),
        ("scale", scale::figures),
        ("proxmox", proxmox::figures),
        ("review", review::figures),
    ];
    let only = std::env::args().nth(1);
    let mut all_met = true;
    for (_, group) in
        groups.into_iter().filter(|(name, _)| only.as_ref().is_none_or(|only| only == name))
    {
        for Figure { name, measured, value, at_most } in group() {
            let verdict = if value <= at_most { "met" } else { "MISSED" };
            println!("{name:<48} {measured:>22} {value:>7.3}  (at most {at_most:.3}: {verdict})");
            all_met &= value <= at_most;
        }
    }
    if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
