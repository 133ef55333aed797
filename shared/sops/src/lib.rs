//! Age-encrypted SOPS files, in YAML or JSON, with no sops binary.
//!
//! A value is named by its path: the keys that lead to it, such as `["k3s", "token"]`.
//! This crate is internal to the workspace.
#![doc(hidden)]

mod cipher;
mod decrypt;
mod document;
mod edit;
mod environment;
mod error;
mod file;
mod fuzz;
mod identities;
mod selectors;
mod stored;

pub use environment::Environment;
pub use error::SopsError;
pub use file::SopsFile;
pub use fuzz::fuzz;
pub use stored::{StoredValue, stored_values};
