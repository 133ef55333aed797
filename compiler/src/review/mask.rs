//! Finds what looks secret in text that users wrote, so that it can be reported and not shown.

use crate::input::Host;
use crate::lower::Lowered;
use crate::model::Node;
use pilotlight_protocol::secrets::{SECRETS_PATH, SecretList};
use pilotlight_protocol::versioned::Versioned;
use pilotlight_system::redact::{self, MASK, Secrets};
use regex_lite::Regex;
use std::sync::{LazyLock, OnceLock};

/// A quick test of a line in lower case, which each line with a secret passes.
type Hint = fn(&str) -> bool;

struct Pattern {
    /// Looking is far cheaper than matching.
    may_match: Hint,
    /// Its last group is where the secret starts. If there are two, the first is its name.
    source: &'static str,
    /// Compiled when a line first may match.
    regex: OnceLock<Result<Regex, regex_lite::Error>>,
}

#[rustfmt::skip]
static CERTAIN: LazyLock<Vec<Pattern>> = LazyLock::new(|| patterns(&[
    (gives_a_secret_name_a_value, r#"([A-Za-z][\w-]*)(?:["']?\s*=\s*|["']?\s*:\s+|["']:\s*|>|["'],\s*["'])["']?([^\s"'<])"#),
    (|line| line.contains("--"), r#"--([a-z][\w-]*)["']?,? +["']?([^\s"'-])"#),
    (|line| line.contains("://"), r"://[^/\s:@]*:([^/\s@]+)@"),
    (|line| has_any(line, &["bearer", "basic"]), r"(?i:bearer|authorization: basic) +([\w=+/.-]{8})"),
    (|line| has_any(line, &["mysql", "login", "sshpass", "curl", " attach"]), r#"(?:(?:mysql\w*|login|sshpass)\b.* -p *|curl\b.* (?:-u|--user) *["']?[^\s:]+:|(?:pro|ua) attach +)["']?([^\s"'$-])"#),
    (|line| line.contains("chpasswd"), r#"(?:echo +|<<< *)["']?[\w.-]+:([^\s"'/$]).*chpasswd"#),
    // YAML may have cut the `| chpasswd` off, at a ` #` in the password.
    (|line| line.contains("echo") && has_quoted_pair(line), r#"echo +["'][\w.-]+:([^\s"'/$])[^"'\s]*$"#),
    (|line| has_any(line, &["$1$", "$2", "$5$", "$6$", "$y$", "$argon2"]), r"(\$(?:[156y]|2[aby]|argon2\w*)\$[^\s$]+\$)"),
    (|line| has_any(line, &["age-", "akia", "ghp_", "gho_", "ghs_", "glpat-", "tskey-", "ls0t"]), r"(AGE-SECRET-KEY-|AKIA[A-Z0-9]{16}|gh[pos]_\w{20}|glpat-|tskey-|LS0tLS1CRUdJTi[A-Za-z0-9]{0,16}(?:UFJJVkFU|BSSVZBVE|QUklWQVRF))"),
]));
/// Worth hiding, and too common in prose to report.
static POSSIBLE: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    patterns(&[(
        |line| has_any(line, &["pass", "masterauth", "secret"]),
        r"(?i:password|requirepass|masterauth|secret) +([^\s-])",
    )])
});
/// In a file that has `chpasswd`.
static PAIRS: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    patterns(&[
        (|line| line.contains(':'), r#"(?:^\s*(?:- )?|list: *\[? *|<<< *)["']?[\w.-]+:([^\s"'/])"#),
        (|line| line.contains("list"), r#"list: *\[ *\{ *["']?[\w.-]+["']?: *([^\s])"#),
        // An entry that lacks its `name:` may be a password alone.
        (|line| line.contains("list"), r#"list: *\[ *["']?([^\s"':,\]]+)["']? *[,\]]"#),
    ])
});

fn patterns(patterns: &[(Hint, &'static str)]) -> Vec<Pattern> {
    patterns
        .iter()
        .map(|&(may_match, source)| Pattern { may_match, source, regex: OnceLock::new() })
        .collect()
}

fn has_any(line: &str, hints: &[&str]) -> bool {
    hints.iter().any(|hint| line.contains(hint))
}

fn gives_a_secret_name_a_value(line: &str) -> bool {
    let is_of_a_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    // The last piece has no sign after it.
    line.rsplit(['=', ':', '>', ',']).skip(1).any(|before| {
        let word = before.split(|c| !is_of_a_name(c)).rfind(|word| !word.is_empty());
        let name = word.unwrap_or_default().trim_start_matches(|c: char| !c.is_ascii_alphabetic());
        is_secret_name(name)
    })
}

/// As in `"root:hunter2`.
fn has_quoted_pair(line: &str) -> bool {
    line.split(' ').any(|word| word.starts_with(['"', '\'']) && word.contains(':'))
}

impl Pattern {
    /// Where the line's first secret starts.
    fn find(&self, line: &str) -> Option<usize> {
        match self.regex.get_or_init(|| Regex::new(self.source)) {
            Ok(regex) => first(regex, line),
            // A test rules this out. Even so, it hides too much rather than too little.
            Err(_) => Some(0),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Secret {
    /// The offset in its line. All that follows counts as secret.
    pub start: usize,
    /// It is neither a guess, nor the rest of one that an earlier line began.
    pub is_reportable: bool,
}

/// For each line of `text`, the first secret in it.
pub fn scan(text: &str) -> impl Iterator<Item = (&str, Option<Secret>)> {
    let pairs: &[Pattern] = if text.contains("chpasswd") { &PAIRS } else { &[] };
    let (mut in_private_key, mut block_indent, mut follows_flag) = (false, None, false);
    text.lines().map(move |line| {
        let (indent, bare) =
            (line.len() - line.trim_start().len(), line.trim().trim_start_matches("- "));
        // YAML lets a list stand level with its key.
        let is_inside = |block: &usize| {
            indent > *block || bare.is_empty() || (indent == *block && bare != line.trim())
        };
        block_indent = block_indent.filter(is_inside);
        let key = line.find("-----BEGIN").filter(|_| line.contains("PRIVATE KEY"));
        let is_key_body = in_private_key;
        let goes_on = is_key_body || block_indent.is_some() || follows_flag;
        in_private_key = (in_private_key || key.is_some()) && !line.contains("-----END");
        let continued = bare.strip_suffix('\\').and_then(|rest| rest.split_whitespace().last());
        follows_flag = continued
            .unwrap_or(bare)
            .strip_prefix("--")
            .is_some_and(|flag| !flag.contains([' ', '=']) && is_secret_name(flag));

        let lower_case = line.to_ascii_lowercase();
        let may_match = |pattern: &&Pattern| (pattern.may_match)(&lower_case);
        let earliest = |patterns: &[Pattern]| {
            patterns.iter().filter(may_match).filter_map(|pattern| pattern.find(line)).min()
        };
        let certain = [earliest(&CERTAIN), earliest(pairs), key].into_iter().flatten().min();
        let value = certain.and_then(|start| line.get(start..)).unwrap_or_default();
        let name = bare.trim_end_matches(['|', '>', '-', ' ']).strip_suffix(':');
        if name.is_some_and(|name| is_secret_name(name) || (name == "list" && !pairs.is_empty())) {
            block_indent = block_indent.or(Some(line.find(bare).unwrap_or(indent)));
        }
        let certain = certain.filter(|_| !matches!(value.trim(), "R" | "RANDOM"));
        let start =
            [goes_on.then_some(indent), certain, earliest(&POSSIBLE)].into_iter().flatten().min();
        (
            line,
            start.map(|start| Secret { start, is_reportable: certain.is_some() && !is_key_body }),
        )
    })
}

pub fn has_secret(content: &[u8]) -> bool {
    scan(&String::from_utf8_lossy(content))
        .any(|(_, secret)| secret.is_some_and(|secret| secret.is_reportable))
}

fn first(pattern: &Regex, line: &str) -> Option<usize> {
    let mut from = 0;
    // A match may end in the first letter of the next name, so the search goes on from there.
    while let Some(found) = pattern.captures_at(line, from) {
        let Some(value) = found.get(2) else { return Some(found.get(1)?.start()) };
        let is_quoted = line.get(..value.start())?.ends_with(['"', '\'']);
        let rest = line.get(value.start()..)?;
        if is_secret_name(found.get(1)?.as_str())
            && !is_plainly_public(rest)
            && (is_quoted || !rest.starts_with('#'))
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
    ) || ["public", "_pub", "gpg", "_file", "_path", "_ttl", " "]
        .iter()
        .any(|part| name.contains(part));
    let endings = ["_private", "privatekey", "presharedkey", "_pwd", "_netrc", "_pgpass", "shadow"];
    !is_public
        && (redact::holds_secret(&name)
            || name == "auth"
            || pilotlight_source::diagnostic::nearest(&name, ["password"]).is_some()
            || endings.iter().any(|ending| name.ends_with(ending)))
}

/// A switch, a path, a public key or a reference to a variable.
fn is_plainly_public(value: &str) -> bool {
    let word = value.split([' ', ',', '}', '"', '\'']).next().unwrap_or_default();
    pilotlight_source::fields::truth(word).is_some()
        || ["/etc/", "/home/", "/opt/", "/root/", "/run/", "/srv/", "/usr/", "/var/"]
            .iter()
            .any(|start| value.starts_with(start))
        || ["${", "$(", "{{", "ssh-"].iter().any(|start| value.starts_with(start))
        || word
            .strip_prefix('$')
            .is_some_and(|name| name.chars().all(|c| c.is_ascii_uppercase() || c == '_'))
}

/// A node's own secrets. If the input is user-data that `build` wrote, they are known only from the
/// list of fingerprints that it carries.
pub fn of_node(node: &Node, lowered: &Lowered) -> Secrets {
    let mut secrets = node.environment.masks();
    if let Some(list) = secret_list(lowered) {
        secrets.add_list(&list);
    }
    secrets
}

pub fn secret_list(lowered: &Lowered) -> Option<SecretList> {
    let file = lowered.body.files().iter().find(|file| file.path.as_str() == SECRETS_PATH)?;
    SecretList::from_json(&file.content).ok()
}

/// Hides what looks secret, and the values of secret variables wherever they stand.
#[derive(Clone)]
pub struct Mask(Secrets);

impl Mask {
    pub fn new(host: &Host) -> Self {
        Self(Secrets::among(
            host.variables().filter_map(|(name, value)| Some((name, value.to_str()?))),
        ))
    }

    pub fn learn(&mut self, name: &str, value: &str) {
        self.0.add_variable(name, value);
    }

    pub fn learn_secret(&mut self, value: &str) {
        self.0.add(value);
    }

    pub fn learn_list(&mut self, list: &SecretList) {
        self.0.add_list(list);
    }

    pub fn mask_known(&self, text: &str) -> String {
        self.0.mask(text)
    }

    /// This hides at least what the agent would hide in a log.
    pub fn lines<'a>(&'a self, text: &'a str) -> impl Iterator<Item = String> + 'a {
        scan(text).map(|(line, secret)| {
            let Some(Secret { start, .. }) = secret else { return self.0.mask_output(line) };
            // The cut must not fall inside a known secret, whose first part would then show.
            let masked = self.0.mask(line);
            let same = line.chars().zip(masked.chars()).take_while(|(one, other)| one == other);
            let first_known: usize = same.map(|(c, _)| c.len_utf8()).sum();
            self.0.mask_output(line.get(..start.min(first_known)).unwrap_or_default()) + MASK
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_hint_hides_a_secret_from_its_pattern() {
        #[rustfmt::skip]
        let pieces = [
            "password", "DB_Token", "pasword", "auth", "name", "echo ", "root", "1", "_", "-", "--", ".", "é",
            "=", ":", ": ", ">", ",", "'", "\"", " ", "\t", "x9Z", "$", "#",
        ];
        let mut matches = 0;
        for number in 0..20_000_u32 {
            let digest = pilotlight_system::digest::sha256(&number.to_le_bytes());
            let pairs = digest.as_bytes().chunks(2).take(7);
            let piece = |pair: &[u8]| usize::from(pair[0]) * 131 + usize::from(pair[1]);
            let line: String = pairs.map(|pair| pieces[piece(pair) % pieces.len()]).collect();
            for pattern in CERTAIN.iter().filter(|pattern| pattern.find(&line).is_some()) {
                assert!((pattern.may_match)(&line.to_ascii_lowercase()), "{line:?}");
                matches += 1;
            }
        }
        assert!(matches > 500, "{matches}");
    }

    #[test]
    fn every_pattern_compiles() {
        for pattern in CERTAIN.iter().chain(&*POSSIBLE).chain(&*PAIRS) {
            assert!(Regex::new(pattern.source).is_ok(), "{}", pattern.source);
        }
    }
}
