//! Finds a text of which only the length and a hash are known, in one pass (Rabin and Karp's method).

use pilotlight_protocol::secrets::Fingerprint;

/// Lists of secrets on nodes depend on this number.
const BASE: u64 = 0x0100_0000_01b3;

pub fn of(text: &[u8]) -> Fingerprint {
    Fingerprint { bytes: text.len(), hash: text.iter().fold(0, |hash, byte| push(hash, *byte)) }
}

fn push(hash: u64, byte: u8) -> u64 {
    hash.wrapping_mul(BASE).wrapping_add(u64::from(byte))
}

/// The different parts of `text` that have one of the fingerprints, which all have one length.
pub fn find<'t>(fingerprints: &[Fingerprint], text: &'t [u8]) -> Vec<&'t [u8]> {
    let length = fingerprints.first().map_or(0, |first| first.bytes);
    let Some(start) = text.get(..length).filter(|start| !start.is_empty()) else {
        return Vec::new();
    };
    let weight_of_first = BASE.wrapping_pow(u32::try_from(length - 1).unwrap_or(0));
    let (mut hash, mut found) = (of(start).hash, Vec::new());
    for (index, (window, first)) in text.windows(length).zip(text).enumerate() {
        if fingerprints.iter().any(|wanted| wanted.hash == hash) && !found.contains(&window) {
            found.push(window);
        }
        let without_first = hash.wrapping_sub(weight_of_first.wrapping_mul(u64::from(*first)));
        hash = push(without_first, text.get(index + length).copied().unwrap_or(0));
    }
    found
}
