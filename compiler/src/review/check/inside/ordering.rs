//! Units that wait for each other, or for a cloud-init that waits for them.

use super::units::{Unit, UnitAction, Units};
use crate::model::Platform;
use crate::review::check::commands::waits_for_cloud_init;
use crate::shell;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use std::collections::{HashMap, HashSet};

const LAST_STAGE: &str = "cloud-final.service";
/// In each of these lists, a unit starts before the next.
const BOOT: &[&str] =
    &["local-fs.target", "sysinit.target", "basic.target", "multi-user.target", "graphical.target"];
const CLOUD_INIT: &[&[&str]] = &[
    &["multi-user.target", LAST_STAGE, "cloud-init.target"],
    &["cloud-config.target", "cloud-config.service", LAST_STAGE],
];

struct Edge<'a> {
    first: &'a str,
    then: &'a str,
    /// The author's line, and the unit that it stands in.
    written: Option<(&'a Location, &'a Unit)>,
}

pub fn check(units: &Units, actions: &[UnitAction], platform: Platform, found: &mut Diagnostics) {
    let edges = edges(units, platform);
    let in_cycles = in_cycles(&edges);
    for Edge { first, then, written } in &edges {
        // Services start after these three targets by default, so a line that says so is not the cause.
        let is_needless = BOOT.get(..3).unwrap_or_default().contains(first);
        if let Some((at, unit)) = written
            .filter(|_| in_cycles.contains(first) && in_cycles.contains(then) && !is_needless)
        {
            let message =
                format!("this makes {then} wait for {first}, which in turn waits for {then}");
            let fix = if *first == LAST_STAGE || *first == "cloud-init.target" {
                "use `WantedBy=cloud-init.target`, since cloud-init's last stage waits for multi-user.target"
            } else {
                "remove one of the orderings; a unit that has to start this early needs `DefaultDependencies=no`"
            };
            found.finding(unit.is_enabled, Code::OrderingCycle, at, message, fix);
        }
    }
    if platform == Platform::CloudInit {
        check_deadlocks(units, actions, &edges, found);
    }
}

fn edges(units: &Units, platform: Platform) -> Vec<Edge<'_>> {
    let mut edges = Vec::new();
    for chain in CLOUD_INIT.iter().filter(|_| platform == Platform::CloudInit).chain([&BOOT]) {
        edges.extend(chain.iter().zip(chain.iter().skip(1)).map(|(first, then)| Edge {
            first,
            then,
            written: None,
        }));
    }
    for (name, unit) in units {
        for (other, at) in unit.values("After").filter(|(other, _)| other != name) {
            edges.push(Edge { first: other, then: name, written: Some((at, unit)) });
        }
        for (other, at) in unit.values("Before").filter(|(other, _)| other != name) {
            edges.push(Edge { first: name, then: other, written: Some((at, unit)) });
        }
        let has_defaults =
            !["no", "false", "0", "off"].contains(&unit.value("DefaultDependencies"));
        if !(unit.is_delivered && has_defaults && name.ends_with(".service")) {
            continue;
        }
        edges.push(Edge { first: "basic.target", then: name, written: None });
        // A target waits for what it wants, unless that unit asks to come after it.
        let after: HashSet<&str> = unit.values("After").map(|(other, _)| other).collect();
        for (target, _) in
            unit.values("WantedBy").chain(unit.values("RequiredBy")).filter(|_| unit.is_enabled)
        {
            if target.ends_with(".target") && !after.contains(target) {
                edges.push(Edge { first: name, then: target, written: None });
            }
        }
    }
    edges
}

/// What is left once each unit that waits for nothing, or that nothing waits for, has been taken away.
fn in_cycles<'a>(edges: &[Edge<'a>]) -> HashSet<&'a str> {
    let forwards = never_free(edges.iter().map(|edge| (edge.first, edge.then)));
    let backwards = never_free(edges.iter().map(|edge| (edge.then, edge.first)));
    &forwards & &backwards
}

/// In each pair, the second unit waits for the first. Returns the units that would wait for ever.
fn never_free<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> HashSet<&'a str> {
    let (mut followers, mut waits) =
        (HashMap::<&str, Vec<&str>>::new(), HashMap::<&str, usize>::new());
    for (first, then) in pairs {
        followers.entry(first).or_default().push(then);
        *waits.entry(then).or_default() += 1;
    }
    let mut free: Vec<&str> =
        followers.keys().copied().filter(|name| !waits.contains_key(name)).collect();
    while let Some(name) = free.pop() {
        for follower in followers.remove(name).unwrap_or_default() {
            let count = waits.entry(follower).or_insert(1);
            *count -= 1;
            if *count == 0 {
                waits.remove(follower);
                free.push(follower);
            }
        }
    }
    waits.into_keys().collect()
}

/// An ordering holds a unit up only if the other is being started too, so this follows what is wanted.
fn check_deadlocks(
    units: &Units,
    actions: &[UnitAction],
    edges: &[Edge<'_>],
    found: &mut Diagnostics,
) {
    let mut followers: HashMap<&str, Vec<&str>> = HashMap::new();
    let mut wanted: HashSet<(&str, &str)> = HashSet::new();
    for (name, unit) in units {
        for (other, _) in unit.values("Wants").chain(unit.values("Requires")) {
            wanted.insert((name, other));
        }
    }
    for Edge { first, then, written } in edges {
        if first.starts_with("cloud-") || (written.is_some() && wanted.contains(&(then, first))) {
            followers.entry(first).or_default().push(then);
        }
    }
    let mut pending = vec![LAST_STAGE];
    pending.extend(
        units
            .iter()
            .filter(|(_, unit)| start_waits_for_cloud_init(unit))
            .map(|(name, _)| name.as_str()),
    );
    let mut held_up = HashSet::new();
    while let Some(name) = pending.pop() {
        held_up.insert(name);
        pending.extend(followers.remove(name).unwrap_or_default());
    }
    for action in
        actions.iter().filter(|action| action.waits && held_up.contains(action.unit.as_str()))
    {
        let message = format!(
            "this waits for {}, which waits for cloud-init, which waits for this",
            action.unit
        );
        found.error(Code::Deadlock, &action.at, message, "add --no-block");
    }
}

fn start_waits_for_cloud_init(unit: &Unit) -> bool {
    let is_awaited = |key: &str| {
        key == "ExecStartPre" || (key == "ExecStart" && unit.value("Type") == "oneshot")
    };
    let mut commands = unit.settings.iter().filter(|setting| is_awaited(&setting.key));
    commands.any(|setting| {
        shell::parse(setting.value.trim_start_matches('-')).calls.iter().any(waits_for_cloud_init)
    })
}
