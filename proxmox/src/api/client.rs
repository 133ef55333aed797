//! Requests with a token. Only reads are repeated here.

use super::error::{ApiError, Cause, SetupError};
use super::pinned;
use crate::environment::API_TOKEN;
use crate::options::Access;
use crate::secrets::{SecretKind, Secrets};
use crate::wire::escape;
use crate::{console, limits};
use pilotlight_system::http;
use pilotlight_system::redact;
use serde_json::Value;
use std::path::Path;
use std::time::Duration;
use ureq::http::Request;

const UPLOAD_TIMEOUT: Duration = Duration::from_secs(600);

pub struct Client {
    agent: ureq::Agent,
    base: String,
    authorization: String,
    /// An error from the server may quote what we sent.
    hidden: redact::Secrets,
    is_verbose: bool,
}

pub(super) struct Body {
    pub kind: String,
    pub bytes: Vec<u8>,
}

impl Client {
    pub fn new(
        url: &str,
        ca_file: Option<&Path>,
        access: &Access,
        token: Option<String>,
        secrets: Option<&Secrets>,
    ) -> Result<Self, SetupError> {
        let url = url.trim().trim_end_matches('/').trim_end_matches("/api2/json");
        if http::authority(url).is_none() || url.contains(['@', '?', '#']) {
            return Err(SetupError::BadUrl);
        }
        if http::is_exposed(url) {
            return Err(SetupError::PlainHttp);
        }
        let token = http::token(API_TOKEN, token)?.unwrap_or_default();
        let token = token.strip_prefix("PVEAPIToken=").unwrap_or(&token);
        let parts = token
            .split_once('=')
            .filter(|(id, secret)| id.contains('@') && id.contains('!') && !secret.is_empty());
        let (_, secret) = parts.ok_or(SetupError::BadToken)?;
        let mut hidden = redact::Secrets::default();
        let passwords =
            secrets.map(|secrets| secrets.entries(SecretKind::Passwords)).unwrap_or_default();
        for value in passwords.into_values().chain([secret]) {
            hidden.add(value);
            hidden.add(&escape(value.trim()));
        }

        if access.insecure {
            console::remark(
                "pilotlight: warning: --insecure lets anyone on the path take the token; prefer --fingerprint",
            );
        }
        let tls = http::trust(url, ca_file)?.disable_verification(access.insecure);
        let width = usize::from(access.concurrency);
        let config = http::configure(tls)
            .max_idle_connections(width)
            .max_idle_connections_per_host(width)
            .build();
        let agent = match access.fingerprint {
            Some(fingerprint) => pinned::agent(config, fingerprint)?,
            None => config.into(),
        };
        let (base, authorization) = (format!("{url}/api2/json"), format!("PVEAPIToken={token}"));
        Ok(Self { agent, base, authorization, hidden, is_verbose: access.verbose })
    }

    pub fn mask(&self, text: &str) -> String {
        self.hidden.mask(text)
    }

    pub(super) fn get(&self, path: &str) -> Result<Value, ApiError> {
        for attempt in 1..limits::ATTEMPTS {
            match self.send("GET", path, None) {
                Err(error) if error.cause == Cause::AnswerLost => {
                    std::thread::sleep(Duration::from_millis(10) * 5_u32.pow(attempt - 1));
                }
                result => return result,
            }
        }
        self.send("GET", path, None)
    }

    pub(super) fn send(
        &self,
        method: &str,
        path: &str,
        body: Option<&Body>,
    ) -> Result<Value, ApiError> {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.base))
            .header("authorization", &self.authorization);
        let malformed = |error: ureq::http::Error| ApiError::other(error.to_string());
        let response = match body {
            None => self.agent.run(request.body(()).map_err(malformed)?),
            Some(Body { kind, bytes }) => {
                let request = request
                    .header("content-type", kind)
                    .body(bytes.as_slice())
                    .map_err(malformed)?;
                let request = self.agent.configure_request(request);
                let is_large = bytes.len() > 1 << 20;
                self.agent.run(
                    if is_large { request.timeout_global(Some(UPLOAD_TIMEOUT)) } else { request }
                        .build(),
                )
            }
        };
        let answer = response.and_then(|mut response| {
            let bytes =
                response.body_mut().with_config().limit(limits::RESPONSE_BYTES).read_to_vec()?;
            Ok((response.status(), bytes))
        });
        if self.is_verbose {
            let status = answer.as_ref().map_or("no answer", |(status, _)| status.as_str());
            console::remark(format_args!("{method} {path}: {status}"));
        }
        let (status, bytes) = answer.map_err(|error| unreachable(&error))?;
        let mut answer: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let error_message = || error_message(&answer).or_else(|| plain_text(&bytes));
        if status == 500 && error_message().is_none() {
            return Err(ApiError::unexplained());
        }
        if !status.is_success() {
            let said = error_message()
                .unwrap_or(status.canonical_reason().unwrap_or("no reason given").to_owned());
            return Err(ApiError::status(status.as_u16(), &format!("{:.600}", self.mask(&said))));
        }
        answer.get_mut("data").map(Value::take).ok_or_else(|| ApiError::unexpected(path))
    }
}

fn error_message(answer: &Value) -> Option<String> {
    let message = answer.get("message").map(|message| super::text(message).trim().to_owned());
    let by_parameter = answer.get("errors").and_then(Value::as_object).into_iter().flatten();
    let details =
        by_parameter.map(|(name, problem)| format!("{name}: {}", super::text(problem).trim()));
    let parts: Vec<String> = message.into_iter().chain(details).collect();
    (!parts.is_empty()).then(|| parts.join(" "))
}

/// pveproxy answers some errors, such as those of an upload, without JSON.
fn plain_text(body: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(body.trim_ascii());
    (!text.is_empty() && !text.starts_with(['{', '<'])).then(|| text.into_owned())
}

fn unreachable(error: &ureq::Error) -> ApiError {
    let message = format!("cannot reach Proxmox: {error}");
    if message.contains("certificate") {
        let fix = "pass --ca-file with the cluster's pve-root-ca.pem, or --fingerprint with what `pvenode cert info` shows";
        return ApiError::other(format!("{message}; {fix}"));
    }
    ApiError { cause: Cause::AnswerLost, message }
}
