//! Shell text: reading what users wrote, and quoting what we write.

mod bounds;
mod calls;
mod conditions;
mod defuse;
mod downloads;
mod entries;
mod parse;
mod places;
mod quote;
mod watch;

pub use calls::{Call, is_shell};
pub use entries::{Entries, Entry};
pub use parse::{Script, parse};
pub use quote::{always_quote, join, quote, without_comments};
pub use watch::{Watched, Watcher, without_watching};
