//! What our programs need of the system that they run on: processes, atomic files, HTTP, masking,
//! sealing.
//!
//! This crate is internal to the workspace. The stable interfaces are the binaries and the
//! versioned JSON formats.
#![doc(hidden)]

pub mod atomic;
pub mod clock;
pub mod digest;
pub mod duration;
mod fingerprint;
pub mod http;
pub mod log;
pub mod process;
pub mod redact;
pub mod seal;
pub mod secret_forms;
pub mod stdout;
