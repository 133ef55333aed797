//! User-data in its several forms.

use std::io::Write;

/// Each part is its headers, a blank line and its body. The first part's headers start on line 5.
pub fn mime(parts: &[&str]) -> String {
    let parts: String = parts.iter().map(|part| format!("--next\n{part}\n")).collect();
    format!(
        "Content-Type: multipart/mixed; boundary=\"next\"\nMIME-Version: 1.0\n\n{parts}--next--\n"
    )
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn base64(bytes: impl AsRef<[u8]>) -> String {
    base64::Engine::encode(&base64::prelude::BASE64_STANDARD, bytes)
}

/// A cloud-config that delivers one file, whose first line is the config's line 6.
pub fn delivering(path: &str, content: &str) -> String {
    let lines: String = content.lines().map(|line| format!("    {line}\n")).collect();
    format!(
        "#cloud-config\nwrite_files:\n- path: {path}\n  permissions: '0700'\n  content: |2\n{lines}"
    )
}
