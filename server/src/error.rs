//! Why the server cannot start.

use crate::store::StoreError;
use pilotlight_system::http::{ADMIN_TOKEN, JOIN_TOKEN};
use pilotlight_system::seal::SEAL_KEY;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "beyond loopback, anyone could read and forge reports; set {ADMIN_TOKEN} and {JOIN_TOKEN} or {SEAL_KEY}, or pass --no-reports"
    )]
    NoTokens,
    #[error("every node holds {JOIN_TOKEN}, so {ADMIN_TOKEN} has to differ from it")]
    SameTokens,
    #[error("cannot {0}: {1}")]
    Io(String, std::io::Error),
    #[error(transparent)]
    Inventory(#[from] pilotlight_source::inventory::InventoryError),
    #[error("--artefacts takes what `build --all-servers` wrote: {0}")]
    Artefacts(String),
    #[error(
        "--artefacts lies inside --static-dir, where anyone could fetch a config that has secrets; move it out"
    )]
    PublicArtefacts,
    #[error(transparent)]
    SealKey(#[from] pilotlight_system::seal::ShortKey),
    #[error("--database takes a file's path, sqlite:PATH or postgres://…")]
    DatabaseKind,
    #[error("the URL of the database cannot be read: {0}")]
    DatabaseUrl(sqlx::Error),
    #[error("cannot use {location}: {error}")]
    Database { location: String, error: StoreError },
    #[error("{} cannot be read, or holds no {what} in PEM", path.display())]
    NoPem { path: PathBuf, what: &'static str },
    #[error("cannot serve TLS with {} and {}: {error}", chain.display(), key.display())]
    Tls { chain: PathBuf, key: PathBuf, error: rustls::Error },
    #[error("the webhook's URL has to start with http:// or https://")]
    WebhookUrl,
    #[error(transparent)]
    Http(#[from] pilotlight_system::http::HttpError),
}
