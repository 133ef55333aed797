//! Compiles one description of a node to the formats that first-boot tools read.
//!
//! `input` loads a `Node` from disk and the environment. `target` turns it into bytes, as a pure
//! function. This crate is internal to the workspace: the stable interface is the command line.
#![doc(hidden)]

pub mod fuzz;
mod input;
mod limits;
mod node;
mod output;
mod pipeline;
mod request;
mod review;
mod seeded;
mod shell;
mod target;

pub use input::Host;
pub use pipeline::build;
pub use request::{AgentSource, Assignment, Input, Provider, Request, Servers, Target, WebUrl};
pub use review::{Check, Format, check, diff, explain, for_guest, merged_snippets};
pub use seeded::{Login, user_data};
pub use target::seed_image;
