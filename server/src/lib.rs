//! The control plane: a NoCloud datasource, a store of nodes' reports, and a page to see them on.
//!
//! This crate is internal to the workspace. The stable interfaces are the command line and the
//! routes in `openapi.json`.
#![doc(hidden)]

mod app;
mod error;
mod fleet;
mod inventory;
mod limits;
mod listener;
mod log;
mod metrics;
mod options;
mod routes;
mod snippets;
mod store;

pub use error::Error;
pub use listener::serve;
pub use options::Options;
