//! The command line, for the program and for what is generated from it. Internal to the workspace.
#![doc(hidden)]

pub mod arguments;
