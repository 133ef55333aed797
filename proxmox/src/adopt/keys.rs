//! Matches live SSH keys with the SOPS file's.

use crate::live::Live;
use crate::manifest::is_public_key;
use crate::secrets::{self, SecretKind, Secrets};
use crate::wire::sshkeys;
use pilotlight_system::digest::sha256;
use std::collections::{BTreeMap, HashMap};

/// The name of each entry that holds one key, by that key's line.
pub struct Known<'a>(HashMap<String, &'a str>);

impl<'a> Known<'a> {
    pub fn new(secrets: Option<&'a Secrets>) -> Self {
        let mut known = HashMap::new();
        for (name, text) in
            secrets.into_iter().flat_map(|secrets| secrets.entries(SecretKind::SshKeys))
        {
            if let Ok([line]) = <[String; 1]>::try_from(sshkeys::lines(text))
                && secrets::is_name(name)
                && is_public_key(&line)
            {
                known.entry(line).or_insert(name);
            }
        }
        Self(known)
    }

    /// All or nothing, since a manifest cannot mix refs with `"*"`.
    pub fn refs(&self, lines: &[String]) -> Option<Vec<String>> {
        lines
            .iter()
            .map(|line| Some(format!("{}{}", SecretKind::SshKeys.prefix(), self.0.get(line)?)))
            .collect()
    }
}

/// The live keys that the file lacks, by their new names. A name that is taken is never overwritten.
pub fn unknown<'a>(
    lives: impl Iterator<Item = &'a Live>,
    secrets: &Secrets,
) -> BTreeMap<String, String> {
    let known = Known::new(Some(secrets));
    let mut new = BTreeMap::new();
    for line in lives.filter_map(|live| live.get("sshkeys")).flat_map(sshkeys::decode) {
        let is_new = is_public_key(&line) && !known.0.contains_key(&line);
        if let Some(name) =
            name(&line).filter(|name| is_new && secrets.get(SecretKind::SshKeys, name).is_none())
        {
            new.entry(name).or_insert(line);
        }
    }
    new
}

/// As ProxOps names it: by type and key, without options or comment.
fn name(line: &str) -> Option<String> {
    let words: Vec<&str> = line.split_whitespace().collect();
    let [key_type, key] = words.array_windows().find(|[_, key]| key.starts_with("AAAA"))?;
    Some(format!("adopted-{:.16}", sha256(format!("sshpki\0{key_type}\0{key}").as_bytes())))
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_a_key_as_proxops_does() {
        for line in ["ssh-ed25519 AAAA", "no-pty ssh-ed25519 AAAA a comment"] {
            assert_eq!(super::name(line).unwrap(), "adopted-90c143c7e9acac73");
        }
    }
}
