//! Settles how a directory is built: flags win over the spec or the inventory, and those over `CLOUD_*`.

use super::Context;
use super::Host;
use super::directives::split_modules;
use super::variables::Declared;
use crate::model::groups::parse_account;
use crate::model::history::MachineHistory;
use pilotlight_protocol::file::{AccountName, Owner};
use pilotlight_source::diagnostic::{Code, Diagnostic};
use pilotlight_source::files;
use pilotlight_source::location::{Located, Location};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The path, which has to be a directory.
pub fn directory(path: &Located<PathBuf>) -> Result<&Path, Diagnostic> {
    if path.value.is_dir() {
        return Ok(&path.value);
    }
    let problem = if path.value.exists() { "is not a directory" } else { "does not exist" };
    let message = format!("{} {problem}", path.value.display());
    let fix = "correct the path; in a file, a relative path starts from that file's directory";
    Err(Diagnostic::error(Code::MissingPath, &path.at, message, fix))
}

/// What a spec or an inventory says.
#[derive(Clone, Default)]
pub struct Stated {
    pub path: Option<Located<PathBuf>>,
    pub library: Option<Located<PathBuf>>,
    pub modules: Option<Vec<Located<String>>>,
    pub user: Option<Located<String>>,
    pub group: Option<Located<String>>,
    pub ssh_pub_path: Option<Located<PathBuf>>,
    /// A later one wins.
    pub variables: Vec<Declared>,
    pub server: Option<Located<String>>,
    pub machine: Option<MachineHistory>,
}

pub struct Choices {
    /// The built-in default if there is none.
    pub path: Option<Located<PathBuf>>,
    pub library: Option<Located<PathBuf>>,
    /// Strongest first.
    pub modules: Vec<Located<String>>,
    pub owner: Located<Owner>,
    /// In edition 1, `~/.ssh` if there is none.
    pub ssh_pub_path: Option<Located<PathBuf>>,
    pub variables: Vec<Declared>,
    pub server: Option<Located<String>>,
}

impl Choices {
    pub fn for_directory(path: Option<&Path>, context: &mut Context<'_>) -> Self {
        let path = path.map(|path| Located { value: path.to_owned(), at: files::location(path) });
        Self::settle(Stated { path, ..Stated::default() }, context)
    }

    pub fn settle(stated: Stated, context: &mut Context<'_>) -> Self {
        let (request, host) = (context.request, context.host);
        let text = |name: &str| {
            given(host.setting(name).map(|value| value.to_string_lossy().into_owned()), name)
        };
        let path = |name: &str| given(host.path(name), name);
        let path_flag = |path: &Option<PathBuf>, flag: &str| {
            given(path.as_deref().map(|path| host.expand_home(path)), flag)
        };

        let user =
            given(request.user.clone(), "--user").or(stated.user).or_else(|| text("CLOUD_USER"));
        let group = given(request.group.clone(), "--group")
            .or(stated.group)
            .or_else(|| text("CLOUD_GROUP"));
        let mut account = |name: &Option<Located<String>>| {
            let parsed = name
                .as_ref()
                .and_then(|name| context.found.take(parse_account(&name.value, &name.at)));
            parsed.unwrap_or_else(AccountName::root)
        };
        let owner = Owner { user: account(&user), group: account(&group) };
        context.history.machine = stated.machine;
        Self {
            path: stated.path,
            library: path_flag(&request.library, "--library")
                .or(stated.library)
                .or_else(|| path("CLOUD_PATH_LIB")),
            modules: given(request.modules.clone(), "--modules")
                .as_ref()
                .map(split_modules)
                .or(stated.modules)
                .or_else(|| text("CLOUD_PATHD").as_ref().map(split_modules))
                .unwrap_or_default(),
            owner: Located {
                value: owner,
                at: user.map_or_else(|| Location::new("--user"), |user| user.at),
            },
            ssh_pub_path: path_flag(&request.ssh_pub_path, "--ssh-pub-path")
                .or(stated.ssh_pub_path)
                .or_else(|| path("CLOUD_PATH_PUB")),
            variables: stated.variables,
            server: stated.server,
        }
    }

    /// As lok8s exports them to templates and local scripts.
    pub fn as_variables(&self, host: &Host) -> BTreeMap<&'static str, OsString> {
        let Owner { user, group } = &self.owner.value;
        let modules: Vec<&str> = self.modules.iter().map(|module| module.value.as_str()).collect();
        let path = |path: &Option<Located<PathBuf>>| path.as_ref().map(|path| path.value.clone());
        let keys = path(&self.ssh_pub_path).or_else(|| Some(host.path("HOME")?.join(".ssh")));
        BTreeMap::from([
            ("CLOUD_PATH", path(&self.path).unwrap_or_default().into()),
            ("CLOUD_PATH_LIB", path(&self.library).unwrap_or_default().into()),
            ("CLOUD_PATH_PUB", keys.unwrap_or_default().into()),
            ("CLOUD_PATHD", modules.join(":").into()),
            ("CLOUD_USER", user.to_string().into()),
            ("CLOUD_GROUP", group.to_string().into()),
        ])
    }
}

fn given<T>(value: Option<T>, source: &str) -> Option<Located<T>> {
    value.map(|value| Located { value, at: Location::new(source) })
}
