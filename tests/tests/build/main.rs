//! `pilotlight build`, run as a user runs it.

mod agent_binary;
mod bad_input;
mod bare_metal;
mod command_line;
mod converted_keys;
mod directory;
mod flatcar;
mod lok8s_faults;
mod mistakes;
mod nothing_dropped;
mod providers;
mod shell;
mod spec;
mod templates;

use pilotlight_tests::project::Project;
use std::fs;
use std::os::unix::fs::PermissionsExt;

const BAKED: &[&str] = &["--agent", "baked"];

fn mode(project: &Project, path: &str) -> u32 {
    fs::metadata(project.path(path)).unwrap().permissions().mode() & 0o777
}
