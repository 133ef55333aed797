//! `sshkeys` is percent-encoded as a value, before the form that carries it is encoded again.

use super::escape;
use percent_encoding::percent_decode_str;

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
