//! One value: `ENC[AES256_GCM,data:…,iv:…,tag:…,type:…]`.

use aes_gcm::aead::consts::U32;
use aes_gcm::aead::{Aead, Payload};
use aes_gcm::aes::Aes256;
use aes_gcm::{AesGcm, KeyInit};
use base64::prelude::{BASE64_STANDARD, Engine};
use pilotlight_system::digest::sha256;

pub const START: &str = "ENC[AES256_GCM,";
const TAG_BYTES: usize = 16;

/// sops uses a nonce of 32 bytes, not the usual 12.
pub struct DataKey {
    cipher: Box<AesGcm<Aes256, U32>>,
    /// It follows from the key, and does not lead back to it.
    pub salt: String,
}

pub struct Plain {
    pub bytes: Vec<u8>,
    /// A comment inside a list is stored as one of its items.
    pub is_comment: bool,
}

/// Binds a value to its place in the file.
pub fn context(path: &[&str]) -> String {
    path.join(":") + ":"
}

impl DataKey {
    pub fn new(bytes: &[u8]) -> Option<Self> {
        let cipher = Box::new(AesGcm::new_from_slice(bytes).ok()?);
        Some(Self { cipher, salt: sha256(&[b"pilotlight salt", bytes].concat()) })
    }

    pub fn decrypt(&self, value: &str, context: &str) -> Option<Plain> {
        let mut fields = value.strip_prefix(START)?.strip_suffix(']')?.split(',');
        let data = base64_field(fields.next()?, "data:")?;
        let nonce: [u8; 32] = base64_field(fields.next()?, "iv:")?.try_into().ok()?;
        let tag = base64_field(fields.next()?, "tag:")?;
        let sealed = Payload { msg: &[data, tag].concat(), aad: context.as_bytes() };
        let bytes = self.cipher.decrypt(&nonce.into(), sealed).ok()?;
        Some(Plain { bytes, is_comment: fields.next()? == "type:comment" })
    }

    pub fn encrypt(&self, text: &str, context: &str) -> Option<String> {
        let mut nonce = [0; 32];
        getrandom::fill(&mut nonce).ok()?;
        let plain = Payload { msg: text.as_bytes(), aad: context.as_bytes() };
        let sealed = self.cipher.encrypt(&nonce.into(), plain).ok()?;
        let (data, tag) = sealed.split_last_chunk::<TAG_BYTES>()?;
        let [data, nonce, tag] = [data, &nonce, tag].map(|bytes| BASE64_STANDARD.encode(bytes));
        Some(format!("{START}data:{data},iv:{nonce},tag:{tag},type:str]"))
    }
}

fn base64_field(field: &str, label: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(field.strip_prefix(label)?).ok()
}
