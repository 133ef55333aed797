//! `pilotlight status` and `pilotlight forget`, which are clients of the control plane.

mod client;
mod error;
mod gate;
mod log;
mod render;

use client::Client;
use error::Error;
use gate::Gate;
use pilotlight_cli::arguments::{Server, Status};
use pilotlight_protocol::fleet::Summary;
use pilotlight_protocol::report::Verdict;
use pilotlight_protocol::table;
use pilotlight_system::stdout::print;
use std::time::Duration;

/// Returns false only as a gate, if an expected node has not succeeded.
pub fn status(arguments: Status) -> Result<bool, Error> {
    let Status { node, server, json, wait, expect, timeout, max_age } = arguments;
    let client = Client::new(&server.url, server.ca_file.as_deref())?;
    if !wait && expect.is_empty() {
        print(show(&client, node.as_deref(), json)?)?;
        return Ok(true);
    }
    let timeout = if wait { timeout } else { Duration::ZERO };
    let nodes = Gate { expected: expect, timeout, max_age }.wait(&client)?;
    print(show_outcome(&client, &nodes, json)?)?;
    Ok(!nodes.is_empty() && nodes.iter().all(|node| node.verdict == Verdict::Succeeded))
}

pub fn forget(name: &str, server: &Server) -> Result<(), Error> {
    let client = Client::new(&server.url, server.ca_file.as_deref())?;
    match client.forget(name) {
        // A script that forgets a name before each install has to work the first time too.
        Err(error @ Error::UnknownNode(_)) => {
            log::event("warning", error);
            Ok(())
        }
        result => result,
    }
}

/// One node, or else the whole fleet.
fn show(client: &Client, node: Option<&str>, json: bool) -> Result<String, Error> {
    match node {
        Some(name) if json => render::json(vec![client.report(name)?]),
        Some(name) => Ok(table::render(&client.report(name)?)),
        None if json => render::json(client.reports()?),
        None => Ok(render::table(&client.summaries()?)),
    }
}

/// The nodes that a gate has waited for. As text, the first failure is shown in full.
fn show_outcome(client: &Client, nodes: &[Summary], json: bool) -> Result<String, Error> {
    if json {
        let mut reports = Vec::new();
        for node in nodes {
            reports.push(client.report_behind(node)?);
        }
        return render::json(reports);
    }
    let mut text = render::table(nodes);
    if let Some(failed) = nodes.iter().find(|node| node.verdict == Verdict::Failed) {
        text.push('\n');
        text.push_str(&table::render(&client.report_behind(failed)?));
    }
    Ok(text)
}
