//! Keeps secrets out of the text that scripts print.

use crate::{fingerprint, secret_forms};
use pilotlight_protocol::secrets::{Fingerprint, SecretList};
use std::borrow::Cow;
use std::ops::Range;

pub use secret_forms::{holds_secret, is_reserved_variable, names_a_credential};

pub const MASK: &str = "[redacted]";
/// Masking `1` or `yes` everywhere would make a log useless and protect nothing.
pub const SHORTEST_SECRET: usize = 4;

/// A longer line is masked in pieces.
const LINE_BYTES: usize = 16 * 1024;
/// Masking takes time for each secret, and a script can hold any number of things that look like one.
const MOST_LEARNT: usize = 256;

#[derive(Clone, Default)]
pub struct Secrets {
    /// The longest first.
    values: Vec<Vec<u8>>,
    /// Of values that we were not given. Those of one length stand together.
    fingerprints: Vec<Fingerprint>,
}

impl Secrets {
    /// The values of those variables whose names say that they are secret, and secrets within the
    /// others, such as the password in a URL.
    pub fn among<'a>(variables: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut secrets = Self::default();
        for (name, value) in variables {
            secrets.add_variable(name, value);
        }
        secrets
    }

    pub fn add_variable(&mut self, name: &str, value: &str) {
        if holds_secret(name) { self.add(value) } else { self.learn_from(value) }
    }

    pub fn add(&mut self, secret: &str) {
        for piece in pieces(secret) {
            self.add_piece(piece);
        }
    }

    fn add_piece(&mut self, piece: Vec<u8>) {
        if !self.values.contains(&piece) {
            let index = self.values.partition_point(|value| value.len() >= piece.len());
            self.values.insert(index, piece);
        }
    }

    pub fn add_list(&mut self, list: &SecretList) {
        for new in list.secrets.iter().flat_map(|secret| &secret.fingerprints) {
            let index = self.fingerprints.partition_point(|known| known.bytes >= new.bytes);
            self.fingerprints.insert(index, *new);
        }
    }

    /// Adds what has the form of a secret in a script, so that it is also masked where it stands alone.
    pub fn learn_from(&mut self, text: &str) {
        for line in text.lines() {
            for range in secret_forms::find(line) {
                // A short word such as `root` is a password far less often than it is anything else.
                let value = line.get(range).unwrap_or_default();
                let is_a_word = value.len() < 8 && value.chars().all(|c| c.is_ascii_lowercase());
                if !is_a_word && self.values.len() < MOST_LEARNT {
                    self.add(value);
                }
            }
        }
    }

    /// Hides the known values alone.
    pub fn mask(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.hide_known(text.as_bytes(), false).shown).into_owned()
    }

    /// Also hides what has the form of a secret.
    pub fn mask_output(&self, text: &str) -> String {
        let mut masker = self.masker();
        let mut masked = masker.push(text.as_bytes());
        masked.extend(masker.finish());
        String::from_utf8_lossy(&masked).into_owned()
    }

    pub fn masker(&self) -> Masker<'_> {
        Masker { secrets: Cow::Borrowed(self), held: Vec::new(), is_in_private_key: false }
    }

    /// The same, with the values in `text` that have one of the fingerprints.
    fn with_those_in(&self, text: &[u8]) -> Cow<'_, Self> {
        let mut secrets = Cow::Borrowed(self);
        for of_one_length in self.fingerprints.chunk_by(|one, other| one.bytes == other.bytes) {
            for value in fingerprint::find(of_one_length, text) {
                secrets.to_mut().add_piece(value.to_vec());
            }
        }
        secrets
    }

    fn hide_known<'t>(&self, text: &'t [u8], more_may_come: bool) -> Hidden<'t> {
        if self.values.is_empty() && self.fingerprints.is_empty() {
            return Hidden { shown: text.to_vec(), undecided: &[] };
        }
        let values = &self.with_those_in(text).values;
        let longest_unknown = self.fingerprints.first().map_or(0, |longest| longest.bytes);
        let mut shown = Vec::with_capacity(text.len());
        let mut rest = text;
        while let Some((first, others)) = rest.split_first() {
            let mut candidates = values.iter().filter(|secret| secret.first() == Some(first));
            let may_grow = |secret: &Vec<u8>| secret.len() > rest.len() && secret.starts_with(rest);
            if more_may_come && (rest.len() < longest_unknown || candidates.clone().any(may_grow)) {
                break;
            }
            match candidates.find_map(|secret| rest.strip_prefix(secret.as_slice())) {
                Some(after) => {
                    shown.extend_from_slice(MASK.as_bytes());
                    rest = after;
                }
                None => {
                    shown.push(*first);
                    rest = others;
                }
            }
        }
        Hidden { shown, undecided: rest }
    }
}

struct Hidden<'a> {
    shown: Vec<u8>,
    /// It may be the start of a secret.
    undecided: &'a [u8],
}

/// What `Secrets::add_list` needs to mask this value.
pub fn fingerprints(secret: &str) -> Vec<Fingerprint> {
    pieces(secret).iter().map(|piece| fingerprint::of(piece)).collect()
}

/// Each line counts alone, so that a key is masked however a script re-wraps it.
fn pieces(secret: &str) -> Vec<Vec<u8>> {
    let mut pieces = Vec::new();
    for line in secret.split(['\n', '\r']).map(str::trim) {
        if line.len() >= SHORTEST_SECRET {
            pieces.extend(spellings(line));
        }
    }
    pieces.dedup();
    pieces
}

