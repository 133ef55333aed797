//! Durations as people write them: `600`, `90s`, `10m`, `2h`.

use std::time::Duration;

pub const LONGEST_SECONDS: u64 = 7 * 24 * 3600;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "a duration is a whole number of seconds, minutes or hours (600, 90s, 10m, 2h), from 1s to 168h"
)]
pub struct BadDuration;

pub fn parse(text: &str) -> Result<Duration, BadDuration> {
    let text = text.trim().to_ascii_lowercase();
    let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == ' ');
    let unit: u64 = match text.strip_prefix(digits).map(str::trim) {
        Some("" | "s") => 1,
        Some("m") => 60,
        Some("h") => 3600,
        _ => return Err(BadDuration),
    };
    let seconds = digits.parse::<u64>().ok().and_then(|count| count.checked_mul(unit));
    seconds
        .filter(|s| (1..=LONGEST_SECONDS).contains(s))
        .map(Duration::from_secs)
        .ok_or(BadDuration)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_unit() {
        for (text, seconds) in [("600", 600), ("90s", 90), ("10m", 600), (" 2 H ", 7200)] {
            assert_eq!(parse(text), Ok(Duration::from_secs(seconds)));
        }
    }

    #[test]
    fn refuses_the_rest() {
        for text in ["", "0", "-1", "1.5m", "10ms", "m", "169h", "18446744073709551615h"] {
            assert_eq!(parse(text), Err(BadDuration), "{text}");
        }
    }
}
