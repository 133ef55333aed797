//! Looks at a node before it boots: `check`, `explain` and `diff`.

mod check;
mod diff;
mod explain;
mod secrets;
mod snippets;
mod unpack;

pub use check::{Check, check, check_alone, mention_mended};
pub use diff::diff;
pub use explain::explain;
pub use snippets::merged as merged_snippets;
