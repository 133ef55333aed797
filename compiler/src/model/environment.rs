//! The `CLOUD_ENV_*` variables.

use crate::limits;
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_system::redact::Secrets;
use pilotlight_system::secret_forms::is_secret_variable;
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

#[derive(Clone, Debug, Default)]
pub struct Environment {
    /// By name without the prefix.
    variables: BTreeMap<String, Variable>,
    /// The secrets that reach the node, in a variable or in anything else.
    pub held: Vec<HeldSecret>,
    /// From the file of secrets, if it was decrypted.
    pub salt: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub value: String,
    pub at: Location,
    /// The name of the secret that it is.
    pub secret: Option<String>,
    /// Some `vars` has it.
    pub is_listed: bool,
    /// Where it was given a value that did not count.
    pub shadows: Vec<Location>,
    pub for_steps: Names,
    /// Under cloud-init, `bootcmd` runs before the Plan is on the node, and needs its own copy.
    pub for_bootcmd: Names,
}

/// Whether the node has a variable as `X`, and as `CLOUD_ENV_X`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Names {
    pub bare: bool,
    pub prefixed: bool,
}

impl Names {
    pub const NONE: Self = Self { bare: false, prefixed: false };
    pub const BOTH: Self = Self { bare: true, prefixed: true };
}

#[derive(Clone, Debug)]
pub struct HeldSecret {
    pub name: String,
    /// Its value, or the content of a file that was made from it.
    pub text: String,
}

/// Variables as a shell is to have them.
#[derive(Default)]
pub struct Exports {
    pub values: BTreeMap<String, String>,
    /// A secret's second name leads to its first, so that its value is written once.
    pub aliases: BTreeMap<String, String>,
}

impl Variable {
    pub fn new(value: &str, at: &Location) -> Self {
        Self {
            value: value.to_owned(),
            at: at.clone(),
            secret: None,
            is_listed: false,
            shadows: Vec::new(),
            for_steps: Names::BOTH,
            for_bootcmd: Names::NONE,
        }
    }

    /// It comes from the file of secrets, or is a credential by its name or its form.
    pub fn is_secret(&self, name: &str) -> bool {
        self.secret.is_some() || is_secret_variable(name, &self.value)
    }
}

impl Environment {
    /// A later call for the same name wins.
    pub fn set(&mut self, name: &str, variable: Variable) -> Result<(), Diagnostic> {
        let refuse = |problem: &str, fix: &str| {
            Err(Diagnostic::error(
                Code::BadVariable,
                &variable.at,
                format!("{PREFIX}{name} {problem}"),
                fix,
            ))
        };
        if name.is_empty() || !name.bytes().all(is_name_byte) {
            return refuse("is not a valid name", "use only letters, digits and `_`");
        }
        if variable.value.contains('\0') || variable.value.len() > limits::VARIABLE_BYTES {
            return refuse("has a NUL byte or is over 64 KiB", "ship the value as a file");
        }
        self.variables.insert(name.to_owned(), variable);
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&Variable> {
        self.variables.get(name)
    }

    pub fn entry(&self, name: &str) -> Option<(&str, &Variable)> {
        self.variables.get_key_value(name).map(|(name, variable)| (name.as_str(), variable))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Variable)> {
        self.variables.iter().map(|(name, variable)| (name.as_str(), variable))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&str, &mut Variable)> {
        self.variables.iter_mut().map(|(name, variable)| (name.as_str(), variable))
    }

    /// What templates and local scripts see.
    pub fn prefixed(&self) -> impl Iterator<Item = (String, String)> {
        self.iter().map(|(name, variable)| (format!("{PREFIX}{name}"), variable.value.clone()))
    }

    pub fn for_steps(&self) -> Exports {
        self.exports(|variable| variable.for_steps)
    }

    /// A bare name is left out where it is not free.
    pub fn exports(&self, names_of: impl Fn(&Variable) -> Names) -> Exports {
        let mut exports = Exports::default();
        for (name, variable) in self.iter() {
            let (names, prefixed) = (names_of(variable), format!("{PREFIX}{name}"));
            if names.prefixed {
                exports.values.insert(prefixed.clone(), variable.value.clone());
            }
            if !(names.bare && is_free(name)) {
                continue;
            }
            if names.prefixed && variable.secret.is_some() {
                exports.aliases.insert(name.to_owned(), prefixed);
            } else {
                exports.values.insert(name.to_owned(), variable.value.clone());
            }
        }
        exports
    }

    /// The values of its secrets.
    pub fn secret_values(&self) -> impl Iterator<Item = &str> {
        let secrets = self.variables.values().filter(|variable| variable.secret.is_some());
        let held = self.held.iter().map(|held| held.text.as_str());
        secrets.map(|variable| variable.value.as_str()).chain(held)
    }

    /// Masks its secrets, and the variables whose names say that they are secret.
    pub fn masks(&self) -> Secrets {
        let mut masks = Secrets::default();
        for (name, variable) in self.iter() {
            masks.add_variable(name, &variable.value);
        }
        for value in self.secret_values() {
            masks.add(value);
        }
        masks
    }

    pub fn check(&self, found: &mut Diagnostics) {
        for (name, variable) in
            self.iter().filter(|(name, variable)| variable.for_steps.bare && !is_free(name))
        {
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
