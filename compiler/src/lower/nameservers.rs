//! A config directory's `nameservers`, for the targets that set them with shell.

use crate::shell::without_comments;
use std::net::IpAddr;

/// The command that makes these the node's nameservers. `on_failure` follows its first line.
pub fn command(addresses: &[IpAddr], on_failure: &str) -> String {
    let addresses: Vec<String> = addresses.iter().map(ToString::to_string).collect();
    format!(
        "sh -es {} <<'END' {on_failure}\n{}END\n",
        addresses.join(" "),
        without_comments(include_str!("shell/nameservers.sh"))
    )
}
