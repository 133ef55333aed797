//! The project's one YAML reader and writer. Values mean what they mean to PyYAML, because that
//! is what cloud-init reads them with.

mod read;
mod scalar;
mod syntax;
mod tabs;
mod value;
mod write;

pub use read::{
    Document, DuplicateKey, check_syntax, read, read_all, read_layer, read_like_sops,
    read_with_list,
};
pub use tabs::stray_tabs;
pub use value::{Mapping, Value, Yaml, from_json};
pub use write::{Charset, WriteError, write};

use crate::location::Location;

/// Messages never quote a value: it may be a secret.
#[derive(Debug, thiserror::Error)]
#[error("{at}: {message}")]
pub struct YamlError {
    pub at: Location,
    pub kind: YamlErrorKind,
    pub message: String,
    pub fix: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum YamlErrorKind {
    Syntax,
    /// PyYAML would read it.
    Stricter,
    Limit,
}

impl YamlError {
    fn syntax(at: &Location, message: impl Into<String>, fix: &'static str) -> Self {
        Self { at: at.clone(), kind: YamlErrorKind::Syntax, message: message.into(), fix }
    }

    fn limit(at: &Location, message: String, fix: &'static str) -> Self {
        Self { at: at.clone(), kind: YamlErrorKind::Limit, message, fix }
    }
}
