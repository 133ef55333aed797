//! What applies a config on the node.

use pilotlight_source::diagnostic::{Code, Diagnostic};
use pilotlight_source::location::Location;

/// Several targets may share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    CloudInit,
    Flatcar,
    Script,
}

impl Platform {
    /// `key` is dotted, as `--skip` takes it.
    pub fn refusal(self, key: &str, reason: &str, at: &Location) -> Diagnostic {
        let (message, fix) = match self {
            Self::Script => (
                format!("a script cannot apply `{key}`: {reason}"),
                format!("use a target that cloud-init boots, or pass --skip {key}"),
            ),
            Self::CloudInit | Self::Flatcar => (
                format!("`{key}` cannot be converted: {reason}"),
                format!("remove it, or pass --skip {key} to do without it"),
            ),
        };
        Diagnostic::error(Code::Unsupported, at, message, fix)
    }
}
