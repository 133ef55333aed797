//! `pilotlight build`, run as a user runs it.

mod agent_binary;
mod bad_input;
mod command_line;
mod directory;
mod lok8s_faults;
mod providers;
mod shell;
mod spec;

const BAKED: &[&str] = &["--agent", "baked"];
