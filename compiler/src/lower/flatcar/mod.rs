//! The Flatcar targets. A node is lowered to one `Config`, from which Butane and Ignition are both
//! written. What Ignition cannot do in the initramfs becomes a step of the Plan.

mod accounts;
mod commands;
pub mod config;
mod coreos;
mod files;
mod lowering;
mod names;
mod netplan;
mod paths;
mod placeholders;
mod runner;
mod services;
mod storage;
mod system;
mod systemd;
mod time;
mod unconverted;

pub use config::Config;
pub use systemd::unit_name;

use super::work::Work;
use super::{Body, Lowered};
use crate::model::Node;
use crate::model::agent::Agent;
use crate::request::Request;
use crate::seal::Seal;
use lowering::Lowering;
use pilotlight_source::diagnostic::Diagnostics;
use std::collections::BTreeSet;

pub fn lower(
    node: &Node,
    agent: &Agent,
    request: &Request,
    seal: Option<&Seal<'_>>,
    found: &mut Diagnostics,
) -> Lowered {
    let Node {
        at,
        files,
        template,
        commands,
        users,
        groups,
        passwords,
        ssh,
        disks,
        growth,
        mounts,
        swap,
        packages,
        names,
        time,
        system,
        certificates,
        power,
        coreos,
        unmodelled,
        // The Plan has these.
        own: _,
        environment: _,
        // A seed has it, beside the user-data.
        network_config: _,
        // The table of keys refuses it.
        apt: _,
    } = node;
    let lowering = &mut Lowering {
        at,
        authors_files: files,
        has_placeholders: template.has_placeholders(),
        follows_coreos: coreos.is_some(),
        agent,
        request,
        seal,
        found,
        config: Config::default(),
        work: Work::default(),
        runtime: Vec::new(),
        late: Vec::new(),
        waiting_services: BTreeSet::new(),
    };
    unconverted::refuse_fields(unmodelled, lowering);
    unconverted::check_packages(packages, lowering.found);
    unconverted::check_growth(growth, lowering);
    commands::lower(commands, node, lowering);
    lowering.work.add_late_scripts(files);
    super::declared::add_step(node, agent, &mut lowering.work, lowering.found);
    if let Some(power) = power {
        commands::lower_power(power, lowering);
    }
    let mount_points = storage::lower(disks, mounts.as_ref(), swap.as_ref(), node, lowering);
    let accounts = accounts::lower(users, groups, passwords, ssh, lowering);
    names::lower_host(names, lowering);
    time::lower_zone(time, lowering);
    system::lower(system, lowering);
    names::lower_dns(names, lowering);
    system::lower_certificates(certificates, lowering);
    system::lower_host_keys(&ssh.host_keys, lowering);
    time::lower_ntp(time, lowering);
    if let Some(coreos) = coreos {
        coreos::lower(coreos, lowering);
    }
    netplan::check(lowering);
    files::lower(&accounts, &mount_points, lowering);
    placeholders::add_fill_step(lowering);
    let steps = runner::lower(node, lowering);
    files::add_generated(lowering);
    paths::check(&accounts, &mount_points, lowering);
    Lowered { body: Body::Flatcar(std::mem::take(&mut lowering.config)), steps }
}
