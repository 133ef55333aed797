//! What passes between nodes, the control plane and its readers, besides the Report itself.
//!
//! Times are milliseconds since 1970, by the server's clock.

mod answers;
mod enrolment;
mod submission;
mod summary;

pub use answers::{Fleet, History, HistoryEntry, Logs};
pub use enrolment::{KeyAnswer, KeyRequest};
pub use submission::{Boot, JOIN_HEADER, Log, Submission};
pub use summary::Summary;

pub fn is_node_name(name: &str) -> bool {
    (1..=253).contains(&name.len())
        && !name.starts_with('.')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

/// A host name without its domain.
pub fn short_name(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

/// Whether a node's host name keeps its domain is up to its distribution.
pub fn is_same_host(one: &str, other: &str) -> bool {
    one == other || short_name(one) == other || short_name(other) == one
}
