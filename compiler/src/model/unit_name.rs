//! The names of systemd's units.

/// Whether systemd allows each character of this name.
pub fn has_valid_characters(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || ":-_.\\@".contains(c))
}
