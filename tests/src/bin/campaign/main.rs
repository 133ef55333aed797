//! Disturbs first boots at random moments, and compares each verdict with the node's real state.
//! `tests/campaign` builds and runs this.

mod run;
mod scenario;
mod tally;

use pilotlight_tests::guest::recipes;
use run::{Disturbance, Run};
use scenario::{Image, Scenario};
use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use tally::Tally;

const KINDS: [&str; 3] = ["reboot", "power-cut", "kill"];
/// The moments reach a little past the verdict, since a power cut must not undo that either.
const REACH: f64 = 1.05;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let number = |index: usize, usual: u64| match arguments.get(index) {
        Some(text) => text.parse().expect("a number"),
        None => usual,
    };
    let (guests, seed, next) = (number(0, 200), number(1, 1), AtomicU64::new(number(3, 0)));
    let release = arguments.get(2).map_or("trixie", String::as_str);
    let recipe = match release {
        "trixie" => pilotlight_guest::recipe::container(),
        "bullseye" => recipes::bullseye(),
        "bookworm" => recipes::bookworm(),
        "forky" => recipes::forky(),
        other => panic!("there is no image {other}"),
    };
    let image = Image { recipe, can_defer: release != "bullseye" };

    let spans = measure_undisturbed(&image);
    let tally = Mutex::new(Tally::default());
    let begun = AtomicU64::new(0);
    in_parallel(|| {
        while begun.fetch_add(1, Ordering::SeqCst) < guests {
            // A guest that had nothing left to disturb makes way for another.
            while !disturb_one(seed, next.fetch_add(1, Ordering::SeqCst), &image, &spans, &tally) {}
        }
    });
    let tally = tally.into_inner().unwrap();
    tally.print();
    if tally.wrong == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// One more than there are cores, since guests often wait.
fn in_parallel(work: impl Fn() + Sync) {
    std::thread::scope(|scope| {
        for _ in 0..=std::thread::available_parallelism().unwrap().get() {
            scope.spawn(&work);
        }
    });
}

/// How long each boot of each scenario takes. This also shows that the inspection can pass and fail.
fn measure_undisturbed(image: &Image) -> Vec<Vec<Duration>> {
    let spans = Mutex::new(vec![Vec::new(); scenario::ALL.len()]);
    let waiting = Mutex::new(scenario::ALL.iter().enumerate());
    let take = || waiting.lock().unwrap().next();
    in_parallel(|| {
        while let Some((index, scenario)) = take() {
            let run = run::run(scenario, image, None);
            let expected = if scenario.is_healthy {
                "whole node, verdict succeeded"
            } else {
                "broken node, verdict failed"
            };
            println!(
                "undisturbed {}: {} after {:.1?}",
                scenario.name,
                tally::ending(&run),
                run.spans
            );
            assert!(tally::ending(&run) == expected, "{}", evidence(&run));
            spans.lock().unwrap()[index] = run.spans;
        }
    });
    spans.into_inner().unwrap()
}

/// Returns whether the disturbance hit anything.
fn disturb_one(
    seed: u64,
    number: u64,
    image: &Image,
    spans: &[Vec<Duration>],
    tally: &Mutex<Tally>,
) -> bool {
    let random = pilotlight_tests::noise(5, (seed << 32) + number);
    let index = usize::from(random[0]) % scenario::ALL.len();
    let scenario: &Scenario = &scenario::ALL[index];
    let share = f64::from(u16::from_le_bytes([random[1], random[2]])) / f64::from(u16::MAX);
    let mut disturbance = Disturbance {
        kind: KINDS[usize::from(random[3]) % KINDS.len()],
        boot: 0,
        delay: spans[index].iter().sum::<Duration>().mul_f64(share * REACH),
        choice: random[4],
    };
    while disturbance.boot + 1 < spans[index].len()
        && disturbance.delay > spans[index][disturbance.boot]
    {
        disturbance.delay -= spans[index][disturbance.boot];
        disturbance.boot += 1;
    }

    let run = run::run(scenario, image, Some(disturbance));
    let mut tally = tally.lock().unwrap();
    println!(
        "{number:>4} {}: {} after {:.2?} of boot {} ({}): {}",
        scenario.name,
        disturbance.kind,
        disturbance.delay,
        disturbance.boot + 1,
        run.phase.as_deref().unwrap_or("missed"),
        tally::ending(&run)
    );
    if let Some(last) = run.inspections.last() {
        for line in last.reasons().iter().take(2).chain(last.faults.iter().take(2)) {
            println!("       {line:.150}");
        }
    }
    let violations = tally::violations(&run);
    if !violations.is_empty() {
        println!("WRONG: {}", violations.join("; "));
        eprintln!("===== guest {number}\n{}", evidence(&run));
    }
    tally.add(disturbance.kind, &run);
    run.phase.is_some()
}

fn evidence(run: &Run) -> String {
    let mut text = String::new();
    for inspection in &run.inspections {
        text += &format!("{}{}\n{:?}\n", inspection.logs, inspection.report, inspection.faults);
    }
    text
}
