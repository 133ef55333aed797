//! One line of `authorized_keys`.

use ssh_key::{HashAlg, PublicKey};

#[derive(Clone, Debug)]
pub struct SshKey {
    /// With its options and comment.
    pub line: String,
    pub has_options: bool,
    pub fingerprint: String,
}

#[derive(Debug, PartialEq, Eq)]
pub enum NotAKey {
    Certificate,
    Damaged,
    /// It names no SSH key type.
    Other,
}

impl SshKey {
    pub fn parse(line: &str) -> Result<Self, NotAKey> {
        // A key that was pasted from a web page may have no-break spaces, which sshd doesn't take.
        let line = &line.trim().replace(|c: char| c.is_whitespace() && !c.is_ascii(), " ");
        let mut quoted = false;
        let mut previous = ' ';
        let words = line.split(|c: char| {
            quoted ^= c == '"' && previous != '\\';
            previous = c;
            c.is_whitespace() && !quoted
        });
        let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        let is_type =
            |word: &str| ["ssh-", "ecdsa-sha2-", "sk-"].iter().any(|start| word.starts_with(start));
        let (has_options, key_type, rest) = match words.as_slice() {
            [key_type, rest @ ..] if is_type(key_type) => (false, key_type, rest),
            [_, key_type, rest @ ..] if is_type(key_type) => (true, key_type, rest),
            _ => return Err(NotAKey::Other),
        };
        if key_type.contains("-cert-") {
            return Err(NotAKey::Certificate);
        }
        let (material, comment) = rest.split_first().ok_or(NotAKey::Damaged)?;
        if comment.iter().any(|word| word.starts_with("AAAA")) {
            return Err(NotAKey::Damaged);
        }
        let key = PublicKey::from_openssh(&format!("{key_type} {material}"))
            .map_err(|_| NotAKey::Damaged)?;
        Ok(Self {
            line: line.to_owned(),
            has_options,
            fingerprint: key.fingerprint(HashAlg::Sha256).to_string(),
        })
    }
}
