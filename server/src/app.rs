//! What every request shares.

use crate::artefacts::{Artefacts, Source};
use crate::inventory::WatchedInventory;
use crate::limits::{self, Counter};
use crate::listing::Listing;
use crate::metrics::Metrics;
use crate::records::Rules;
use crate::snippets::Profiles;
use crate::store::Store;
use crate::uploads::Uploads;
use crate::webhook::Webhook;
use crate::{Error, Options};
use pilotlight_system::digest::sha256;
use pilotlight_system::http::{ADMIN_TOKEN, JOIN_TOKEN, token};
use pilotlight_system::seal::{SEAL_KEY, SealKeys};
use std::net::IpAddr;
use std::sync::Arc;
use tokio::sync::Semaphore;
use tracing::warn;

/// A right token is always let in, also after many wrong ones, so only its length stops guessing.
const SAFE_TOKEN_CHARACTERS: usize = 16;

/// Only its hash is compared, so the time that takes says nothing of the token.
#[derive(PartialEq)]
pub struct Token(String);

impl Token {
    fn from_environment(name: &str, is_exposed: bool) -> Result<Option<Self>, Error> {
        let Some(token) = token(name, std::env::var(name).ok())? else { return Ok(None) };
        if is_exposed && token.len() < SAFE_TOKEN_CHARACTERS {
            warn!(event = "warning", "{name} is short enough to guess; use `openssl rand -hex 24`");
        }
        Ok(Some(Self(sha256(token.as_bytes()))))
    }

    pub fn matches(&self, offered: Option<&str>) -> bool {
        offered.is_some_and(|offered| sha256(offered.as_bytes()) == self.0)
    }
}

pub struct App {
    pub options: Options,
    /// Others than this machine's own users can report and read.
    pub is_exposed: bool,
    pub seal_keys: Option<SealKeys>,
    pub artefacts: Option<Artefacts>,
    pub join_token: Option<Token>,
    pub admin_token: Option<Token>,
    pub inventory: Arc<WatchedInventory>,
    pub listing: Listing,
    pub profiles: Profiles,
    /// `None` under `--no-reports`.
    pub store: Option<Store>,
    pub webhook: Option<Arc<Webhook>>,
    pub metrics: Metrics,
    /// By the hash of the key.
    pub reports: Counter<String>,
    pub refusals: Counter<IpAddr>,
    /// By the address, and whether the profile was unknown.
    pub user_data_fetches: Counter<(IpAddr, bool)>,
    pub uploads: Uploads,
    pub bytes_being_stored: Semaphore,
}

impl App {
    pub async fn new(options: Options) -> Result<Self, Error> {
        let is_exposed = !options.no_reports
            && (!options.listen.ip().to_canonical().is_loopback()
                || !options.trusted_proxy.is_empty());
        let join_token = Token::from_environment(JOIN_TOKEN, is_exposed)?;
        let admin_token = Token::from_environment(ADMIN_TOKEN, is_exposed)?;
        let seal_keys = std::env::var(SEAL_KEY).ok().filter(|text| !text.is_empty());
        let seal_keys = seal_keys.as_deref().map(SealKeys::parse).transpose()?;
        let can_enrol = join_token.is_some() || seal_keys.is_some() || options.trust_inventory;
        if is_exposed && (admin_token.is_none() || !can_enrol) {
            return Err(Error::NoTokens);
        }
        if join_token.is_some() && join_token == admin_token {
            return Err(Error::SameTokens);
        }
        if is_exposed && options.tls_cert.is_none() && options.trusted_proxy.is_empty() {
            warn!(
                event = "warning",
                "tokens will cross the network in the clear; --tls-cert and --tls-key prevent that"
            );
        }
        if let Some(directory) = options.static_dir.as_ref().filter(|directory| !directory.is_dir())
        {
            warn!(
                event = "warning",
                "{} is no directory, so there are no snippets",
                directory.display()
            );
        }

        let inventory = Arc::new(WatchedInventory::open(options.inventory.clone())?);
        let artefacts = open_artefacts(&options)?;
        let webhook = Webhook::configured(&options)?.map(Arc::new);
        let metrics = Metrics::new(&options.metrics_prefix);
        let mut store = None;
        if !options.no_reports {
            let rules =
                Rules { silent_after: options.silent_after, has_webhook: webhook.is_some() };
            let times = metrics.provisioning_seconds.clone();
            store = Some(Store::open(&options.database, rules, times).await?);
        }
        Ok(Self {
            profiles: Profiles::new(options.static_dir.as_deref()),
            options,
            is_exposed,
            seal_keys,
            artefacts,
            join_token,
            admin_token,
            inventory,
            listing: Listing::default(),
            store,
            webhook,
            metrics,
            reports: Counter::default(),
            refusals: Counter::default(),
            user_data_fetches: Counter::default(),
            uploads: Uploads::default(),
            bytes_being_stored: Semaphore::new(limits::BYTES_BEING_STORED),
        })
    }
}

fn open_artefacts(options: &Options) -> Result<Option<Artefacts>, Error> {
    let Some(directory) = options.artefacts.clone() else { return Ok(None) };
    let public = options.static_dir.as_ref().and_then(|public| public.canonicalize().ok());
    let is_public = public.is_some_and(|public| {
        directory.canonicalize().is_ok_and(|directory| directory.starts_with(public))
    });
    if is_public && !options.allow_clear_secrets {
        return Err(Error::PublicArtefacts);
    }
    let join_token = token(JOIN_TOKEN, std::env::var(JOIN_TOKEN).ok())?;
    let source =
        Source { directory, allows_clear_secrets: options.allow_clear_secrets, join_token };
    Artefacts::open(source).map(Some)
}
