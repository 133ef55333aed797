//! What went wrong, and what that says about trying again.

use pilotlight_system::http::HttpError;

/// Why no request can be made at all.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error(
        "--url, or `base-url`, has to be like https://pve.example:8006, with no user or password"
    )]
    BadUrl,
    #[error("plain http:// would show the token to the network; use https://")]
    PlainHttp,
    #[error("set PVE_API_TOKEN to user@realm!id=secret")]
    BadToken,
    #[error(transparent)]
    Tls(#[from] rustls::Error),
    #[error(transparent)]
    Http(#[from] HttpError),
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    pub cause: Cause,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The request may or may not have had its effect.
    AnswerLost,
    /// Nothing was written.
    Locked,
    /// Nothing was written, since the VM is no longer as we read it.
    Edited,
    NoSuchVm,
    /// The token lacks a privilege.
    Forbidden,
    /// Before 2025, Proxmox gave its reason only in the status line, which ureq drops.
    Unexplained,
    Other,
}

impl ApiError {
    pub fn other(message: String) -> Self {
        Self { cause: Cause::Other, message }
    }

    pub(super) fn unexpected(what: &str) -> Self {
        Self::other(format!("the answer for {what} is not Proxmox's; check --url"))
    }

    pub(super) fn task(ending: &str) -> Self {
        Self { cause: cause_of(ending), message: format!("Proxmox's task failed: {ending}") }
    }

    pub(super) fn unexplained() -> Self {
        let message = "Proxmox answered 500 with no reason, as versions before 2025 do; the node's pveproxy log has it";
        Self { cause: Cause::Unexplained, message: message.to_owned() }
    }

    pub(super) fn status(status: u16, said: &str) -> Self {
        let cause = match status {
            // From a proxy in front, or from pveproxy when another node does not answer.
            408 | 429 | 502..=504 | 595..=599 => Cause::AnswerLost,
            403 => Cause::Forbidden,
            500 => cause_of(said),
            _ => Cause::Other,
        };
        let hint = if status == 401 { "; check PVE_API_TOKEN" } else { "" };
        Self { cause, message: format!("Proxmox answered {status}: {said}{hint}") }
    }
}

const LOCKED: [&str; 3] = ["VM is locked", "can't lock file", "got lock request timeout"];
const OVERTAKEN: [&str; 4] = [
    "checksum mismatch",
    "config file already exists",
    "already exists on node",
    "already running",
];

/// Proxmox has no error codes.
fn cause_of(said: &str) -> Cause {
    if LOCKED.iter().any(|words| said.contains(words)) {
        Cause::Locked
    } else if ["got timeout", "got no worker upid"].iter().any(|words| said.contains(words)) {
        Cause::AnswerLost
    } else if OVERTAKEN.iter().any(|words| said.contains(words)) {
        Cause::Edited
    } else if said.contains("Configuration file") && said.contains("does not exist") {
        Cause::NoSuchVm
    } else {
        Cause::Other
    }
}
