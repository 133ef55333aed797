//! Password hashes, as `/etc/shadow` holds them.

use pilotlight_source::diagnostic::{Code, Diagnostic};
use pilotlight_source::location::Location;
use pilotlight_system::digest::sha256;
use sha_crypt::{PasswordHasher, ShaCrypt};

/// Hashing takes time that grows with the square of the length.
const LONGEST: usize = 512;

pub fn is_hash(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "$./=,+-".contains(c);
    text.starts_with('$') && text.matches('$').count() >= 3 && text.chars().all(is_allowed)
}

/// A hash, or a mark that locks the account.
pub fn fits_shadow(text: &str) -> bool {
    text.starts_with(['$', '!', '*']) && !text.contains(':')
}

/// The salt comes from `context`, so that the same input gives the same output.
pub fn hash(password: &str, context: &str) -> Option<String> {
    let salt = sha256(context.as_bytes());
    let salt = salt.as_bytes().get(..12).filter(|_| password.len() <= LONGEST)?;
    Some(ShaCrypt::SHA512.hash_password_with_salt(password.as_bytes(), salt).ok()?.to_string())
}

pub fn too_long(at: &Location) -> Diagnostic {
    let message = format!("this password is over {LONGEST} bytes long");
    Diagnostic::error(Code::BadValue, at, message, "make a hash with `mkpasswd`")
}
