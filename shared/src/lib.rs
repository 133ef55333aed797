//! What crosses a machine boundary (Plan, Report), and the few things both sides need.
//!
//! This crate is internal to the workspace. The stable interfaces are the binaries and the
//! versioned JSON formats.
#![doc(hidden)]

pub mod atomic;
pub mod digest;
pub mod disk;
pub mod duration;
pub mod facts;
pub mod file;
pub mod fleet;
pub mod http;
pub mod location;
pub mod log;
pub mod netplan;
pub mod plan;
pub mod process;
pub mod redact;
pub mod report;
pub mod snippet;
pub mod stdout;
pub mod table;
pub mod text;
pub mod versioned;
pub mod yaml;
