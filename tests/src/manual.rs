//! The manual's `sh` blocks, which have to run as they stand. `console` blocks need another machine.

use crate::programs;
use crate::project::Project;
use std::process::Command;

/// A page's `sh` blocks, each with its heading.
pub fn blocks(page: &str) -> Vec<(String, String)> {
    let text = std::fs::read_to_string(crate::repository(page)).unwrap();
    let (mut blocks, mut heading) = (Vec::new(), "");
    for (index, part) in text.split("```").enumerate() {
        if index % 2 == 0 {
            heading =
                part.lines().rev().find_map(|line| line.strip_prefix("## ")).unwrap_or(heading);
        } else if let Some(script) = part.strip_prefix("sh\n") {
            blocks.push((heading.to_owned(), script.to_owned()));
        }
    }
    blocks
}

/// The blocks under one heading.
#[track_caller]
pub fn section(page: &str, heading: &str) -> String {
    let script: String = blocks(page)
        .into_iter()
        .filter(|(own, _)| own == heading)
        .map(|(_, script)| script)
        .collect();
    assert!(!script.is_empty(), "{page} has no commands under {heading}");
    script
}

impl Project {
    /// The start of a script that runs here as a reader's shell would, with the examples at hand.
    pub fn as_reader(&self) -> String {
        if !self.path("examples").exists() {
            self.symlink("examples", crate::repository("examples"));
        }
        let programs = programs::pilotlight().parent().unwrap().display().to_string();
        format!(
            "set -eo pipefail; cd {}; export HOME=$PWD/home PATH={programs}:$PATH\n",
            self.path(".").display()
        )
    }

    #[track_caller]
    pub fn follow(&self, script: &str) -> String {
        programs::output_of(Command::new("bash").args(["-c", &(self.as_reader() + script)]))
    }
}
