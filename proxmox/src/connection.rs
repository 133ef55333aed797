//! Settles which cluster is meant, and with which token: flags win over a cluster's `config.yaml`.

use crate::Error;
use crate::api::Client;
use crate::cluster::{self, Cluster, TokenParts};
use crate::environment::Environment;
use crate::options::Access;
use crate::secrets::Secrets;
use pilotlight_source::files::identity;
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
        let cluster = choose_cluster(arguments, access.url.as_deref())?;
        let Some(url) = access.url.as_ref().or(cluster.as_ref().map(|cluster| &cluster.url)) else {
            let problem = "pass --url, or name a directory that has a ProxOps config.yaml";
            return Err(Error::Refused(problem.to_owned()));
        };
        // A cluster's own token goes to no other address. With --url, the environment's comes first.
        let meant = cluster.as_ref().filter(|cluster| cluster.is_at(url));
        let followed = meant.filter(|_| access.url.is_none() || environment.api_token.is_none());
        let secrets_file =
            access.secrets.as_ref().or(followed.and_then(|own| own.secrets_file.as_ref()));
        let secrets = Secrets::open(secrets_file.map(PathBuf::as_path), &environment.sops)?;
        let token = match (followed.and_then(|cluster| cluster.token.as_ref()), &secrets) {
            (Some(Err(problem)), _) => return Err(Error::Refused(problem.clone())),
            (Some(Ok(parts)), Some(secrets)) => Some(token(parts, secrets)?),
            (Some(_), None) => {
                let problem =
                    "config.yaml names a token in a secrets file, and has no `secrets-file`";
                return Err(Error::Refused(problem.to_owned()));
            }
            (None, _) => environment.api_token.clone(),
        };
        let has_trust = access.fingerprint.is_some() || access.insecure;
        let own_ca = followed.and_then(|cluster| cluster.ca_file.clone()).filter(|_| !has_trust);
        let mut manifests = arguments.to_vec();
        if let Some(cluster) = meant
            && let Some(composition) = cluster.composition()
        {
            for path in &mut manifests {
                if !cluster::configs(path).is_empty() {
                    path.clone_from(&composition);
                }
            }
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

fn choose_cluster(arguments: &[PathBuf], url: Option<&str>) -> Result<Option<Cluster>, Error> {
    let mut clusters: Vec<Cluster> = Vec::new();
    for path in arguments.iter().flat_map(|argument| cluster::configs(argument)) {
        let is_same = |other: &Cluster| identity(&other.path) == identity(&path);
        if !clusters.iter().any(is_same) {
            clusters.extend(Cluster::read(&path)?);
        }
    }
    let is_meant = |cluster: &Cluster| url.is_some_and(|url| cluster.is_at(url));
    if clusters.iter().any(is_meant) {
        clusters.retain(is_meant);
    }
    match &clusters[..] {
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
