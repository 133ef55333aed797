//! Where the server finds snippets, and which names it serves.

/// Below the static directory.
pub const DIRECTORY: &str = "blobs/internal/cloud-init.d";

/// For a snippet or a profile. Such a name needs no escaping in a URL.
pub fn is_valid_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('.')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}
