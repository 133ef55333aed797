//! The control plane: network boot, a NoCloud datasource, a store of nodes' reports, and a page to see them on.
//!
//! This crate is internal to the workspace. The stable interfaces are the command line and the
//! routes that `/openapi.json` describes.
#![doc(hidden)]

mod app;
mod artefacts;
mod error;
mod inventory;
mod limits;
mod listener;
mod listing;
mod log;
mod machines;
mod metrics;
mod netboot;
mod options;
mod records;
mod routes;
mod snippets;
mod stamp;
mod store;
mod tls;
mod upkeep;
mod uploads;
mod webhook;

pub use error::Error;
pub use listener::serve;
pub use options::{LogFormat, Options};
