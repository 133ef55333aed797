//! Keeps minijinja from overflowing the stack. It recurses once for each operator of an expression, for
//! each `elif`, and for each level of a value that it prints or frees.

use super::regex;
use crate::{limits, stack};
use pilotlight_source::diagnostic::{Code, Diagnostic};
use pilotlight_source::location::Location;
use std::collections::HashSet;

const TAG: &str = r#"(?s)\{[{%](?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|.)*?(?:[}%]\}|$)"#;
/// A string, a new namespace with its name, or a name with what stands before and after it.
const TOKEN: &str = r#"(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\bset\s+(\w+)\s*=\s*namespace\(|(\.?)(\w+)(\s*[.(]?)"#;

/// Only through a namespace can a value outlive a turn of a loop, and so get deeper with each.
fn has_namespace(text: &str) -> bool {
    text.split("namespace").skip(1).any(|rest| rest.trim_start().starts_with('('))
}

pub fn operations(text: &str) -> u64 {
    if has_namespace(text) { limits::NAMESPACE_OPERATIONS } else { limits::TEMPLATE_OPERATIONS }
}

pub fn with_room<T: Send>(
    text: &str,
    at: &Location,
    work: impl FnOnce() -> Result<T, Diagnostic> + Send,
) -> Result<T, Diagnostic> {
    let tag = regex(TAG, at)?;
    let tags: Vec<&str> = tag.find_iter(text).map(|tag| tag.as_str()).collect();
    let (mut longest, mut assigned) = (0, 0);
    for tag in &tags {
        longest = longest.max(stack::operators(tag));
        if tag.contains("set") {
            assigned += tag.matches(['[', '(', '{']).count();
        }
    }
    let mut levels = longest + assigned + text.matches("elif").count();
    if has_namespace(text) {
        refuse_passed_namespace(&tags, at)?;
        levels = levels.max(limits::RECURSION);
    }
    stack::with_room_for(levels, work).unwrap_or_else(|| {
        let message = format!("its expressions have over {} operators", limits::RECURSION);
        Err(Diagnostic::error(Code::Limit, at, message, "compute less in the template"))
    })
}

/// A namespace that is passed around as a whole could come to hold itself.
fn refuse_passed_namespace(tags: &[&str], at: &Location) -> Result<(), Diagnostic> {
    let token = regex(TOKEN, at)?;
    let (mut namespaces, mut whole_values, mut is_unnamed) =
        (HashSet::new(), HashSet::new(), false);
    for found in tags.iter().flat_map(|tag| token.captures_iter(tag)) {
        let [namespace, before, name, after] =
            [1, 2, 3, 4].map(|index| found.get(index).map_or("", |group| group.as_str().trim()));
        if !namespace.is_empty() {
            namespaces.insert(namespace);
        } else if before.is_empty() && after != "." {
            whole_values.insert(name);
            is_unnamed |= name == "namespace" && after == "(";
        }
    }
    if is_unnamed || !namespaces.is_disjoint(&whole_values) {
        let message = "a `namespace()` is used as a whole, and not only through its fields";
        let fix = "write `{% set ns = namespace(…) %}`, and then only `ns.FIELD`";
        return Err(Diagnostic::error(Code::Limit, at, message, fix));
    }
    Ok(())
}
