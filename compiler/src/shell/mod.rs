//! Shell text: reading what users wrote, and quoting what we write.

mod bounds;
mod calls;
mod conditions;
mod defuse;
mod dialect;
mod downloads;
mod entries;
mod habits;
mod inner;
mod parse;
mod places;
mod quote;
mod syntax;
mod tree;
mod unwatch;
mod watch;

pub use calls::{Call, is_script_flag, is_shell};
pub use entries::{Entries, Entry};
pub use habits::{Habits, habits};
pub use parse::{Script, parse};
pub use quote::{always_quote, join, quote, without_comments};
pub use syntax::{Mistake, MistakeKind, Syntax, syntax};
pub use unwatch::{hidden_from_trace, without_watching};
pub use watch::{Watched, Watcher};
