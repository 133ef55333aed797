//! What the operator asked `serve` to do.

use pilotlight_system::duration;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

/// Tokens come from PILOTLIGHT_JOIN_TOKEN (nodes) and PILOTLIGHT_ADMIN_TOKEN (readers).
#[derive(clap::Args)]
pub struct Options {
    /// Beyond loopback, the report API needs tokens
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    pub(crate) listen: SocketAddr,
    /// Served to anyone under /public/; snippets go in blobs/internal/cloud-init.d/PROFILE/
    #[arg(long, value_name = "DIR")]
    pub(crate) static_dir: Option<PathBuf>,
    /// The machines' addresses, ids and host names; read again when it changes
    #[arg(long, value_name = "FILE")]
    pub(crate) inventory: Option<PathBuf>,
    /// An SQLite file, or postgres://… with its password in PGPASSWORD
    #[arg(long, value_name = "URL", default_value = "pilotlight.db")]
    pub(crate) database: String,
    /// How nodes reach this server [default: as each request's Host says]
    #[arg(long, value_name = "URL")]
    pub(crate) public_url: Option<String>,
    /// Refuse meta-data to addresses that are not in the inventory
    #[arg(long, requires = "inventory")]
    pub(crate) refuse_unknown: bool,
    /// Let a machine in the inventory report from its address, with no token
    #[arg(long, requires = "inventory")]
    pub(crate) trust_inventory: bool,
    /// Believe X-Forwarded-For and X-Forwarded-Proto from this address
    #[arg(long, value_name = "IP")]
    pub(crate) trusted_proxy: Vec<IpAddr>,
    /// Serve only the datasource: no database, reports or page
    #[arg(long, conflicts_with_all = ["database", "trust_inventory"])]
    pub(crate) no_reports: bool,
    /// A node that is due to report is `silent` after this long
    #[arg(long, value_name = "T", default_value = "15m", value_parser = duration::parse)]
    pub(crate) silent_after: Duration,
    /// How long earlier verdicts are kept; each node's latest report always is
    #[arg(long, value_name = "DAYS", default_value_t = 30)]
    pub(crate) history_days: u16,
    /// What each metric's name starts with, such as carbide_pxe
    #[arg(long, value_name = "PREFIX", default_value = "pilotlight", value_parser = metric_prefix)]
    pub(crate) metrics_prefix: String,
    /// A certificate chain in PEM, to serve HTTPS
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub(crate) tls_cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub(crate) tls_key: Option<PathBuf>,
}

fn metric_prefix(text: &str) -> Result<String, &'static str> {
    let is_valid = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_valid.then(|| text.trim_end_matches('_').to_owned()).ok_or("use letters, digits and `_`")
}
