//! Compiles one description of a node to the formats that first-boot tools read.
//!
//! `input` loads a `Document` from files and the environment. `model` parses it into a `Node`.
//! `lower` turns that into files, units and a Plan, and `emit` turns those into bytes. This crate is
//! internal to the workspace: the stable interface is the command line.
#![doc(hidden)]

mod emit;
pub mod fuzz;
mod image;
mod input;
mod limits;
mod lower;
mod model;
mod output;
mod pipeline;
mod request;
mod review;
mod scaffold;
mod seal;
mod seeded;
mod shell;
mod stack;
mod syntax;

pub use emit::{Artefact, seed_image};
pub use input::{Host, Progress};
pub use pipeline::{Built, build, compile};
pub use request::{
    AgentSource, Assignment, Input, Provider, Request, Revision, Servers, Target, WebUrl,
};
pub use review::{
    Check, Format, GuestConfig, check, diff, editor, explain, for_guest, merged_snippets,
};
pub use scaffold::{import, init};
pub use seeded::{LOGIN_PLACE, Login, Seeded, user_data};
