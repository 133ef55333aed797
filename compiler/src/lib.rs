//! Compiles one description of a node to the formats that first-boot tools read.
//!
//! `input` loads a `Node` from disk and the environment. `target` turns it into bytes, as a pure
//! function. This crate is internal to the workspace: the stable interface is the command line.
#![doc(hidden)]

mod diagnostic;
mod input;
mod limits;
mod node;
mod output;
mod pipeline;
mod request;
mod shell;
mod target;

pub use diagnostic::{Diagnostic, Severity};
pub use input::Host;
pub use pipeline::build;
pub use request::{AgentSource, Assignment, Input, Provider, Request, Servers, Target, WebUrl};
