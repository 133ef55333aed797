//! What crosses a machine boundary: the Plan, the Report and the fleet API's types.
//!
//! This crate is internal to the workspace. The stable interfaces are the binaries and the
//! versioned JSON formats.
#![doc(hidden)]

pub mod check;
pub mod disk;
pub mod entries;
pub mod facts;
pub mod file;
pub mod fleet;
pub mod index;
pub mod plan;
pub mod prefix;
pub mod report;
pub mod sealed;
pub mod secrets;
pub mod snippet;
pub mod table;
pub mod terminal;
pub mod versioned;
