//! A client for the control plane, and the settings that every client of ours has.

use pilotlight_protocol::fleet::JOIN_HEADER;
use rustls::crypto::CryptoProvider;
use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use ureq::config::ConfigBuilder;
use ureq::http::{Request, Uri};
use ureq::tls::{PemItem, RootCerts, TlsConfig, TlsConfigBuilder};
use ureq::typestate::AgentScope;

pub const REPORT_URL: &str = "PILOTLIGHT_REPORT_URL";
pub const JOIN_TOKEN: &str = "PILOTLIGHT_JOIN_TOKEN";
pub const ADMIN_TOKEN: &str = "PILOTLIGHT_ADMIN_TOKEN";
const SYSTEM_ROOTS: [&str; 2] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"];
const RESPONSE_BYTES: u64 = 1 << 30;

/// No message holds a token or a whole URL, which may have a password in it.
#[derive(Debug, thiserror::Error)]
pub enum HttpError {
    #[error("{0}")]
    Setting(String),
    #[error("cannot reach the control plane: {0}")]
    Transport(String),
    #[error("the control plane answered {0}: {1}")]
    Status(u16, String),
}

impl HttpError {
    /// Whether waiting alone may help.
    pub fn is_temporary(&self) -> bool {
        matches!(self, Self::Transport(_) | Self::Status(408 | 429 | 500.., _))
    }
}

/// Checks the value of a token's variable. An empty one is no token.
pub fn token(name: &str, value: Option<String>) -> Result<Option<String>, HttpError> {
    let value = value.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
    if value.as_ref().is_some_and(|value| {
        !value.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"'".contains(&byte))
    }) {
        return Err(HttpError::Setting(format!(
            "{name} may hold only printable ASCII, without spaces or quotes"
        )));
    }
    Ok(value)
}

/// The host and the port of a URL.
pub fn authority(url: &str) -> Option<(String, u16)> {
    let uri: Uri = url.parse().ok()?;
    let usual_port = [("http", 80), ("https", 443)]
        .into_iter()
        .find(|(scheme, _)| uri.scheme_str() == Some(scheme))?
        .1;
    Some((uri.host()?.trim_matches(['[', ']']).to_owned(), uri.port_u16().unwrap_or(usual_port)))
}

pub fn is_loopback(url: &str) -> bool {
    authority(url).is_some_and(|(host, _)| {
        host == "localhost"
            || host.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback())
    })
}

/// Whether others on the network could read what is sent there.
pub fn is_exposed(url: &str) -> bool {
    let scheme = url.split_once("://").unwrap_or_default().0;
    scheme.eq_ignore_ascii_case("http") && !is_loopback(url)
}

pub struct Http {
    agent: ureq::Agent,
    base: String,
}

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but aws-lc adds half to the agent's size"
)]
pub fn cryptography() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// With `ca_file`, only that authority is trusted; without, the system's are.
pub fn trust(url: &str, ca_file: Option<&Path>) -> Result<TlsConfigBuilder, HttpError> {
    let roots = match ca_file {
        Some(path) => roots(path).ok_or_else(|| {
            HttpError::Setting(format!(
                "{} cannot be read, or holds no PEM certificate",
                path.display()
            ))
        })?,
        None => SYSTEM_ROOTS
            .iter()
            .filter(|_| url.starts_with("https"))
            .find_map(|path| roots(Path::new(path)))
            .unwrap_or(RootCerts::WebPki),
    };
    Ok(TlsConfig::builder().unversioned_rustls_crypto_provider(cryptography()).root_certs(roots))
}

/// It follows no redirect, which would take the tokens elsewhere.
pub fn configure(tls: TlsConfigBuilder) -> ConfigBuilder<AgentScope> {
    ureq::Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_connect(Some(Duration::from_secs(5)))
        .timeout_global(Some(Duration::from_secs(60)))
        .tls_config(tls.build())
}

/// The status of a GET request. It goes through no proxy, since it is for the node's own services.
pub fn status_of(url: &str, timeout: Duration) -> Result<u16, HttpError> {
    let config = configure(trust(url, None)?).proxy(None).timeout_global(Some(timeout));
    let response = ureq::Agent::from(config.build()).get(url).call();
    Ok(response.map_err(|error| HttpError::Transport(error.to_string()))?.status().as_u16())
}

impl Http {
    pub fn new(base: &str, ca_file: Option<&Path>) -> Result<Self, HttpError> {
        authority(base).ok_or_else(|| {
            HttpError::Setting(
                "the control plane's URL has to start with http:// or https://".to_owned(),
            )
        })?;
        let agent = configure(trust(base, ca_file)?).build().into();
        Ok(Self { agent, base: base.trim_end_matches('/').to_owned() })
    }

    fn explain(&self, error: &ureq::Error) -> String {
        let (host, port) = authority(&self.base).unwrap_or_default();
        let said = error.to_string();
        let fix = if said.contains("UnknownIssuer") || said.contains("BadSignature") {
            "; give the certificate of the authority that signed the server's, with --ca-file or --report-ca"
        } else if said.contains("invalid HTTP version") {
            "; this port may need https://"
        } else {
            ""
        };
        format!("{host}, port {port}: {said}{fix}")
    }

    pub fn request(
        &self,
        method: &str,
        path: &str,
        bearer: Option<&str>,
        join_token: Option<&str>,
        json: &[u8],
    ) -> Result<Vec<u8>, HttpError> {
        let mut request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.base))
            .header("content-type", "application/json");
        for (name, value) in [
            ("authorization", bearer.map(|token| format!("Bearer {token}"))),
            (JOIN_HEADER, join_token.map(str::to_owned)),
        ] {
            if let Some(value) = value {
                request = request.header(name, value);
            }
        }
        let transport = |error: ureq::Error| HttpError::Transport(self.explain(&error));
        let mut response = self
            .agent
            .run(request.body(json).map_err(|error| HttpError::Setting(error.to_string()))?)
            .map_err(transport)?;
        let status = response.status();
        // Only a reader expects much, and only on success.
        let limit = if status.is_success() && json.is_empty() { RESPONSE_BYTES } else { 64 << 10 };
        let body = response.body_mut().with_config().limit(limit).read_to_vec();
        if !status.is_success() {
            let said = String::from_utf8_lossy(&body.unwrap_or_default())
                .lines()
                .next()
                .unwrap_or_default()
                .to_owned();
            return Err(HttpError::Status(
                status.as_u16(),
                pilotlight_protocol::terminal::printable(&format!("{said:.200}")),
            ));
        }
        body.map_err(transport)
    }
}

fn roots(path: &Path) -> Option<RootCerts> {
    let pem = std::fs::read(path).ok()?;
    let certificate = |item| {
        if let Ok(PemItem::Certificate(certificate)) = item { Some(certificate) } else { None }
    };
    let certificates: Vec<_> = ureq::tls::parse_pem(&pem).filter_map(certificate).collect();
    (!certificates.is_empty()).then(|| RootCerts::new_with_certs(&certificates))
}

#[cfg(test)]
mod tests {
    #[test]
    fn plain_http_is_exposed_in_any_case() {
        let urls = ["http://a.test", "HTTP://a.test", "HTTPS://a.test", "HTTP://127.0.0.1:1"];
        assert_eq!(urls.map(super::is_exposed), [true, true, false, false]);
    }
}
