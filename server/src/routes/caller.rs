//! Who is asking, and what they may do.

use super::Refusal;
use crate::app::App;
use crate::limits;
use crate::store::Store;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use std::net::IpAddr;
use std::sync::Arc;

/// The other end of the TCP connection.
#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

pub struct Caller {
    pub address: IpAddr,
    pub is_https: bool,
    pub headers: HeaderMap,
}

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Refusal> {
        let unknown = Refusal(StatusCode::BAD_REQUEST, "the caller's address is unknown");
        let Some(Peer(peer)) = parts.extensions.get().copied() else { return Err(unknown) };
        let mut caller = Self {
            address: peer.to_canonical(),
            is_https: app.options.tls_cert.is_some(),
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

    /// For a caller who lacks the right token or key. It never keeps out another at the same address.
    pub fn turn_away(&self, reason: &'static str, app: &App) -> Refusal {
        if app.refusals.add(self.address) > limits::REFUSALS_TO_ONE_ADDRESS {
            Refusal::TOO_FAST
        } else {
            Refusal(StatusCode::UNAUTHORIZED, reason)
        }
    }

    /// Without a token the server is on loopback, where a web page could still reach it by pointing
    /// its own name there. Such a request bears that name.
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
