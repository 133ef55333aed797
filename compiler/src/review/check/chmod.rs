//! Which files the config's own shell makes executable.

use super::scripts::Scripts;
use pilotlight_protocol::file::{Mode, NodePath};
use std::collections::HashSet;

#[derive(Default)]
pub struct MadeExecutable<'a> {
    /// Paths, directories and bare names, as `chmod` is given them.
    names: HashSet<&'a str>,
    /// A pattern, a variable, a search or shell that we cannot read could mean any file.
    may_be_any: bool,
}

impl<'a> MadeExecutable<'a> {
    pub fn by(scripts: &'a Scripts<'_>) -> Self {
        let mut made = Self { may_be_any: scripts.has_gaps(), ..Self::default() };
        for call in scripts.calls() {
            // It may also be an argument, as of `find -exec`, `xargs` or `su -c`.
            let words = call.words().flat_map(str::split_whitespace);
            let after = words.skip_while(|word| word.rsplit('/').next() != Some("chmod")).skip(1);
            let mut operands = after.filter(|word| !word.starts_with('-'));
            if !operands.next().is_some_and(adds_execute) {
                continue;
            }
            let paths: Vec<&str> = operands.collect();
            made.may_be_any |=
                paths.is_empty() || paths.iter().any(|path| path.contains(['*', '?', '$', '{']));
            made.names.extend(
                paths.iter().map(|path| path.trim_start_matches("./").trim_end_matches('/')),
            );
        }
        made
    }

    pub fn may_include(&self, path: &NodePath) -> bool {
        self.may_be_any
            || self.names.contains(path.as_str())
            || self.names.contains(path.name())
            || path.parents().any(|parent| self.names.contains(parent))
    }
}

/// Reads a mode such as `0755` or `go-w,u+x`. A variable may be either.
fn adds_execute(mode: &str) -> bool {
    if let Ok(mode) = Mode::from_octal(mode) {
        return mode.is_executable();
    }
    let mut is_adding = false;
    for symbol in mode.chars() {
        match symbol {
            '+' | '=' => is_adding = true,
            '-' | ',' => is_adding = false,
            'x' if is_adding => return true,
            '$' => return true,
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modes_are_read_as_chmod_reads_them() {
        for mode in ["755", "0700", "111", "+x", "a=rx", "go-w,u+x", "$MODE"] {
            assert!(adds_execute(mode), "{mode}");
        }
        for mode in ["644", "0600", "7644", "a-x", "u+r-x", "u+w,g-x"] {
            assert!(!adds_execute(mode), "{mode}");
        }
    }
}
