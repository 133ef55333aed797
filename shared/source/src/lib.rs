//! Reads the files that people write, and says what is wrong in them and where.
//!
//! This crate is internal to the workspace. The stable interfaces are the binaries and the
//! versioned JSON formats.
#![doc(hidden)]

pub mod boots;
pub mod diagnostic;
pub mod excerpt;
pub mod fields;
pub mod files;
pub mod inventory;
pub mod limits;
pub mod location;
pub mod netboot;
pub mod netplan;
pub mod ssh_key;
pub mod text;
pub mod yaml;
