//! What is done to the findings about nodes before they are shown.

use super::nodes::Outcome;
use crate::model::Document;
use indexmap::IndexMap;
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_system::redact::{MASK, SHORTEST_SECRET, Secrets};

const MOST_NAMES: usize = 20;

/// Keeps a node's secrets out of its findings.
pub(super) struct Masker {
    values: Vec<String>,
    stand_ins: Vec<Location>,
}

impl Masker {
    pub fn of(document: &Document) -> Self {
        let values = document.environment.secret_values().map(str::to_owned).collect();
        Self { values, stand_ins: document.history.stand_ins.clone() }
    }

    pub fn apply(&self, found: Diagnostics) -> Diagnostics {
        if self.values.is_empty() {
            return found;
        }
        let (mut masks, mut shown) = (Secrets::default(), Diagnostics::default());
        for value in &self.values {
            masks.add(value);
        }
        for finding in
            found.into_vec().into_iter().filter(|finding| !self.judges_a_stand_in(finding))
        {
            let mask = |text: &str| self.without_pieces(&masks.mask(text));
            shown.push(Diagnostic {
                message: mask(&finding.message),
                fix: finding.fix.as_deref().map(mask),
                ..finding
            });
        }
        shown
    }

    fn judges_a_stand_in(&self, finding: &Diagnostic) -> bool {
        let is_about_a_value = matches!(
            finding.code,
            Code::BadName
                | Code::BadOwner
                | Code::BadSshKey
                | Code::BadValue
                | Code::PlainPassword
                | Code::Template
        );
        is_about_a_value && self.stand_ins.contains(&finding.at.start())
    }

    /// A message may quote only the start of a value, or one word of it.
    fn without_pieces(&self, text: &str) -> String {
        let is_piece = |quoted: &str| {
            let end = quoted
                .get(quoted.floor_char_boundary(quoted.len().saturating_sub(8))..)
                .unwrap_or(quoted);
            end.len() >= SHORTEST_SECRET && self.values.iter().any(|value| value.contains(end))
        };
        let mut parts: Vec<&str> = text.split('`').collect();
        for quoted in parts.iter_mut().skip(1).step_by(2) {
            if is_piece(quoted) {
                *quoted = MASK;
            }
        }
        parts.join("`")
    }
}

/// Returns the values. A finding that several nodes share is added once, with their names.
pub fn gather<T>(outcomes: Vec<Outcome<T>>, found: &mut Diagnostics) -> Vec<T> {
    let count = outcomes.len();
    let (mut values, mut shared) = (Vec::new(), IndexMap::<Diagnostic, Vec<String>>::new());
    for outcome in outcomes {
        values.extend(outcome.value);
        for finding in outcome.found.into_vec() {
            shared.entry(finding).or_default().extend(outcome.server.clone());
        }
    }
    for (mut finding, names) in shared {
        if count > 1 {
            finding.message = match finding.message.split_once('\n') {
                Some((first, rest)) => format!("{first} (on {})\n{rest}", list(&names)),
                None => format!("{} (on {})", finding.message, list(&names)),
            };
        }
        found.push(finding);
    }
    values
}

pub fn list(names: &[String]) -> String {
    match names.split_at_checked(MOST_NAMES) {
        Some((first, rest)) if !rest.is_empty() => {
            format!("{} and {} more", first.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}
