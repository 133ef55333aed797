//! Who is asking, and what they may do.

use super::Refusal;
use crate::app::App;
use crate::store::Store;
use crate::{Options, limits};
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use pilotlight_system::digest::sha256;
use std::net::IpAddr;
use std::sync::Arc;

const SHORTEST_KEY: usize = 32;

/// The other end of the TCP connection.
#[derive(Clone, Copy)]
pub struct Peer {
    pub address: IpAddr,
    /// It has come to `--boot-listen`.
    pub is_at_boot_port: bool,
}

pub struct Caller {
    pub address: IpAddr,
    pub is_https: bool,
    is_at_boot_port: bool,
    pub headers: HeaderMap,
}

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Refusal> {
        let unknown = Refusal(StatusCode::BAD_REQUEST, "the caller's address is unknown");
        let Some(Peer { address, is_at_boot_port }) = parts.extensions.get().copied() else {
            return Err(unknown);
        };
        let mut caller = Self {
            address: address.to_canonical(),
            is_https: app.options.tls_cert.is_some() && !is_at_boot_port,
            is_at_boot_port,
            headers: std::mem::take(&mut parts.headers),
        };
        let is_proxy = |address: IpAddr| {
            app.options.trusted_proxy.iter().any(|proxy| proxy.to_canonical() == address)
        };
        if is_proxy(caller.address) {
            caller.is_https = caller
                .header("x-forwarded-proto")
                .map_or(caller.is_https, |scheme| scheme == "https");
            // Each proxy appends whom it saw. Everything before the first stranger is that stranger's word.
            let hops = caller
                .headers
                .get_all("x-forwarded-for")
                .iter()
                .flat_map(|value| value.to_str().unwrap_or_default().split(','));
            let mut hops = hops
                .rev()
                .map(|hop| hop.trim().parse().map(|address: IpAddr| address.to_canonical()));
            let client = hops.find(|hop| !hop.as_ref().is_ok_and(|address| is_proxy(*address)));
            caller.address = client.unwrap_or(Ok(caller.address)).map_err(|_| unknown)?;
        }
        Ok(caller)
    }
}

impl Caller {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn bearer(&self) -> Option<&str> {
        let (scheme, token) = self.header(header::AUTHORIZATION.as_str())?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
    }

    pub fn is_program(&self, name: &str) -> bool {
        self.header("user-agent").is_some_and(|agent| agent.starts_with(name))
    }

    /// Where this caller can fetch from the server, without a slash at the end.
    pub fn base_url(&self, app: &App) -> Result<String, Refusal> {
        if let Some(url) = app.options.public_url.as_ref().filter(|_| !self.is_at_boot_port) {
            return Ok(url.trim_end_matches('/').to_owned());
        }
        Ok([if self.is_https { "https://" } else { "http://" }, self.host()?].concat())
    }

    /// Where it can report, if anywhere.
    pub fn report_url(&self, app: &App) -> Result<Option<String>, Refusal> {
        let Options { public_url, tls_cert, listen, no_reports, .. } = &app.options;
        if *no_reports {
            return Ok(None);
        }
        if let Some(url) = public_url {
            return Ok(Some(url.trim_end_matches('/').to_owned()));
        }
        if !self.is_at_boot_port {
            return self.base_url(app).map(Some);
        }
        let (host, scheme) = (self.host()?, if tls_cert.is_some() { "https" } else { "http" });
        let with_port = host.rsplit_once(':').filter(|_| !host.ends_with(']'));
        Ok(Some(format!(
            "{scheme}://{}:{}",
            with_port.map_or(host, |(name, _)| name),
            listen.port()
        )))
    }

    fn host(&self) -> Result<&str, Refusal> {
        let host = self.header("host").filter(|host| {
            !host.is_empty()
                && host
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"._-:[]".contains(&byte))
        });
        host.ok_or(Refusal(StatusCode::BAD_REQUEST, "the Host header is missing or invalid"))
    }

    /// Each call counts towards that key's limit.
    pub fn node_key_hash(&self, app: &App) -> Result<String, Refusal> {
        let Some(key) = self.bearer().filter(|key| key.len() >= SHORTEST_KEY) else {
            return Err(self.turn_away("this needs the node's key, of 32 characters or more", app));
        };
        let key_hash = sha256(key.as_bytes());
        if app.reports.add(key_hash.clone()) > limits::REPORTS_FROM_ONE_NODE {
            return Err(Refusal::TOO_FAST);
        }
        Ok(key_hash)
    }

    /// For a caller who lacks the right token or key. It never keeps out another at the same address.
    pub fn turn_away(&self, reason: &'static str, app: &App) -> Refusal {
        if app.refusals.add(self.address) > limits::REFUSALS_TO_ONE_ADDRESS {
            Refusal::TOO_FAST
        } else {
            Refusal(StatusCode::UNAUTHORIZED, reason)
        }
    }

    /// Whether the `Host` header names loopback. A server without tokens listens only there, but a web
    /// page could still reach it by DNS rebinding. Such a request has the page's name as its `Host`.
    pub fn is_local(&self) -> bool {
        self.header("host")
            .is_none_or(|host| pilotlight_system::http::is_loopback(&format!("http://{host}")))
    }

    pub fn store_for_admin<'a>(&self, app: &'a App) -> Result<&'a Store, Refusal> {
        let is_admin = match &app.admin_token {
            Some(token) => token.matches(self.bearer()),
            None => self.is_local(),
        };
        if !is_admin {
            return Err(self.turn_away("this needs the admin token", app));
        }
        app.store.as_ref().ok_or(Refusal::NOT_FOUND)
    }

    /// The same, once the store knows every machine of the inventory.
    pub async fn fleet_for_admin<'a>(&self, app: &'a App) -> Result<&'a Store, Refusal> {
        let store = self.store_for_admin(app)?;
        app.listing.wait_for(&*app.inventory.latest().await, store).await?;
        Ok(store)
    }
}
