//! `sshkeys` is percent-encoded as a value, before the form that carries it is encoded again.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// A space is `%20`, never `+`.
pub fn escape(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub fn encode(keys: &[String]) -> String {
    escape(&keys.join("\n"))
}

pub fn decode(value: &str) -> Vec<String> {
    lines(&percent_decode_str(value).decode_utf8_lossy())
}

pub fn lines(text: &str) -> Vec<String> {
    let lines = text.lines().map(str::trim);
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(str::to_owned).collect()
}
