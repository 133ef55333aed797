//! The SHA-256 of a certificate, as people copy it from Proxmox or openssl.

use pilotlight_system::digest::from_hex;
use std::str::FromStr;

#[derive(Clone, Copy, Debug)]
pub struct Fingerprint(pub(crate) [u8; 32]);

impl FromStr for Fingerprint {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        parse(text).ok_or("give the 64 hex digits of a SHA-256, with or without colons")
    }
}

fn parse(text: &str) -> Option<Fingerprint> {
    let text = text.trim().to_ascii_lowercase();
    let digits = text.trim_start_matches("sha256:").replace(':', "");
    Some(Fingerprint(from_hex(&digits)?.try_into().ok()?))
}
