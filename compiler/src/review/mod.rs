//! Looks at a node before it boots: `check`, `explain`, `diff` and `try`.

mod check;
mod contents;
mod diff;
pub mod editor;
mod explain;
mod mask;
mod snippets;
mod trial;
mod unpack;

pub use check::{Check, Format, check, check_alone};
pub use diff::diff;
pub use explain::explain;
pub use mask::has_secret;
pub use snippets::merged as merged_snippets;
pub use trial::{GuestConfig, for_guest};
pub use unpack::is_an_artefact;
