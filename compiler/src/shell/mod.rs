//! Shell text: reading what users wrote, and quoting what we write.

mod bounds;
mod calls;
mod defuse;
mod entries;
mod parse;
mod quote;

pub use calls::{Call, is_shell};
pub use entries::{Entries, Entry};
pub use parse::{Script, parse};
pub use quote::{always_quote, join, quote, without_comments};
