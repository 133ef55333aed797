//! ProxOps' `clusters/NAME/config.yaml`, which says where a cluster is and how to get in.

use crate::Error;
use pilotlight_source::fields;
use pilotlight_source::files::Disk;
use pilotlight_source::yaml::{self, Yaml};
use std::path::{Path, PathBuf};

const CONFIG: &str = "config.yaml";
const COMPOSITION: &str = "resources.yaml";

pub struct Cluster {
    /// Of its `config.yaml`.
    pub path: PathBuf,
    pub url: String,
    /// If there are any, no other node may be touched.
    pub nodes: Vec<String>,
    pub ca_file: Option<PathBuf>,
    pub secrets_file: Option<PathBuf>,
    /// An incomplete one is an error only where it is needed.
    pub token: Option<Result<TokenParts, String>>,
}

/// The names of entries in the secrets file.
pub struct TokenParts {
    pub user: String,
    pub id: String,
    pub secret: String,
}

/// The configs that an argument leads to: as a repository, a cluster's directory, or a file in that.
pub fn configs(argument: &Path) -> Vec<PathBuf> {
    let mut configs = vec![argument.join(CONFIG)];
    if argument.file_name().is_some_and(|name| name == CONFIG || name == COMPOSITION) {
        configs.push(argument.with_file_name(CONFIG));
    }
    let clusters = argument.join("clusters").read_dir().into_iter().flatten().flatten();
    configs.extend(clusters.map(|entry| entry.path().join(CONFIG)));
    configs.retain(|path| path.is_file());
    configs.sort();
    configs
}

fn read_yaml(path: &Path) -> Result<Yaml, Error> {
    let read = || {
        let file = Disk::default().read_argument(path)?;
        let documents = yaml::read_all(&file.text()?, &file.at)?;
        let first = documents.into_iter().next();
        Ok(first.map_or_else(|| Yaml::map([], &file.at), |document| document.root))
    };
    read().map_err(|error: pilotlight_source::diagnostic::Diagnostic| {
        Error::Refused(format!("{}: {}", error.at, error.message))
    })
}

fn text(map: &Yaml, key: &str) -> Option<String> {
    let text = map.get(key).filter(|value| !value.is_null())?.spelling()?.trim();
    (!text.is_empty()).then(|| text.to_owned())
}

impl Cluster {
    /// `None` if the file is something else, such as a manifest.
    pub fn read(path: &Path) -> Result<Option<Self>, Error> {
        let root = read_yaml(path)?;
        let Some(pve) = root.get("pve") else { return Ok(None) };
        let refuse = |at: &Yaml, problem: &str| Error::Refused(format!("{}: {problem}", at.at));
        let clusters = pve.get("clusters").and_then(Yaml::as_map);
        let clusters: Vec<_> = clusters.iter().flat_map(|map| map.iter()).collect();
        let [(_, cluster)] = clusters[..] else {
            // This is the config of a whole ProxOps process, and says nothing about its directory.
            return Ok(None);
        };
        // A misspelt `nodes` would lift the cluster's boundary.
        for (key, _) in cluster.as_map().iter().flat_map(|map| map.iter()) {
            let name = key.spelling().unwrap_or_default();
            if !["base-url", "nodes", "secrets-file", "secrets"].contains(&name) {
                let problem = format!(
                    "there is no `{name}`; a cluster has base-url, nodes, secrets-file and secrets"
                );
                return Err(refuse(key, &problem));
            }
        }
        let mut nodes = Vec::new();
        let listed = cluster.get("nodes").filter(|nodes| !nodes.is_null());
        for node in listed.map(fields::one_or_many).unwrap_or_default() {
            let name = node.spelling().ok_or_else(|| refuse(node, "this is no node's name"))?;
            nodes.push(name.trim().to_owned());
        }
        let directory = path.parent().unwrap_or(path);
        let names = cluster.get("secrets").and_then(|secrets| secrets.get("pve"));
        let parts = |names: &Yaml| {
            Some(TokenParts {
                user: text(names, "user")?,
                id: text(names, "token-id")?,
                secret: text(names, "token")?,
            })
        };
        let incomplete = "a token needs `user`, `token-id` and `token`; logging in with a password is not supported";
        let token = names
            .filter(|names| !names.is_null())
            .map(|names| parts(names).ok_or_else(|| format!("{}: {incomplete}", names.at)));
        let mut ca_file = text(pve, "ca-file").map(|file| directory.join(file));
        let repository = directory.join("../..");
        if ca_file.is_none() && repository.join("proxops.yaml").is_file() {
            let shared = read_yaml(&repository.join("proxops.yaml"))?;
            ca_file = shared
                .get("pve")
                .and_then(|pve| text(pve, "ca-file"))
                .map(|file| repository.join(file));
        }
        Ok(Some(Self {
            path: path.to_owned(),
            url: text(cluster, "base-url")
                .ok_or_else(|| refuse(cluster, "`base-url` is missing"))?,
            nodes,
            ca_file,
            secrets_file: text(cluster, "secrets-file").map(|file| directory.join(file)),
            token,
        }))
    }

    pub fn is_at(&self, url: &str) -> bool {
        self.url.trim_end_matches('/') == url.trim().trim_end_matches('/')
    }

    /// The list of the manifests that belong to this cluster.
    pub fn composition(&self) -> Option<PathBuf> {
        Some(self.path.with_file_name(COMPOSITION)).filter(|path| path.is_file())
    }
}
