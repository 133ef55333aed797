//! What a command takes from the process that runs it.

use crate::compiler::Host;

/// The variable that `Environment::api_token` comes from.
pub const API_TOKEN: &str = "PVE_API_TOKEN";

/// It has no `Debug`, since it holds the token.
pub struct Environment {
    pub api_token: Option<String>,
    /// For compiling each `spec.config`.
    pub host: Host,
    /// For opening the secrets file.
    pub sops: pilotlight_sops::Environment,
}