/// The value as it is, as bash's `set -x` shows it in `'…'` and in `$'…'`, and as JSON has it.
fn spellings(value: &str) -> [Vec<u8>; 4] {
    let escaped = value.replace('\\', r"\\").replace('\t', r"\t");
    let mut in_dollar_quotes = String::new();
    for byte in escaped.replace('\'', r"\'").bytes() {
        if byte.is_ascii() && !byte.is_ascii_control() {
            in_dollar_quotes.push(char::from(byte));
        } else {
            in_dollar_quotes += &format!("\\{byte:03o}");
        }
    }
    [value.to_owned(), value.replace('\'', r"'\''"), in_dollar_quotes, escaped.replace('"', "\\\"")]
        .map(String::into_bytes)
}

/// Masks a stream line by line, since a secret may arrive in pieces.
pub struct Masker<'a> {
    secrets: Cow<'a, Secrets>,
    held: Vec<u8>,
    is_in_private_key: bool,
}

impl Masker<'_> {
    /// Returns what is safe to show so far.
    pub fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut shown = Vec::new();
        let ends_line = |byte: &u8| matches!(byte, b'\n' | b'\r');
        for piece in chunk.split_inclusive(ends_line) {
            self.held.extend_from_slice(piece);
            let is_whole = piece.last().is_some_and(ends_line);
            if is_whole || self.held.len() > LINE_BYTES {
                shown.extend(self.release(!is_whole));
            }
        }
        shown
    }

    pub fn finish(&mut self) -> Vec<u8> {
        self.release(false)
    }

    fn release(&mut self, more_may_come: bool) -> Vec<u8> {
        let Hidden { shown, undecided } = self.secrets.hide_known(&self.held, more_may_come);
        self.held = undecided.to_vec();
        let line = String::from_utf8_lossy(&shown);
        let secrets = self.secrets_in(&line);
        if secrets.is_empty() {
            return shown;
        }
        // `set -x` shows an assignment, and then the value alone wherever the variable is used.
        if line.starts_with('+') && self.secrets.values.len() < MOST_LEARNT {
            self.secrets.to_mut().learn_from(&line);
        }
        let mut line = line.into_owned();
        for range in secrets.into_iter().rev() {
            line.replace_range(range, MASK);
        }
        line.into_bytes()
    }

    fn secrets_in(&mut self, line: &str) -> Vec<Range<usize>> {
        let text = line.trim_end();
        if let Some((before, body)) = text.split_once("PRIVATE KEY-----") {
            self.is_in_private_key = before.contains("-----BEGIN") && !body.contains("-----END");
            // JSON has the whole key on one line.
            return Vec::from_iter((body.len() > 16).then(|| text.len() - body.len()..text.len()));
        }
        if self.is_in_private_key && !text.is_empty() {
            // A key that was cut short must not hide all that follows it.
            self.is_in_private_key = !text.trim_start().contains(' ')
                || text.contains("-Type: ")
                || text.contains("-Info: ");
            if self.is_in_private_key {
                return Vec::from_iter(Some(0..text.len()));
            }
        }
        if line.contains(['=', ':', '-', '$']) { secret_forms::find(line) } else { Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use pilotlight_protocol::secrets::Secret;

    #[test]
    fn masks_only_secret_variables() {
        let secrets = Secrets::among([("API_TOKEN", "hunter22"), ("KEYBOARD", "dvorak")]);
        assert_eq!(secrets.mask("a hunter22 dvorak hunt"), "a [redacted] dvorak hunt");
    }

    #[test]
    fn masks_what_a_shell_has_quoted() {
        let secrets = Secrets::among([("ROOT_PW", "it's \"é\""), ("URL", "db://a:b0b0b0@c")]);
        let trace = r#"'it'\''s "é"' $'it\'s "\303\251"' "it's \"é\"" b0b0b0"#;
        assert_eq!(secrets.mask(trace), r#"'[redacted]' $'[redacted]' "[redacted]" [redacted]"#);
    }

    #[test]
    fn learns_a_value_from_the_trace_of_its_assignment() {
        let trace = "+ K3S_TOKEN=b51511b4\n+ [ -n b51511b4 ]\n";
        assert_eq!(Secrets::default().mask_output(trace), trace.replace("b51511b4", MASK));
    }

    #[test]
    fn masks_a_private_key_and_not_what_follows_it() {
        let key = "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\ndone\n";
        assert_eq!(Secrets::default().mask_output(key), key.replace("AAAA", MASK));
    }

    #[test]
    fn masks_by_fingerprint_wherever_a_long_line_is_cut() {
        let secret =
            Secret { name: "a".to_owned(), fingerprints: fingerprints("it's me\nline two") };
        let mut secrets = Secrets::default();
        secrets.add_list(&SecretList { version: 1, secrets: vec![secret] });
        assert_eq!(secrets.mask(r"it'\''s me, line two, line"), "[redacted], [redacted], line");

        let (mut masker, filler) = (secrets.masker(), "x".repeat(LINE_BYTES));
        let start = masker.push(format!("{filler}line").as_bytes());
        let shown = [start, masker.push(b" two"), masker.finish()].concat();
        assert_eq!(shown, format!("{filler}{MASK}").as_bytes());
    }

    #[test]
    fn masks_a_secret_that_arrives_in_pieces() {
        let secrets = Secrets::among([("SOPS_AGE_KEY", "hunter22")]);
        let mut masker = secrets.masker();
        let shown = [masker.push(b"x hun"), masker.push(b"ter22 y"), masker.finish()].concat();
        assert_eq!(shown, b"x [redacted] y");
    }
}
