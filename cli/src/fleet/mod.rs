//! `pilotlight status`, `logs`, `forget` and `reinstall`, which are clients of the control plane.

mod client;
mod error;
mod expected;
mod export;
mod gate;
mod log;
mod logs;
mod render;
mod reports;
mod started_vms;

pub use logs::logs;
pub use started_vms::StartedVms;

use client::{Client, Selection};
use error::Error;
use expected::Expected;
use gate::Gate;
use pilotlight_cli::arguments::{Accept, Format, Server, Status};
use pilotlight_protocol::fleet::Summary;
use pilotlight_protocol::report::Verdict;
use pilotlight_protocol::table;
use pilotlight_system::stdout::print;
use std::time::Duration;

/// Returns false only as a gate, if an expected node has not passed.
pub fn status(arguments: Status) -> Result<bool, Error> {
    let client = Client::for_server(&arguments.server)?;
    if !arguments.wait && arguments.expect.is_empty() && arguments.revision.is_none() {
        show(&arguments, &client)?;
        return Ok(true);
    }
    let gate = Gate {
        timeout: if arguments.wait { arguments.timeout } else { Duration::ZERO },
        max_age: arguments
            .max_age
            .or(arguments.since.map(|time| time.elapsed().unwrap_or_default())),
        accepts_degraded: arguments.accept == Some(Accept::Degraded),
        fails_fast: arguments.fail_fast,
        heard_before: Default::default(),
    };
    let mut expected = Expected::new(&arguments.expect, arguments.revision.clone())?;
    if let Some(id) = &arguments.instance_id {
        expected = expected.of_instance(id)?;
    }
    let nodes = gate.wait(expected, &client)?;
    match arguments.format {
        Some(format) => export(format, &nodes, &client)?,
        None if arguments.json => render::json(|take| {
            reports::each_behind(&nodes, &client, &mut |_, report| take(report))
        })?,
        None => show_outcome(&nodes, &client)?,
    }
    Ok(!nodes.is_empty() && nodes.iter().all(|node| gate.passes(node)))
}

pub fn forget(name: &str, server: &Server) -> Result<(), Error> {
    let client = Client::for_server(server)?;
    match client.forget(name) {
        // A script that forgets a name before each install has to work the first time too.
        Err(error @ Error::UnknownNode(_)) => {
            log::event("warning", error);
            Ok(())
        }
        result => result,
    }
}

/// It stops at the first name that fails, so what it has printed is what holds.
pub fn reinstall(names: &[String], cancels: bool, server: &Server) -> Result<(), Error> {
    let client = Client::for_server(server)?;
    for name in names {
        client.reinstall(name, cancels)?;
        let outcome = if cancels {
            "is not to be reinstalled"
        } else {
            "is to be reinstalled; boot it within 24 hours"
        };
        print(format!("{name} {outcome}\n"))?;
    }
    Ok(())
}

/// One node, or else the whole fleet.
fn show(arguments: &Status, client: &Client) -> Result<(), Error> {
    let node = arguments.node.as_deref();
    if arguments.history {
        let history = client.history(node)?;
        if let Some(name) = node.filter(|_| history.history.is_empty()) {
            // This tells a mistyped name from a node that has no verdict yet.
            client.report(name)?;
        }
        return Ok(print(render::history(history, arguments.json)?)?);
    }
    match (node, arguments.format) {
        (Some(name), Some(format)) => {
            let mut nodes = client.summaries(Selection::Names(&[name]))?;
            nodes.retain(|node| node.node == name);
            if nodes.is_empty() {
                return Err(Error::UnknownNode(name.to_owned()));
            }
            export(format, &nodes, client)
        }
        (None, Some(format)) => export(format, &client.summaries(Selection::All)?, client),
        (Some(name), None) if arguments.json => render::json(|take| take(client.report(name)?)),
        (Some(name), None) => Ok(print(table::render(&client.report(name)?))?),
        (None, None) if arguments.json => {
            render::json(|take| client.each_report(Selection::All, take))
        }
        (None, None) => Ok(print(render::table(&client.summaries(Selection::All)?))?),
    }
}

fn export(format: Format, nodes: &[Summary], client: &Client) -> Result<(), Error> {
    match format {
        Format::Ansible => export::ansible(nodes, client),
        Format::KnownHosts => export::known_hosts(nodes, client),
    }
}

/// The nodes that a gate has waited for, and the first failure in full.
fn show_outcome(nodes: &[Summary], client: &Client) -> Result<(), Error> {
    print(render::table(nodes))?;
    let Some(failed) = nodes.iter().find(|node| node.verdict == Verdict::Failed) else {
        return Ok(());
    };
    reports::each_behind(std::slice::from_ref(failed), client, &mut |_, report| {
        Ok(print(format!("\n{}", table::render(&report)))?)
    })
}
