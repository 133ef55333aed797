//! Text files as editors really save them.

use crate::location::Location;

pub const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";

#[derive(Debug, thiserror::Error)]
#[error("this is not UTF-8 text")]
pub struct NotText {
    pub at: Location,
}

/// Decodes UTF-8, or UTF-16 with a byte-order mark. The result has no such mark, and every line
/// ends in `\n` alone.
pub fn decode(bytes: &[u8], file: &Location) -> Result<String, NotText> {
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes, file)?,
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes, file)?,
        _ => utf8(bytes.strip_prefix(UTF8_BOM).unwrap_or(bytes), file)?,
    };
    if let Some((before, _)) = text.split_once('\0') {
        return Err(NotText { at: file.after(before) });
    }
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
}

pub fn is_utf16(bytes: &[u8]) -> bool {
    matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
}

fn utf8(bytes: &[u8], file: &Location) -> Result<String, NotText> {
    std::str::from_utf8(bytes).map(str::to_owned).map_err(|_| NotText {
        at: file.after(bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid())),
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16, file: &Location) -> Result<String, NotText> {
    let (pairs, odd_byte) = bytes.as_chunks::<2>();
    let text: Result<String, _> = char::decode_utf16(pairs.iter().copied().map(unit)).collect();
    text.ok().filter(|_| odd_byte.is_empty()).ok_or_else(|| NotText { at: file.clone() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_saved_form_gives_the_same_text() {
        let forms: [&[u8]; 4] = [b"a\nb", b"\xef\xbb\xbfa\r\nb", b"a\rb", b"\xff\xfea\0\n\0b\0"];
        for bytes in forms {
            assert_eq!(decode(bytes, &Location::new("f")).unwrap(), "a\nb");
        }
    }

    #[test]
    fn points_at_the_first_bad_byte() {
        let error = decode(b"ok\ncaf\xe9", &Location::new("f")).unwrap_err();
        assert_eq!(error.at.to_string(), "f:2:4");
    }
}
