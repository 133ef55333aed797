//! The environment of a build. The compiler is given it, and never looks at its own process.

use crate::model::environment::PREFIX;
use pilotlight_source::files::{Disk, Unsaved};
use pilotlight_system::secret_forms::{is_reserved_variable, is_secret_variable};
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// The settings that make a build depend on who runs it.
const PERSONAL: &[&str] = &["HOME", "CLOUD_USER", "CLOUD_GROUP", "CLOUD_PATHD", "CLOUD_PATH_PUB"];

#[derive(Clone, Default)]
pub struct Host {
    variables: BTreeMap<String, OsString>,
    /// Variables that the build ignores. Local scripts still get them.
    ignored: &'static [&'static str],
    /// Settings as the build has settled them, which take the place of variables of those names.
    settled: BTreeMap<&'static str, OsString>,
    /// Where `pilotlight` is. The agent is looked for beside it.
    pub(crate) program: PathBuf,
    unsaved: Unsaved,
}

impl Host {
    pub fn new(
        variables: impl IntoIterator<Item = (OsString, OsString)>,
        program: PathBuf,
    ) -> Self {
        let mut host = Self { program, ..Self::default() };
        for (name, value) in variables {
            if let Ok(name) = name.into_string() {
                host.variables.insert(name, value);
            }
        }
        host
    }

    /// Has the compiler read `content` in place of the file at `path`.
    pub fn with_file(mut self, path: &Path, content: &[u8]) -> Self {
        self.unsaved.insert(path, content);
        self
    }

    /// The same host, on which everybody gets the same result.
    pub(crate) fn impersonal(&self) -> Self {
        Self { ignored: PERSONAL, ..self.clone() }
    }

    pub(crate) fn with_settled(&self, settled: BTreeMap<&'static str, OsString>) -> Self {
        Self { settled, ..self.clone() }
    }

    /// A new reader, which has counted nothing against the size limits yet.
    pub(crate) fn disk(&self) -> Disk {
        Disk::with_unsaved(&self.unsaved)
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = (&str, &OsStr)> {
        self.script_variables()
            .filter(|(name, _)| !self.ignored.contains(name) || self.settled.contains_key(name))
    }

    /// The variables that hold credentials, apart from the node's own `CLOUD_ENV_*`.
    pub(crate) fn secrets(&self) -> BTreeMap<String, String> {
        let mut secrets = BTreeMap::new();
        for (name, value) in self.variables().filter(|(name, _)| !name.starts_with(PREFIX)) {
            // Our own variables count as credentials by their names, although most are settings.
            let is_setting =
                is_reserved_variable(name) && !name.ends_with("TOKEN") && !name.ends_with("KEY");
            let value =
                value.to_str().filter(|value| !is_setting && is_secret_variable(name, value));
            secrets.extend(value.map(|value| (name.to_owned(), value.to_owned())));
        }
        secrets
    }

    pub(crate) fn script_variables(&self) -> impl Iterator<Item = (&str, &OsStr)> {
        let given = self.variables.iter().map(|(name, value)| (name.as_str(), value.as_os_str()));
        let settled = self.settled.iter().map(|(name, value)| (*name, value.as_os_str()));
        given.filter(|(name, _)| !self.settled.contains_key(name)).chain(settled)
    }

    /// As in lok8s, an empty setting is no setting.
    pub(crate) fn setting(&self, name: &str) -> Option<&OsStr> {
        let value = self.variables.get(name)?;
        if value.is_empty() || self.ignored.contains(&name) { None } else { Some(value) }
    }

    pub(crate) fn path(&self, name: &str) -> Option<PathBuf> {
        self.setting(name).map(|value| self.expand_home(Path::new(value)))
    }

    /// A path as a spec or an inventory gives it: `~` is expanded, and a relative one starts at `base`.
    pub(crate) fn resolve(&self, path: &str, base: &Path) -> PathBuf {
        base.join(self.expand_home(Path::new(path))).components().collect()
    }

    pub(crate) fn expand_home(&self, path: &Path) -> PathBuf {
        match (path.strip_prefix("~"), self.setting("HOME")) {
            (Ok(rest), Some(home)) => Path::new(home).join(rest),
            _ => path.to_owned(),
        }
    }
}
