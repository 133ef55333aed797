//! What every request shares.

use crate::inventory::WatchedInventory;
use crate::limits::{self, Counter};
use crate::metrics::Metrics;
use crate::store::Store;
use crate::{Error, Options, log};
use pilotlight_system::digest::sha256;
use pilotlight_system::http::{ADMIN_TOKEN, JOIN_TOKEN, token};
use tokio::sync::Semaphore;

/// Only its hash is compared, so the time that takes says nothing of the token.
pub struct Token(String);

impl Token {
    fn from_environment(name: &str) -> Result<Option<Self>, Error> {
        Ok(token(name, std::env::var(name).ok())?.map(|token| Self(sha256(token.as_bytes()))))
    }

    pub fn matches(&self, offered: Option<&str>) -> bool {
        offered.is_some_and(|offered| sha256(offered.as_bytes()) == self.0)
    }
}

pub struct App {
    pub options: Options,
    pub join_token: Option<Token>,
    pub admin_token: Option<Token>,
    pub inventory: WatchedInventory,
    /// `None` under `--no-reports`.
    pub store: Option<Store>,
    pub metrics: Metrics,
    pub reports: Counter,
    pub refusals: Counter,
    pub sightings: Counter,
    pub body_budget: Semaphore,
    pub strangers_budget: Semaphore,
}

impl App {
    pub async fn new(options: Options) -> Result<Self, Error> {
        let (join_token, admin_token) =
            (Token::from_environment(JOIN_TOKEN)?, Token::from_environment(ADMIN_TOKEN)?);
        let is_exposed = !options.no_reports
            && (!options.listen.ip().to_canonical().is_loopback()
                || !options.trusted_proxy.is_empty());
        if is_exposed
            && (admin_token.is_none() || (join_token.is_none() && !options.trust_inventory))
        {
            return Err(Error::Refused(format!(
                "beyond loopback, anyone could read and forge reports; set {ADMIN_TOKEN} and {JOIN_TOKEN}, or pass --no-reports"
            )));
        }
        if join_token
            .as_ref()
            .zip(admin_token.as_ref())
            .is_some_and(|(join, admin)| join.0 == admin.0)
        {
            return Err(Error::Refused(format!(
                "every node holds {JOIN_TOKEN}, so {ADMIN_TOKEN} has to differ from it"
            )));
        }
        if is_exposed && options.tls_cert.is_none() && options.trusted_proxy.is_empty() {
            log::event(
                "warning",
                "tokens will cross the network in the clear; --tls-cert and --tls-key prevent that",
            );
        }
        if let Some(directory) = options.static_dir.as_ref().filter(|directory| !directory.is_dir())
        {
            log::event(
                "warning",
                format_args!("{} is no directory, so there are no snippets", directory.display()),
            );
        }
        Ok(Self {
            inventory: WatchedInventory::open(options.inventory.clone())?,
            store: if options.no_reports {
                None
            } else {
                Some(Store::open(&options.database, options.history_days).await?)
            },
            metrics: Metrics::new(&options.metrics_prefix),
            options,
            join_token,
            admin_token,
            reports: Counter::default(),
            refusals: Counter::default(),
            sightings: Counter::default(),
            body_budget: Semaphore::new(limits::BYTES_IN_FLIGHT),
            strangers_budget: Semaphore::new(limits::STRANGERS_BYTES_IN_FLIGHT),
        })
    }
}
