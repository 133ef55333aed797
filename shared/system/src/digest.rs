//! Content hashes.

use sha2::{Digest, Sha256};

/// SHA-256 in lowercase hex, as `sha256sum` prints it.
pub fn sha256(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

/// The same for a stream, in constant memory.
pub fn sha256_of(mut reader: impl std::io::Read) -> std::io::Result<String> {
    let (mut hasher, mut buffer) = (Sha256::new(), [0; 16 * 1024]);
    while let length @ 1.. = reader.read(&mut buffer)? {
        hasher.update(buffer.get(..length).unwrap_or_default());
    }
    Ok(hex(&hasher.finalize()))
}

pub fn hex(bytes: &[u8]) -> String {
    base16ct::lower::encode_string(bytes)
}

pub fn from_hex(text: &str) -> Option<Vec<u8>> {
    base16ct::mixed::decode_vec(text).ok()
}
