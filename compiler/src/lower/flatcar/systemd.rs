//! Keeps users' text as text in systemd's files.

use pilotlight_protocol::file::NodePath;

fn escape(text: &str, is_plain: impl Fn(usize, u8) -> bool) -> String {
    let piece = |(index, byte): (usize, u8)| {
        if is_plain(index, byte) { char::from(byte).to_string() } else { format!("\\x{byte:02x}") }
    };
    text.bytes().enumerate().map(piece).collect()
}

/// As `systemd-escape --path`.
pub fn unit_name(path: &str) -> String {
    let is_plain = |index: usize, byte: u8| {
        byte.is_ascii_alphanumeric() || b"/:_".contains(&byte) || (byte == b'.' && index > 0)
    };
    escape(path.trim_matches('/'), is_plain).replace('/', "-")
}

/// The value of a unit's setting, in which `%` would start a specifier.
pub fn value(text: &str) -> String {
    text.replace('%', "%%")
}

/// One word of a setting that takes C escapes, such as `Environment=`.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", value(text).replace('\\', "\\\\").replace('"', "\\\""))
}

pub fn tmpfiles_path(path: &NodePath) -> String {
    escape(&value(path.as_str()), |_, byte| byte.is_ascii_graphic() && !b"\\\"'".contains(&byte))
}

/// The device that udev makes for `LABEL=x` and its kin. Any other name stays as it is.
pub fn device_path(name: &str) -> String {
    match name.split_once('=') {
        Some((tag @ ("LABEL" | "UUID" | "PARTLABEL" | "PARTUUID"), id)) => {
            let id = escape(id.trim_matches('"'), |_, byte| {
                byte.is_ascii_alphanumeric() || b"#+-.:=@_".contains(&byte)
            });
            format!("/dev/disk/by-{}/{id}", tag.to_ascii_lowercase())
        }
        _ => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_escaped_as_systemd_does_it() {
        assert_eq!(unit_name("/var/lib/my-data"), r"var-lib-my\x2ddata");
        assert_eq!(unit_name("/.a b/é"), r"\x2ea\x20b-\xc3\xa9");
        assert_eq!(device_path("LABEL=my data"), r"/dev/disk/by-label/my\x20data");
    }
}
