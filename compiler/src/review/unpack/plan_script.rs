//! The Plan as shell, as `PlanScript` wrote it.

use super::unquote::unquote;
use crate::lower::plan_shell::{Marker, Part, PlanScript, ShellStep};

pub fn read(mut rest: &str) -> PlanScript {
    let mut parts = Vec::new();
    while !rest.is_empty() {
        let (part, after) =
            variable(rest).or_else(|| step(rest)).unwrap_or_else(|| runner_line(rest));
        parts.push(part);
        rest = after;
    }
    PlanScript { parts }
}

/// Like the next two, this returns the part that `text` starts with, and the text after it.
fn variable(text: &str) -> Option<(Part, &str)> {
    let (name, value) =
        text.strip_prefix("export ")?.split_once('=').filter(|(name, _)| *name != "PATH")?;
    let (value, after) = unquote(value);
    Some((
        Part::Variable { name: name.to_owned(), value },
        after.strip_prefix('\n').unwrap_or(after),
    ))
}

fn step(text: &str) -> Option<(Part, &str)> {
    let (marker, rest) = match text.strip_prefix("pl_remember ") {
        Some(rest) => {
            let (when, rest) = rest.split_once(' ')?;
            let (number, rest) = rest.split_once(' ')?;
            (Some(Marker { every_boot: when == "boot", number: number.parse().ok()? }), rest)
        }
        None => (None, text.strip_prefix("pl_step ")?),
    };
    let (name, rest) = unquote(rest);
    let (line, after) = rest.trim_start().split_once('\n')?;
    let (retries, command) = line.split_once(' ')?;
    let step =
        ShellStep { name, retries: retries.parse().ok()?, marker, command: command.to_owned() };
    Some((Part::Step(step), after))
}

fn runner_line(text: &str) -> (Part, &str) {
    let (line, after) = text.split_once('\n').unwrap_or((text, ""));
    (Part::Runner(format!("{line}\n")), after)
}
