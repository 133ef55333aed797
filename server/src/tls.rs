//! The server's certificate, which is read again when its files change.

use crate::Error;
use crate::stamp::Stamp;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio_rustls::TlsAcceptor;
use tracing::{error, info};

pub struct Certificate {
    chain: PathBuf,
    key: PathBuf,
    /// Of the last version of the files that was tried, whether or not it could be used.
    stamps: [Option<Stamp>; 2],
    acceptor: TlsAcceptor,
}

impl Certificate {
    pub fn open(chain: &Path, key: &Path) -> Result<Self, Error> {
        let stamps = [chain, key].map(Stamp::of);
        Ok(Self {
            chain: chain.to_owned(),
            key: key.to_owned(),
            stamps,
            acceptor: read(chain, key)?,
        })
    }

    /// For a new connection. Looking at two files costs little beside a handshake.
    pub fn acceptor(&mut self) -> TlsAcceptor {
        if self.stamps_now() != self.stamps {
            self.reload();
        }
        self.acceptor.clone()
    }

    /// In the middle of a renewal the two files do not match, and the old pair goes on serving.
    pub fn reload(&mut self) {
        self.stamps = self.stamps_now();
        match read(&self.chain, &self.key) {
            Ok(acceptor) => {
                self.acceptor = acceptor;
                info!(event = "certificate_reloaded", "{}", self.chain.display());
            }
            Err(error) => {
                error!(event = "certificate_unusable", "{error}; the earlier one stays in force");
            }
        }
    }

    fn stamps_now(&self) -> [Option<Stamp>; 2] {
        [Stamp::of(&self.chain), Stamp::of(&self.key)]
    }
}

fn read(chain: &Path, key: &Path) -> Result<TlsAcceptor, Error> {
    let certificates = CertificateDer::pem_file_iter(chain)
        .and_then(Iterator::collect)
        .map_err(|_| Error::NoPem { path: chain.to_owned(), what: "certificate" })?;
    let private_key = PrivateKeyDer::from_pem_file(key)
        .map_err(|_| Error::NoPem { path: key.to_owned(), what: "private key" })?;
    let config =
        rustls::ServerConfig::builder_with_provider(pilotlight_system::http::cryptography())
            .with_safe_default_protocol_versions()
            .and_then(|builder| {
                builder.with_no_client_auth().with_single_cert(certificates, private_key)
            })
            .map_err(|error| Error::Tls { chain: chain.to_owned(), key: key.to_owned(), error })?;
    Ok(Arc::new(config).into())
}
