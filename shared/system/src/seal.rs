//! The keys and tickets of sealed builds.
//!
//! Everything is derived from the seal key with HMAC-SHA-256, each use under a label of its own:
//!
//! - A build's id, from all that the build holds. So the same input gives the same bytes.
//! - The ticket's signature, and the build's own key, from that id and the machine's name. So the server
//!   needs only the ticket to work the key out, and stores none.
//!
//! The data is encrypted with ChaCha20-Poly1305. Other data has another id and so another key, which is
//! why a fixed nonce is safe.

use crate::digest::{from_hex, hex};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};
use ring::hmac;
use std::fmt;

pub const SEAL_KEY: &str = "PILOTLIGHT_SEAL_KEY";
/// Whoever has user-data can test guesses at the key without asking anyone.
const SHORTEST_KEY: usize = 32;
const TICKET_START: &str = "pl1.";

#[derive(Debug, thiserror::Error)]
#[error("each key in {SEAL_KEY} needs at least {SHORTEST_KEY} characters")]
pub struct ShortKey;

/// The first seals, and all of them open.
#[derive(Clone)]
pub struct SealKeys {
    first: hmac::Key,
    earlier: Vec<hmac::Key>,
}

/// What a sealed build has in place of the join token.
#[derive(Clone)]
pub struct Ticket {
    pub build_id: String,
    /// `None` if the build does not know its machine's name.
    pub name: Option<String>,
    signature: String,
}

pub struct Sealed {
    pub ticket: Ticket,
    pub bytes: Vec<u8>,
}

impl SealKeys {
    /// Commas part the keys.
    pub fn parse(text: &str) -> Result<Self, ShortKey> {
        let mut keys = Vec::new();
        for key in text.split(',').map(str::trim).filter(|key| !key.is_empty()) {
            if key.len() < SHORTEST_KEY {
                return Err(ShortKey);
            }
            keys.push(hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()));
        }
        let mut keys = keys.into_iter();
        Ok(Self { first: keys.next().ok_or(ShortKey)?, earlier: keys.collect() })
    }

    /// `context` stands for the rest of the build, so that any change gives a fresh ticket.
    pub fn seal(&self, name: Option<&str>, context: &str, mut data: Vec<u8>) -> Option<Sealed> {
        let whose = name.unwrap_or_default().as_bytes();
        let whole = message(&[b"build", whose, context.as_bytes(), &data]);
        let build_id = hex(hmac::sign(&self.first, &whole).as_ref());
        let mut ticket = Ticket {
            build_id: format!("{build_id:.32}"),
            name: name.map(str::to_owned),
            signature: String::new(),
        };
        ticket.signature = ticket.derive(&self.first, "ticket");
        let cipher = cipher(&ticket.derive(&self.first, "data"))?;
        cipher.seal_in_place_append_tag(nonce(), Aad::empty(), &mut data).ok()?;
        Some(Sealed { ticket, bytes: data })
    }

    /// Tells each key from others without giving it away. That of the key that seals comes first.
    pub fn ids(&self) -> impl Iterator<Item = String> {
        let keys = [&self.first].into_iter().chain(&self.earlier);
        keys.map(|key| format!("{:.16}", hex(hmac::sign(key, &message(&[b"id"])).as_ref())))
    }

    /// The key to the ticket's build, if one of these keys has signed it.
    pub fn key_for(&self, ticket: &Ticket) -> Option<String> {
        let signature = from_hex(&ticket.signature)?;
        let mut keys = [&self.first].into_iter().chain(&self.earlier);
        let signer =
            keys.find(|key| hmac::verify(key, &ticket.message("ticket"), &signature).is_ok())?;
        Some(ticket.derive(signer, "data"))
    }
}

/// `None` if the key is another build's, or the data is damaged.
pub fn open(key: &str, mut bytes: Vec<u8>) -> Option<Vec<u8>> {
    let length = cipher(key)?.open_in_place(nonce(), Aad::empty(), &mut bytes).ok()?.len();
    bytes.truncate(length);
    Some(bytes)
}

impl Ticket {
    /// This does not tell whether it is genuine.
    pub fn parse(text: &str) -> Option<Self> {
        let (build_id, rest) = text.strip_prefix(TICKET_START)?.split_once('.')?;
        let (signature, name) = rest.split_once('.')?;
        (build_id.len() == 32 && signature.len() == 64).then(|| Self {
            build_id: build_id.to_owned(),
            name: (!name.is_empty()).then(|| name.to_owned()),
            signature: signature.to_owned(),
        })
    }

    fn message(&self, label: &str) -> Vec<u8> {
        let name = self.name.as_deref().unwrap_or_default();
        message(&[label.as_bytes(), self.build_id.as_bytes(), name.as_bytes()])
    }

    fn derive(&self, key: &hmac::Key, label: &str) -> String {
        hex(hmac::sign(key, &self.message(label)).as_ref())
    }
}

impl fmt::Display for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name.as_deref().unwrap_or_default();
        write!(f, "{TICKET_START}{}.{}.{name}", self.build_id, self.signature)
    }
}

/// Each part comes after its length, so that no two lists of parts give the same bytes.
fn message(parts: &[&[u8]]) -> Vec<u8> {
    let mut message = Vec::new();
    for part in parts {
        message.extend((part.len() as u64).to_be_bytes());
        message.extend(*part);
    }
    message
}

fn cipher(key: &str) -> Option<LessSafeKey> {
    UnboundKey::new(&CHACHA20_POLY1305, &from_hex(key)?).ok().map(LessSafeKey::new)
}

fn nonce() -> Nonce {
    Nonce::assume_unique_for_key([0; 12])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(letters: &str) -> SealKeys {
        let all: Vec<String> =
            letters.chars().map(|letter| letter.to_string().repeat(32)).collect();
        SealKeys::parse(&all.join(" , ")).unwrap()
    }

    fn seal(name: &str, context: &str, data: &str) -> Sealed {
        keys("a").seal(Some(name), context, data.into()).unwrap()
    }

    #[test]
    fn opens_with_any_of_the_keys_and_with_no_other() {
        let Sealed { ticket, bytes } = seal("w1.prod", "r1", "secret");
        let ticket = Ticket::parse(&ticket.to_string()).unwrap();
        let key = keys("ba").key_for(&ticket).unwrap();
        assert_eq!(open(&key, bytes.clone()).unwrap(), b"secret");
        assert_eq!(keys("bc").key_for(&ticket), None);
        assert!(!ticket.to_string().contains(&key));

        let mut damaged = bytes;
        damaged[0] ^= 1;
        assert_eq!(open(&key, damaged), None);
    }

    #[test]
    fn each_machine_build_and_secret_has_a_key_of_its_own() {
        let key = |sealed: Sealed| keys("a").key_for(&sealed.ticket).unwrap();
        let first = key(seal("w1", "r1", "secret"));
        assert_eq!(first, key(seal("w1", "r1", "secret")));
        for other in [
            ("w2", "r1", "secret"),
            ("w1", "r2", "secret"),
            ("w1", "r1", "other"),
            ("w1r", "1", "secret"),
        ] {
            assert_ne!(first, key(seal(other.0, other.1, other.2)));
        }
    }

    #[test]
    fn a_ticket_cannot_be_given_another_name() {
        let ticket = seal("w1", "r1", "secret").ticket.to_string();
        for name in [".w2", "."] {
            let forged = Ticket::parse(&ticket.replace(".w1", name)).unwrap();
            assert_eq!(keys("a").key_for(&forged), None);
        }
    }
}
