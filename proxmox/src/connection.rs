//! Settles which cluster is meant, and with which token: flags win over a cluster's `config.yaml`.

use crate::Error;
use crate::api::Client;
use crate::cluster::{self, Cluster, TokenParts};
use crate::environment::Environment;
use crate::options::Access;
use crate::secrets::Secrets;
use std::path::PathBuf;

pub struct Connection {
    pub secrets: Option<Secrets>,
    /// If there are any, no other node may be touched.
    pub nodes: Vec<String>,
    /// The arguments, with a cluster's composition in place of each that names the cluster.
    pub manifests: Vec<PathBuf>,
    url: String,
    ca_file: Option<PathBuf>,
    token: Option<String>,
}

impl Connection {
    pub fn settle(
        access: &Access,
        arguments: &[PathBuf],
        environment: &Environment,
    ) -> Result<Self, Error> {
        let cluster = only_cluster(arguments, access.url.is_some())?;
        let Some(url) = access.url.as_ref().or(cluster.as_ref().map(|cluster| &cluster.url)) else {
            let problem = "pass --url, or name a directory that has a ProxOps config.yaml";
            return Err(Error::Refused(problem.to_owned()));
        };
        // A cluster's own token goes to no other address. With --url, the environment's comes first.
        let is_alike = |own: &str| own.trim_end_matches('/') == url.trim_end_matches('/');
        let followed = cluster.as_ref().filter(|cluster| {
            access.url.is_none() || (is_alike(&cluster.url) && environment.api_token.is_none())
        });
        let secrets_file =
            access.secrets.as_ref().or(followed.and_then(|own| own.secrets_file.as_ref()));
        let secrets = Secrets::open(secrets_file.map(PathBuf::as_path), &environment.sops)?;
        let token = match (followed.and_then(|cluster| cluster.token.as_ref()), &secrets) {
            (Some(parts), Some(secrets)) => Some(token(parts, secrets)?),
            _ => environment.api_token.clone(),
        };
        let has_trust = access.fingerprint.is_some() || access.insecure;
        let own_ca = followed.and_then(|cluster| cluster.ca_file.clone()).filter(|_| !has_trust);
        let mut manifests = arguments.to_vec();
        if let Some(cluster) = followed
            && let Some(composition) = cluster.composition()
        {
            let names_it = |path: &&mut PathBuf| !cluster::configs(path).is_empty();
            manifests.iter_mut().filter(names_it).for_each(|path| path.clone_from(&composition));
        }
        Ok(Self {
            secrets,
            manifests,
            url: url.clone(),
            ca_file: access.ca_file.clone().or(own_ca),
            token,
            nodes: cluster.map(|cluster| cluster.nodes).unwrap_or_default(),
        })
    }

    pub fn client(&self, access: &Access) -> Result<Client, Error> {
        let (ca_file, secrets) = (self.ca_file.as_deref(), self.secrets.as_ref());
        Ok(Client::new(&self.url, ca_file, access, self.token.clone(), secrets)?)
    }
}

/// With `--url`, no config is needed, so one that is unclear stops nothing.
fn only_cluster(arguments: &[PathBuf], has_url: bool) -> Result<Option<Cluster>, Error> {
    let mut clusters: Vec<Cluster> = Vec::new();
    for path in arguments.iter().flat_map(|argument| cluster::configs(argument)) {
        let is_same = |other: &Cluster| other.path.canonicalize().ok() == path.canonicalize().ok();
        if clusters.iter().any(is_same) {
            continue;
        }
        match Cluster::read(&path) {
            Ok(cluster) => clusters.extend(cluster),
            Err(error) if has_url => crate::console::remark(format_args!(
                "pilotlight: warning: {error}; this config is not used"
            )),
            Err(error) => return Err(error),
        }
    }
    match &clusters[..] {
        [_, _, ..] if has_url => Ok(None),
        [one, other, ..] => Err(Error::Refused(format!(
            "{} and {} are two clusters; name the directory of one",
            one.path.display(),
            other.path.display()
        ))),
        _ => Ok(clusters.pop()),
    }
}

fn token(parts: &TokenParts, secrets: &Secrets) -> Result<String, Error> {
    let part = |name: &str| {
        let problem = || {
            Error::Refused(format!(
                "the secrets file has no `secrets.{name}`, which config.yaml names"
            ))
        };
        secrets.credential(name).ok_or_else(problem)
    };
    Ok(format!("{}!{}={}", part(&parts.user)?, part(&parts.id)?, part(&parts.secret)?))
}
