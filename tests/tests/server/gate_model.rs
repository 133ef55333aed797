//! The real gate beside a simple model of it, over random orders of events.

use pilotlight_tests::project::Project;
use pilotlight_tests::server::{Server, report, submission, with_tokens};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::Value;
use std::cell::Cell;
use std::collections::BTreeMap;

on_both_databases!(the_gate_agrees_with_the_model);

const CASES: u32 = 40;
/// Shrinking runs more cases, and each takes a name of its own.
const NAMES: u32 = 250;

/// Two machines, which have the same name.
#[derive(Clone, Debug)]
enum Event {
    Fetch,
    Report {
        machine: usize,
        verdict: &'static str,
    },
    /// One of the reports that were acknowledged comes again.
    Repeat(usize),
    Reboot(usize),
    Reinstall(usize),
    /// To before its first report, with its key.
    Restore(usize),
    Forget,
}

fn event() -> impl Strategy<Value = Event> {
    let machine = || prop_oneof![6 => Just(0), 1 => Just(1)];
    let verdict = prop_oneof![3 => Just("succeeded"), 1 => Just("running"), 1 => Just("failed")];
    prop_oneof![
        1 => Just(Event::Fetch),
        6 => (machine(), verdict).prop_map(|(machine, verdict)| Event::Report { machine, verdict }),
        2 => any::<usize>().prop_map(Event::Repeat),
        1 => machine().prop_map(Event::Reboot),
        1 => machine().prop_map(Event::Reinstall),
        1 => machine().prop_map(Event::Restore),
        2 => Just(Event::Forget),
    ]
}

#[derive(Clone, Default)]
struct Machine {
    /// Each install has a key and a revision of its own.
    install: usize,
    boot: usize,
    sequence: u32,
    /// Which of the model's speakers it is.
    speaker: usize,
    is_restored: bool,
}

#[derive(Default)]
struct Model {
    /// The last verdict and the revision of each that has reported since the name was last forgotten.
    speakers: BTreeMap<usize, (&'static str, usize)>,
    has_fetch_since_report: bool,
}

impl Model {
    fn passes(&self, revision: usize) -> bool {
        Vec::from_iter(self.speakers.values()) == [&("succeeded", revision)]
            && !self.has_fetch_since_report
    }

    fn has_failed(&self) -> bool {
        self.speakers.values().any(|(verdict, _)| *verdict == "failed")
    }
}

fn the_gate_agrees_with_the_model(database: &str) {
    let project = with_tokens();
    let machines =
        (0..NAMES).map(|case| format!("- {{hostname: n{case}, addresses: [10.0.0.{case}]}}\n"));
    project.write("inventory", format!("machines:\n{}", machines.collect::<String>()));
    let arguments =
        ["--database", database, "--inventory", "inventory", "--trusted-proxy", "127.0.0.1"];
    let server = Server::start(&project, &arguments);
    let config = Config {
        cases: CASES,
        max_shrink_iters: NAMES - CASES,
        failure_persistence: None,
        ..Config::default()
    };
    let seed = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let (case, passes) = (Cell::new(0), Cell::new(0));
    let result = TestRunner::new_with_rng(config, seed).run(
        &prop::collection::vec(event(), 1..16),
        |events| {
            passes.set(
                passes.get() + play(case.replace(case.get() + 1), &events, &server, &project)?,
            );
            Ok(())
        },
    );
    result.unwrap();
    assert!(passes.get() >= CASES, "too few events let the gate pass to tell anything");
}

/// Returns after how many of the events the gate passed.
fn play(
    case: u32,
    events: &[Event],
    server: &Server,
    project: &Project,
) -> Result<u32, TestCaseError> {
    let (name, address) = (format!("n{case}"), format!("10.0.0.{case}"));
    let mut machines = [0, 1].map(|id| Machine { install: id, speaker: id, ..Machine::default() });
    let mut model = Model::default();
    let mut acknowledged: Vec<(String, Value)> = Vec::new();
    let mut passes = 0;
    for (fresh, event) in (2..).zip(events) {
        match *event {
            Event::Fetch => {
                server.boot_from(&address, "scout");
                model.has_fetch_since_report = true;
            }
            Event::Report { machine, verdict } => {
                let machine = &mut machines[machine];
                // A snapshot takes the place of its original, unless that would hide a failure.
                let original = model.speakers.get(&machine.speaker);
                if machine.is_restored && original.is_some_and(|(verdict, _)| *verdict == "failed")
                {
                    machine.speaker = fresh;
                }
                machine.is_restored = false;
                machine.sequence += 1;
                let mut report = report(&name, verdict);
                report["revision"] = machine.install.to_string().into();
                let sent = submission(&report, machine.sequence, &machine.boot.to_string());
                let key = format!("{name} {}", machine.install);
                if server.post_from(&address, &key, &sent) == 204 {
                    acknowledged.push((key, sent));
                }
                model.speakers.insert(machine.speaker, (verdict, machine.install));
                model.has_fetch_since_report = false;
            }
            Event::Repeat(which) if !acknowledged.is_empty() => {
                let (key, sent) = &acknowledged[which % acknowledged.len()];
                server.post_from(&address, key, sent);
            }
            Event::Repeat(_) => {}
            Event::Reboot(machine) => machines[machine].boot = fresh,
            Event::Reinstall(machine) => {
                machines[machine] =
                    Machine { install: fresh, speaker: fresh, ..Machine::default() };
            }
            Event::Restore(machine) => {
                let machine = &mut machines[machine];
                (machine.boot, machine.sequence, machine.is_restored) = (fresh, 0, true);
            }
            Event::Forget => {
                server.forget(&name);
                model = Model::default();
            }
        }
        let deployed = machines[0].install;
        let gate =
            server.status(project, &["--expect", &name, "--revision", &deployed.to_string()]);
        prop_assert_eq!(
            gate.code == Some(0),
            model.passes(deployed),
            "at {:?}: {}",
            event,
            gate.all()
        );
        let verdict = server.json(&format!("/api/v1/nodes/{name}"))["verdict"].take();
        prop_assert_eq!(verdict == "failed", model.has_failed(), "at {:?}", event);
        passes += u32::from(gate.code == Some(0));
    }
    Ok(passes)
}
