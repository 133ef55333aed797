//! `# pilotlight: allow CODE` on a line or above it, and `# pilotlight: allow-file CODE` anywhere.

use super::sources::Sources;
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::location::Location;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

/// With no line, for the whole file.
type Allowances = HashSet<(Code, Option<usize>)>;

pub fn filter(
    mut findings: Vec<Diagnostic>,
    everywhere: &[Code],
    sources: &mut Sources<'_>,
) -> Vec<Diagnostic> {
    let files: BTreeSet<Arc<str>> =
        findings.iter().map(|finding| finding.at.file.clone()).chain(sources.names()).collect();
    let mut allowed: HashMap<Arc<str>, Allowances> = HashMap::new();
    let mut mistakes = Diagnostics::default();
    for file in files {
        let mut allowances = read(sources.text(&file), &Location::new(file.clone()), &mut mistakes);
        // A file of write_files/ may have no way to hold a comment, so its .stat speaks for it.
        let stat = format!("{file}.stat");
        allowances.extend(
            read(sources.text(&stat), &Location::new(stat.as_str()), &mut mistakes)
                .into_iter()
                .map(|(code, _)| (code, None)),
        );
        allowed.insert(file, allowances);
    }
    findings.extend(mistakes.into_vec());
    findings.retain(|Diagnostic { code, at, .. }| {
        let lines = [None, at.position.map(|position| position.line)];
        let by_comment = allowed
            .get(&at.file)
            .is_some_and(|allowed| lines.iter().any(|line| allowed.contains(&(*code, *line))));
        !by_comment && !everywhere.contains(code)
    });
    findings
}

fn read(text: &str, file: &Location, found: &mut Diagnostics) -> Allowances {
    let mut allowances = Allowances::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| line.contains('#')) {
        let lowered = line.to_lowercase();
        let Some((before, comment)) = lowered.split_once("pilotlight:") else { continue };
        let Some(before) = before.trim_end().strip_suffix('#') else { continue };
        // What follows ` -- ` is the author's reason.
        let mut words = comment
            .split(" -- ")
            .next()
            .unwrap_or_default()
            .split([' ', '\t', ','])
            .filter(|word| !word.is_empty());
        let place = match words.next() {
            Some("allow") => Some(if before.trim().is_empty() { number + 1 } else { number }),
            Some("allow-file") => None,
            _ => continue,
        };
        for word in words {
            match word.parse::<Code>() {
                Ok(code) => drop(allowances.insert((code, place))),
                Err(fix) => found.warning(
                    Code::BadAllow,
                    &file.at(number, 1),
                    format!("there is no code `{word}`"),
                    fix,
                ),
            }
        }
    }
    allowances
}
