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

const BAKED: &[&str] = &["--agent", "baked"];
