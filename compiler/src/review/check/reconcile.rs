//! Joins the compiler's findings and `check`'s own lints, so that each mistake is named once.

use super::route::Route;
use crate::model::problems::ForCheck;
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics, Severity};
use pilotlight_source::location::Location;
use std::collections::{HashMap, HashSet};

/// `built` has the compiler's findings, and `linted` those of `check`.
///
/// If both report the same value, only the lint is kept, since its message says more. It becomes an
/// error if the input has to be built and the build fails on that value. The exception is a value that
/// breaks the node: there a lint that only warns is dropped, and the compiler's error stays.
pub fn reconcile(
    built: Diagnostics,
    mut linted: Diagnostics,
    modelled: ForCheck,
    route: Route,
    found: &mut Diagnostics,
) {
    let ForCheck { fatal, lost, advice } = modelled;
    linted.extend(advice);
    let errors = fatal.iter().filter(|finding| finding.severity == Severity::Error);
    let broken: HashSet<&Location> = errors.map(|finding| &finding.at).collect();
    let mut lints = linted.into_vec();
    lints.retain(|lint| lint.severity == Severity::Error || !broken.contains(&lint.at));
    let mut by_place: HashMap<Location, usize> = HashMap::new();
    for (index, lint) in lints.iter().enumerate() {
        by_place.insert(lint.at.clone(), index);
    }

    for finding in built.into_vec() {
        let lint = by_place.get(&finding.at).and_then(|index| lints.get_mut(*index));
        match lint {
            Some(lint) if is_about_a_value(&finding) => {
                if finding.severity == Severity::Error && route == Route::Built {
                    lint.severity = Severity::Error;
                }
            }
            _ if fatal.contains(&finding) => found.push(finding),
            _ if is_only_for_build(&finding, route) => {}
            _ => found.push(Diagnostic { severity: severity_in_check(&finding, route), ..finding }),
        }
    }
    for finding in lost.into_vec() {
        if !by_place.contains_key(&finding.at) {
            found.push(finding);
        }
    }
    for lint in lints {
        found.push(lint);
    }
}

fn is_about_a_value(finding: &Diagnostic) -> bool {
    matches!(finding.code, Code::BadMode | Code::BadPath | Code::BadValue | Code::UnknownKey)
}

fn is_only_for_build(finding: &Diagnostic, route: Route) -> bool {
    match finding.code {
        Code::SshKey | Code::NoJoinToken => true,
        // `check` has these from the node's history, where some are errors.
        Code::PartOverrides | Code::PartSkipped => true,
        Code::MissingHeader => route != Route::Built && finding.severity == Severity::Warning,
        Code::Compressed | Code::NetplanNotApplied => route != Route::Built,
        Code::BadEncoding => finding.severity == Severity::Warning,
        _ => false,
    }
}

fn severity_in_check(finding: &Diagnostic, route: Route) -> Severity {
    match finding.code {
        Code::DuplicateKey if finding.severity == Severity::Warning => Severity::Error,
        Code::BadMode => Severity::Error,
        // `build` mends these.
        Code::BadHeader | Code::NoShebang if route != Route::Built => Severity::Error,
        // `build` refuses these, but cloud-init makes sense of them.
        Code::Unchecked if route != Route::Built && finding.severity == Severity::Error => {
            Severity::Warning
        }
        Code::BadName | Code::BadPath | Code::PathConflict if route != Route::Built => {
            Severity::Warning
        }
        _ => finding.severity,
    }
}
