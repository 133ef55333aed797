//! The environment of the machine that runs the build.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Host {
    variables: BTreeMap<String, OsString>,
    /// Where the running `pilotlight` is.
    pub(crate) program: PathBuf,
}

impl Host {
    pub fn current() -> Self {
        let named =
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
        Self { variables: named.collect(), program: std::env::current_exe().unwrap_or_default() }
    }

    /// Without the settings that make a build depend on who runs it.
    pub(crate) fn impersonal(mut self) -> Self {
        for name in ["HOME", "CLOUD_USER", "CLOUD_GROUP", "CLOUD_PATHD", "CLOUD_PATH_PUB"] {
            self.variables.remove(name);
        }
        self
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = (&str, &OsStr)> {
        self.variables.iter().map(|(name, value)| (name.as_str(), value.as_os_str()))
    }

    /// As in lok8s, an empty setting is no setting.
    pub(crate) fn setting(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(name).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    pub(crate) fn path(&self, name: &str) -> Option<PathBuf> {
        self.setting(name).map(|value| self.expand_home(Path::new(value)))
    }

    pub(crate) fn expand_home(&self, path: &Path) -> PathBuf {
        match (path.strip_prefix("~"), self.setting("HOME")) {
            (Ok(rest), Some(home)) => Path::new(home).join(rest),
            _ => path.to_owned(),
        }
    }
}
