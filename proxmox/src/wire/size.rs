//! Sizes, in bytes.

pub const MIB: u64 = 1 << 20;

const UNITS: [&str; 4] = ["K", "M", "G", "T"];

/// A single letter is binary, as in Proxmox, and no unit means bytes.
pub fn parse(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_uppercase();
    let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == ' ');
    let unit = text.strip_prefix(digits)?.trim();
    let factor = match unit.split_at_checked(1) {
        None | Some(("B", "")) => 1.0,
        Some((letter, rest)) => {
            let power = (1..).zip(UNITS).find(|(_, own)| *own == letter)?.0;
            match rest {
                "" | "I" | "IB" => 1024_f64.powi(power),
                "B" => 1000_f64.powi(power),
                _ => return None,
            }
        }
    };
    let bytes = digits.parse::<f64>().ok()? * factor;
    (1.0..2_f64.powi(53)).contains(&bytes).then_some(bytes.ceil() as u64)
}

/// In the largest unit that keeps it exact.
pub fn for_proxmox(bytes: u64) -> String {
    let units = [10, 20, 30, 40].into_iter().zip(UNITS);
    let exact = units.rev().find(|(shift, _)| bytes.trailing_zeros() >= *shift);
    exact.map_or(bytes.to_string(), |(shift, unit)| format!("{}{unit}", bytes >> shift))
}

pub fn for_people(bytes: u64) -> String {
    for_proxmox(bytes) + if bytes.is_multiple_of(1024) { "iB" } else { "B" }
}
