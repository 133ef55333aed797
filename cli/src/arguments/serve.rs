//! The arguments of `pilotlight serve`.

use clap::{Args, ValueEnum};
use pilotlight_server::Options;
use pilotlight_system::duration;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

#[derive(Args)]
#[command(
    after_help = "Tokens come from PILOTLIGHT_JOIN_TOKEN (nodes) and PILOTLIGHT_ADMIN_TOKEN (readers), and the key of sealed builds from PILOTLIGHT_SEAL_KEY."
)]
pub struct Serve {
    /// Beyond loopback, the report API needs tokens
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// Also listen here in plain HTTP, for firmware and installers that cannot use TLS; it takes no reports
    #[arg(long, value_name = "ADDR")]
    boot_listen: Option<SocketAddr>,
    /// Served to anyone under /public/; snippets go in blobs/internal/cloud-init.d/PROFILE/
    #[arg(long, value_name = "DIR")]
    static_dir: Option<PathBuf>,
    /// Who the machines are, and how each boots; read again when it changes
    #[arg(long, value_name = "FILE")]
    inventory: Option<PathBuf>,
    /// What `build --all-servers` wrote, to give each machine its own config; read again when it changes
    #[arg(long, value_name = "DIR", requires = "inventory")]
    artefacts: Option<PathBuf>,
    /// Also hand out a config that has a secret or the join token in the clear, to anyone who asks
    #[arg(long, requires = "artefacts")]
    allow_clear_secrets: bool,
    /// An SQLite file, or postgres://… with its password in PGPASSWORD
    #[arg(long, value_name = "URL", default_value = "pilotlight.db")]
    database: String,
    /// How nodes reach this server [default: as each request's Host says]
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// Refuse meta-data to addresses that are not in the inventory
    #[arg(long, requires = "inventory")]
    refuse_unknown: bool,
    /// Let a machine in the inventory report from its address, with no token
    #[arg(long, requires = "inventory")]
    trust_inventory: bool,
    /// Believe X-Forwarded-For and X-Forwarded-Proto from this address
    #[arg(long, value_name = "IP")]
    trusted_proxy: Vec<IpAddr>,
    /// Serve only the datasource: no database, reports or page
    #[arg(long, conflicts_with_all = ["database", "trust_inventory", "webhook"])]
    no_reports: bool,
    /// A node that is due to report is `silent` after this long
    #[arg(long, value_name = "T", default_value = "15m", value_parser = duration::parse)]
    silent_after: Duration,
    /// How long earlier verdicts are kept; each node's latest report always is
    #[arg(long, value_name = "DAYS", default_value_t = 30)]
    history_days: u16,
    /// What each metric's name starts with, such as carbide_pxe
    #[arg(long, value_name = "PREFIX", default_value = "pilotlight", value_parser = metric_prefix)]
    metrics_prefix: String,
    /// A certificate chain in PEM, to serve HTTPS
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Post each change of verdict here, signed if PILOTLIGHT_WEBHOOK_SECRET is set [default: $PILOTLIGHT_WEBHOOK_URL]
    #[arg(long, value_name = "URL")]
    webhook: Option<String>,
    /// How the log on stderr is written
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

impl From<Serve> for Options {
    fn from(arguments: Serve) -> Self {
        Self {
            listen: arguments.listen,
            boot_listen: arguments.boot_listen,
            artefacts: arguments.artefacts,
            allow_clear_secrets: arguments.allow_clear_secrets,
            static_dir: arguments.static_dir,
            inventory: arguments.inventory,
            database: arguments.database,
            public_url: arguments.public_url,
            refuse_unknown: arguments.refuse_unknown,
            trust_inventory: arguments.trust_inventory,
            trusted_proxy: arguments.trusted_proxy,
            no_reports: arguments.no_reports,
            silent_after: arguments.silent_after,
            history_days: arguments.history_days,
            metrics_prefix: arguments.metrics_prefix,
            tls_cert: arguments.tls_cert,
            tls_key: arguments.tls_key,
            webhook: arguments.webhook,
            log_format: match arguments.log_format {
                LogFormat::Text => pilotlight_server::LogFormat::Text,
                LogFormat::Json => pilotlight_server::LogFormat::Json,
            },
        }
    }
}

fn metric_prefix(text: &str) -> Result<String, &'static str> {
    let is_valid = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_valid {
        return Err("use letters, digits and `_`");
    }
    Ok(text.trim_end_matches('_').to_owned())
}
