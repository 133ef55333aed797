//! Paths, modes and owners of files on a node, each valid by construction.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::Path;

/// Where the Plan and the agent's state live.
pub const OWN_DIRECTORY: &str = "/var/lib/pilotlight";
/// What lies here is gone after a reboot.
pub const VOLATILE_DIRECTORIES: &[&str] = &["/run", "/var/run", "/tmp"];

/// A clean absolute path to a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct NodePath(String);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadPath {
    #[error("is not absolute")]
    Relative,
    #[error("has a `.` or `..` part, a doubled slash or a trailing slash")]
    Unclean,
    #[error("has a control character")]
    Control,
    #[error("is longer than Linux allows (255 bytes a name, 4095 in all)")]
    TooLong,
}

impl TryFrom<String> for NodePath {
    type Error = BadPath;

    fn try_from(path: String) -> Result<Self, BadPath> {
        let relative = path.strip_prefix('/').ok_or(BadPath::Relative)?;
        let mut parts = relative.as_bytes().split(|byte| *byte == b'/');
        if parts.clone().any(|part| matches!(part, b"" | b"." | b"..")) {
            Err(BadPath::Unclean)
        } else if path.chars().any(char::is_control) {
            Err(BadPath::Control)
        } else if path.len() > 255 && (path.len() > 4095 || parts.any(|part| part.len() > 255)) {
            Err(BadPath::TooLong)
        } else {
            Ok(Self(path))
        }
    }
}

impl NodePath {
    /// A path that is spelt out in our own source.
    pub fn fixed(path: &'static str) -> Self {
        debug_assert!(Self::try_from(path.to_owned()).is_ok());
        Self(path.to_owned())
    }

    /// A file in pilotlight's own directory, by a name of our own making.
    pub fn own(name: &str) -> Self {
        Self(format!("{OWN_DIRECTORY}/{name}"))
    }

    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether this is `directory` or lies beneath it.
    pub fn is_within(&self, directory: &str) -> bool {
        self.0.strip_prefix(directory).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// The directories above this path, nearest first, without `/`.
    pub fn parents(&self) -> impl Iterator<Item = &str> {
        let slashes = self.0.rmatch_indices('/').filter(|(index, _)| *index > 0);
        slashes.filter_map(|(index, _)| self.0.get(..index))
    }
}

impl AsRef<Path> for NodePath {
    fn as_ref(&self) -> &Path {
        Path::new(&self.0)
    }
}

impl std::borrow::Borrow<str> for NodePath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for NodePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Permission bits, with setuid, setgid and sticky.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Mode(u32);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a mode is an octal number from 0000 to 7777")]
pub struct BadMode;

impl Mode {
    pub const PRIVATE: Self = Self(0o600);
    pub const PRIVATE_EXECUTABLE: Self = Self(0o700);
    pub const PUBLIC: Self = Self(0o644);
    pub const PUBLIC_EXECUTABLE: Self = Self(0o755);
    /// What a config directory's files get without a `.stat`.
    pub const DIRECTORY_DEFAULT: Self = Self(0o655);

    pub fn from_bits(bits: i128) -> Result<Self, BadMode> {
        u32::try_from(bits).ok().filter(|bits| *bits <= 0o7777).map(Self).ok_or(BadMode)
    }

    pub fn from_octal(text: &str) -> Result<Self, BadMode> {
        let digits = text.strip_prefix("0o").unwrap_or(text);
        Self::from_bits(i128::from_str_radix(digits, 8).map_err(|_| BadMode)?)
    }

    pub fn bits(self) -> u32 {
        self.0
    }

    /// Whether it has the setuid, setgid or sticky bit.
    pub fn is_special(self) -> bool {
        self.0 > 0o777
    }

    /// Root may run a file that has any execute bit.
    pub fn is_executable(self) -> bool {
        self.0 & 0o111 != 0
    }
}

impl TryFrom<String> for Mode {
    type Error = BadMode;

    fn try_from(text: String) -> Result<Self, BadMode> {
        Self::from_octal(&text)
    }
}

impl From<Mode> for String {
    fn from(mode: Mode) -> Self {
        mode.to_string()
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04o}", self.0)
    }
}

/// The name of a user or a group.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct AccountName(String);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadAccount {
    #[error("cloud-init takes names here, not numeric ids")]
    Numeric,
    #[error(
        "a name starts with a letter or `_`, and has at most 32 letters, digits, `_`, `.` or `-`"
    )]
    Unsafe,
}

impl TryFrom<String> for AccountName {
    type Error = BadAccount;

    fn try_from(name: String) -> Result<Self, BadAccount> {
        let stem = name.strip_suffix('$').unwrap_or(&name);
        if name.parse::<i64>().is_ok() {
            Err(BadAccount::Numeric)
        } else if name.len() <= 32
            && stem.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && stem.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
        {
            Ok(Self(name))
        } else {
            Err(BadAccount::Unsafe)
        }
    }
}

impl AccountName {
    /// A name that is spelt out in our own source.
    pub fn fixed(name: &'static str) -> Self {
        debug_assert!(Self::try_from(name.to_owned()).is_ok());
        Self(name.to_owned())
    }

    pub fn root() -> Self {
        Self::fixed("root")
    }

    pub fn is_root(&self) -> bool {
        self.0 == "root"
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for AccountName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    pub user: AccountName,
    pub group: AccountName,
}

impl Owner {
    pub fn root() -> Self {
        Self { user: AccountName::root(), group: AccountName::root() }
    }

    /// Reads `user:group`. As in cloud-init, a part that is left out stays root.
    pub fn parse(text: &str) -> Result<Self, BadAccount> {
        let (user, group) = text.split_once(':').unwrap_or((text, ""));
        let name = |part: &str| match part.trim() {
            "" => Ok(AccountName::root()),
            part => AccountName::try_from(part.to_owned()),
        };
        Ok(Self { user: name(user)?, group: name(group)? })
    }

    pub fn is_root(&self) -> bool {
        self.user.is_root() && self.group.is_root()
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.user, self.group)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_must_be_clean() {
        let cases = [
            ("etc/x", BadPath::Relative),
            ("/", BadPath::Unclean),
            ("/a//b", BadPath::Unclean),
            ("/a/../b", BadPath::Unclean),
            ("/a/", BadPath::Unclean),
            ("/a\nb", BadPath::Control),
        ];
        for (path, error) in cases {
            assert_eq!(NodePath::try_from(path.to_owned()), Err(error));
        }
    }

    #[test]
    fn within_compares_whole_names() {
        let path = NodePath::fixed("/home/ann/x");
        assert!(path.is_within("/home/ann"));
        assert!(!path.is_within("/home/an"));
        assert_eq!(path.parents().collect::<Vec<_>>(), ["/home/ann", "/home"]);
    }

    #[test]
    fn owners_take_partial_forms() {
        assert_eq!(Owner::parse("ann").unwrap().to_string(), "ann:root");
        assert_eq!(Owner::parse(":adm").unwrap().to_string(), "root:adm");
        assert_eq!(Owner::parse("1000:1000"), Err(BadAccount::Numeric));
        assert_eq!(Owner::parse("a:b:c"), Err(BadAccount::Unsafe));
    }
}
