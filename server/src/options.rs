//! What the operator asked `serve` to do.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

pub struct Options {
    pub listen: SocketAddr,
    /// Plain HTTP for what machines fetch as they boot, beside TLS on `listen`.
    pub boot_listen: Option<SocketAddr>,
    /// Served to anyone under `/public/`. The snippets are in it too.
    pub static_dir: Option<PathBuf>,
    pub inventory: Option<PathBuf>,
    /// What `build --all-servers` wrote.
    pub artefacts: Option<PathBuf>,
    /// Serve also those that have a secret or the join token in the clear.
    pub allow_clear_secrets: bool,
    /// The path of an SQLite file, or a `postgres://` URL.
    pub database: String,
    /// How nodes reach this server. Without it, each request's `Host` header says.
    pub public_url: Option<String>,
    /// Refuse meta-data to addresses that are not in the inventory.
    pub refuse_unknown: bool,
    /// Let a machine in the inventory report from its address, with no token.
    pub trust_inventory: bool,
    /// The addresses whose `X-Forwarded-For` and `X-Forwarded-Proto` are believed.
    pub trusted_proxy: Vec<IpAddr>,
    /// Serve only the datasource: no database, reports or page.
    pub no_reports: bool,
    /// A node that is due to report is `silent` after this long.
    pub silent_after: Duration,
    /// How long earlier verdicts are kept.
    pub history_days: u16,
    /// What each metric's name starts with, without the `_` that follows.
    pub metrics_prefix: String,
    /// With `tls_key`, this turns on HTTPS.
    pub tls_cert: Option<PathBuf>,
    pub tls_key: Option<PathBuf>,
    /// The URL that is told of each change of verdict.
    pub webhook: Option<String>,
    pub log_format: LogFormat,
}

#[derive(Clone, Copy)]
pub enum LogFormat {
    Text,
    Json,
}
