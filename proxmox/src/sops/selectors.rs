//! Which values a file's metadata says are encrypted.

use super::SopsError;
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
        let rule = |name: String| metadata.get(&name)?.spelling().filter(|text| !text.is_empty());
        for (word, encrypts) in [("encrypted", true), ("unencrypted", false)] {
            if rule(format!("{word}_comment_regex")).is_some() {
                return Ok(Self::ByComment);
            }
            let suffix =
                rule(format!("{word}_suffix")).map(|suffix| regex_lite::escape(suffix) + "$");
            if let Some(pattern) = rule(format!("{word}_regex")).or(suffix.as_deref()) {
                let unreadable =
                    |_| SopsError::Malformed(format!("`sops.{word}_regex` is not supported"));
                return Ok(Self::ByKey {
                    pattern: Regex::new(pattern).map_err(unreadable)?,
                    encrypts,
                });
            }
        }
        Ok(Self::All)
    }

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
