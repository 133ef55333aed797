use super::{Figure, boot, race, ratio, timed};
use pilotlight_tests::guest::Guest;
use pilotlight_tests::programs;
use pilotlight_tests::project::Project;
use pilotlight_tests::repository;
use std::process::Stdio;
use std::time::Duration;

const ROUNDS: u32 = 10;

pub fn figures() -> Vec<Figure> {
    if !nix::unistd::geteuid().is_root() {
        println!("SKIPPED: check and try, whose baselines need root");
        return Vec::new();
    }
    // Both run in the guest, since cloud-init is never installed on this machine.
    let guest = Guest::container();
    guest.put("/usr/bin/pilotlight", std::fs::read(programs::pilotlight()).unwrap(), 0o755);
    let example = repository("examples/web");
    let built = Project::new(&[]).run(&["build", example.to_str().unwrap()]);
    guest.put("/user-data", built.bytes(), 0o644);
    let each = |command: &str| {
        let script = format!(
            "start=$(date +%s%N); for _ in $(seq {ROUNDS}); do {command} /user-data >/dev/null 2>&1 || exit 1; done; echo $(($(date +%s%N) - start))"
        );
        Duration::from_nanos(guest.shell(&script).trim().parse().unwrap()) / ROUNDS
    };
    let checks = race(3, [&mut || each("pilotlight check"), &mut || each("cloud-init schema -c")]);

    let project = Project::new(&[]);
    let mut trial = project.command();
    trial.arg("try").arg(example).args(["--skip", "packages"]).stderr(Stdio::null());
    vec![
        ratio("check : cloud-init schema", checks, 1.0 / 100.0),
        ratio(
            "try : a bare boot",
            race(15, [&mut timed(trial), &mut || boot(&super::guest("none"))]),
            1.5,
        ),
    ]
}
