//! `pilotlight logs`.

use super::client::Client;
use super::error::Error;
use super::log;
use pilotlight_cli::arguments::Server;
use pilotlight_protocol::report::{Outcome, Report};
use pilotlight_protocol::terminal::printable;
use pilotlight_system::stdout::print;

/// A step or a check.
struct Part<'a> {
    name: &'a str,
    outcome: Outcome,
    log_tail: &'a str,
}

/// Prints the log of one step or check, or of each that has failed under its name.
pub fn logs(node: &str, only: Option<&str>, server: &Server) -> Result<(), Error> {
    let client = Client::for_server(server)?;
    let report = client.report(node)?;
    let uploaded = client.logs(node)?;
    let mut parts = parts(&report);
    match only {
        Some(name) if parts.iter().all(|part| part.name != name) => {
            let known = parts.iter().map(|part| part.name.to_owned()).collect();
            return Err(Error::UnknownStep { name: name.to_owned(), known });
        }
        Some(name) => parts.retain(|part| part.name == name),
        None => parts.retain(|part| part.outcome.is_failure()),
    }
    if parts.is_empty() {
        let verdict = report.verdict;
        log::event(
            "note",
            format_args!("{node} is {verdict}, and none of its steps or checks has failed"),
        );
    }
    for Part { name, outcome, log_tail } in parts {
        // What was uploaded for a step that has been repaired since is not its log any more.
        let whole = uploaded.iter().find(|log| log.name == name && outcome.is_failure());
        if whole.is_none() && !log_tail.is_empty() {
            log::event("note", format_args!("the server has only the end of the log of {name}"));
        }
        let mut text = if only.is_some() { String::new() } else { format!("==> {name} <==\n") };
        text.push_str(whole.map_or(log_tail, |log| &log.text));
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        print(printable(&without_colours(&text).replace("\r\n", "\n")))?;
    }
    Ok(())
}

/// Any other escape is shown as such, since it could hide text or command the terminal.
fn without_colours(log: &str) -> String {
    let mut pieces = log.split("\x1b[");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').strip_prefix('m') {
            Some(rest) => plain.push_str(rest),
            None => plain.extend(["\x1b[", piece]),
        }
    }
    plain
}

fn parts(report: &Report) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    for step in &report.steps {
        parts.push(Part { name: &step.name, outcome: step.outcome, log_tail: &step.log_tail });
    }
    for check in &report.checks {
        parts.push(Part { name: &check.name, outcome: check.outcome, log_tail: &check.log_tail });
    }
    parts
}
