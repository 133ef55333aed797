//! Which values a file's metadata says are encrypted.

use crate::error::SopsError;
use pilotlight_source::yaml::Yaml;
use regex_lite::Regex;

pub enum Selectors {
    All,
    /// Whether a key on a value's path that matches makes it encrypted, or leaves it plain.
    ByKey {
        pattern: Regex,
        encrypts: bool,
    },
    /// Comments decide, and we do not read them.
    ByComment,
}

impl Selectors {
    /// sops allows at most one rule.
    pub fn read(metadata: &Yaml) -> Result<Self, SopsError> {
        for (word, encrypts) in [("encrypted", true), ("unencrypted", false)] {
            if rule(metadata, &format!("{word}_comment_regex")).is_some() {
                return Ok(Self::ByComment);
            }
            let pattern = if let Some(pattern) = rule(metadata, &format!("{word}_regex")) {
                pattern.to_owned()
            } else if let Some(suffix) = rule(metadata, &format!("{word}_suffix")) {
                regex_lite::escape(suffix) + "$"
            } else {
                continue;
            };
            let Ok(pattern) = Regex::new(&pattern) else {
                return Err(SopsError::Malformed(format!("`sops.{word}_regex` is not supported")));
            };
            return Ok(Self::ByKey { pattern, encrypts });
        }
        Ok(Self::All)
    }

    /// `None` where comments decide.
    pub fn encrypts(&self, path: &[&str]) -> Option<bool> {
        match self {
            Self::All => Some(true),
            Self::ByKey { pattern, encrypts } => {
                Some(path.iter().any(|key| pattern.is_match(key)) == *encrypts)
            }
            Self::ByComment => None,
        }
    }
}

/// An empty rule is no rule.
fn rule<'a>(metadata: &'a Yaml, name: &str) -> Option<&'a str> {
    metadata.get(name)?.spelling().filter(|text| !text.is_empty())
}
