//! The `CLOUD_ENV_*` variables.

use crate::limits;
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::location::Location;
use std::collections::BTreeMap;

pub const PREFIX: &str = "CLOUD_ENV_";

/// Bare names that the shell, the C library or cloud-init give a meaning of their own.
#[rustfmt::skip]
const RESERVED: &[&str] = &[
    "_", "BASH", "BASHOPTS", "BASHPID", "CDPATH", "EUID", "FUNCNAME", "GCONV_PATH", "GLOBIGNORE", "GROUPS",
    "HOME", "HOSTNAME", "IFS", "INSTANCE_ID", "LANG", "LANGUAGE", "LINENO", "LOGNAME", "NOTIFY_SOCKET",
    "OLDPWD", "OPTARG", "OPTIND", "PATH", "PERL5LIB", "POSIXLY_CORRECT", "PPID", "PS4", "PWD", "PYTHONHOME",
    "PYTHONPATH", "RANDOM", "SECONDS", "SHELL", "SHELLOPTS", "SHLVL", "TERM", "TMOUT", "TMPDIR", "TZ", "UID",
    "USER",
];
/// `pl_` is for the variables of the shell that we generate.
const RESERVED_PREFIXES: &[&str] = &["BASH_", "LC_", "LD_", "PILOTLIGHT_", "pl_", PREFIX];

/// Keyed by name without the prefix.
#[derive(Clone, Debug, Default)]
pub struct Environment(BTreeMap<String, Variable>);

#[derive(Clone, Debug)]
struct Variable {
    value: String,
    at: Location,
}

impl Environment {
    /// A later call for the same name wins.
    pub fn set(&mut self, name: &str, value: &str, at: &Location) -> Result<(), Diagnostic> {
        let refuse = |problem: &str, fix: &str| {
            Err(Diagnostic::error(Code::BadVariable, at, format!("{PREFIX}{name} {problem}"), fix))
        };
        if name.is_empty() || !name.bytes().all(is_name_byte) {
            return refuse("is not a valid name", "use only letters, digits and `_`");
        }
        if value.contains('\0') || value.len() > limits::VARIABLE_BYTES {
            return refuse("has a NUL byte or is over 64 KiB", "ship the value as a file");
        }
        self.0.insert(name.to_owned(), Variable { value: value.to_owned(), at: at.clone() });
        Ok(())
    }

    /// What templates and local scripts see.
    pub fn prefixed(&self) -> impl Iterator<Item = (String, String)> {
        self.0.iter().map(|(name, variable)| (format!("{PREFIX}{name}"), variable.value.clone()))
    }

    /// What the node sees: each variable under both names, where the bare one is free.
    pub fn on_node(&self) -> BTreeMap<String, String> {
        let bare = self.0.iter().filter(|(name, _)| is_free(name));
        bare.map(|(name, variable)| (name.clone(), variable.value.clone()))
            .chain(self.prefixed())
            .collect()
    }

    pub fn check(&self, found: &mut Diagnostics) {
        for (name, variable) in self.0.iter().filter(|(name, _)| !is_free(name)) {
            let message = format!(
                "the node gets {PREFIX}{name} only, since `{name}` is reserved or no shell name"
            );
            found.note(Code::VariableNotExported, &variable.at, message);
        }
    }
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn is_free(name: &str) -> bool {
    !RESERVED.contains(&name)
        && !RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        && !name.starts_with(|c: char| c.is_ascii_digit())
}
