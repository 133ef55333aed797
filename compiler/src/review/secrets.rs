//! Finds what looks secret in text that users wrote, so that it can be reported and not shown.

use crate::input::Host;
use pilotlight_shared::redact::{self, MASK, Secrets};
use regex_lite::Regex;
use std::sync::LazyLock;

/// Each has the secret's start as its last group, and some have its name as the first.
static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let patterns = [
        r#"([A-Za-z][\w-]*)["']?(?:\s*=\s*|:\s+|:["'])["']?([^\s"'])"#,
        r#"--([a-z][\w-]*) +["']?([^\s"'-])"#,
        r"://[^/\s:@]+:([^/\s@]+)@",
        r"(?i:bearer|authorization: basic) +([\w=+/.-]{8})",
        r"(\$(?:[156y]|2[aby]|argon2\w*)\$[^\s$]+\$|AGE-SECRET-KEY-|AKIA[A-Z0-9]{16}|gh[pos]_\w{20}|glpat-|tskey-)",
    ];
    patterns.into_iter().filter_map(|pattern| Regex::new(pattern).ok()).collect()
});
/// `user:password`, as `chpasswd` takes it.
static PAIR: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?:^\s*(?:- )?|list: *\[? *|echo +|<<< *)["']?[\w-]+:([^\s"'/])"#).ok()
});

#[derive(Clone, Copy)]
pub struct Secret {
    /// The offset in its line. All that follows counts as secret.
    pub start: usize,
    /// It goes on from the line before.
    pub continues: bool,
}

/// For each line of `text`, the first secret in it.
pub fn scan(text: &str) -> impl Iterator<Item = (&str, Option<Secret>)> {
    let pair = text.contains("chpasswd").then(|| PAIR.as_ref()).flatten();
    let (mut in_private_key, mut block_indent) = (false, None);
    text.lines().map(move |line| {
        let indent = line.len() - line.trim_start().len();
        block_indent = block_indent.filter(|block| indent > *block || line.trim().is_empty());
        let continues = in_private_key || block_indent.is_some();
        let key = line.find("-----BEGIN").filter(|_| line.contains("PRIVATE KEY"));
        in_private_key = (in_private_key || key.is_some()) && !line.contains("-----END");
        if continues {
            return (line, Some(Secret { start: indent, continues }));
        }
        let paired =
            pair.and_then(|pair| pair.captures(line)?.get(1)).map(|password| password.start());
        let start = PATTERNS
            .iter()
            .filter_map(|pattern| first(pattern, line))
            .chain(key)
            .chain(paired)
            .min();
        let value = start.and_then(|start| line.get(start..)).unwrap_or_default();
        let opens_secret = line
            .trim_end()
            .strip_suffix(':')
            .is_some_and(|name| is_secret_name(name.trim_start_matches([' ', '-'])));
        block_indent = (opens_secret || value.starts_with(['|', '>'])).then_some(indent);
        (
            line,
            start
                .filter(|_| !matches!(value.trim(), "R" | "RANDOM"))
                .map(|start| Secret { start, continues }),
        )
    })
}

fn first(pattern: &Regex, line: &str) -> Option<usize> {
    let mut from = 0;
    // A match may end in the first letter of the next name, so the search goes on from there.
    while let Some(found) = pattern.captures_at(line, from) {
        let Some(value) = found.get(2) else { return Some(found.get(1)?.start()) };
        if is_secret_name(found.get(1)?.as_str()) && !is_plainly_public(line.get(value.start()..)?)
        {
            return Some(value.start());
        }
        from = value.start();
    }
    None
}

pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['-', '.'], "_");
    let is_public = matches!(
        name.as_str(),
        "key" | "chpasswd" | "nopasswd" | "lock_passwd" | "pilotlight_report_url"
    ) || ["public", "_pub", "gpg", "_file", "_path", "_ttl"]
        .iter()
        .any(|part| name.contains(part));
    !is_public
        && (redact::holds_secret(&name)
            || crate::nearest(&name, ["password"]).is_some()
            || name.ends_with("_private")
            || name.ends_with("privatekey"))
}

/// A switch, a path, a public key or a reference to a variable.
fn is_plainly_public(value: &str) -> bool {
    let word = value.split([' ', ',', '}', '"', '\'']).next().unwrap_or_default();
    crate::node::fields::truth(word).is_some()
        || ["/etc/", "/run/", "/var/", "/root/", "${", "$(", "{{", "ssh-", "#"]
            .iter()
            .any(|start| value.starts_with(start))
        || word
            .strip_prefix('$')
            .is_some_and(|name| name.chars().all(|c| c.is_ascii_uppercase() || c == '_'))
}

/// Hides what looks secret, and the values of secret variables wherever they stand.
pub struct Veil(Secrets);

impl Veil {
    pub fn new(host: &Host) -> Self {
        Self(Secrets::among(
            host.variables().filter_map(|(name, value)| Some((name, value.to_str()?))),
        ))
    }

    pub fn learn(&mut self, name: &str, value: &str) {
        if redact::holds_secret(name) {
            self.0.add(value);
        }
    }

    pub fn mask_known(&self, text: &str) -> String {
        self.0.mask(text)
    }

    pub fn lines<'a>(&'a self, text: &'a str) -> impl Iterator<Item = String> + 'a {
        scan(text).map(|(line, secret)| match secret.and_then(|secret| line.get(..secret.start)) {
            Some(before) => self.0.mask(before) + MASK,
            None => self.0.mask(line),
        })
    }
}
