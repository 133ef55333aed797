//! Gives scalars their YAML 1.1 types, as PyYAML does.

use super::Value;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex_lite::Regex;
use std::sync::LazyLock;

static PATTERNS: LazyLock<Result<Patterns, regex_lite::Error>> = LazyLock::new(Patterns::compile);

/// They are compiled together, so that one test covers them all.
struct Patterns {
    integer: Regex,
    float: Regex,
    timestamp: Regex,
}

impl Patterns {
    fn compile() -> Result<Self, regex_lite::Error> {
        Ok(Self {
            integer: whole(
                r"[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*(:[0-5]?[0-9])*)",
            )?,
            float: whole(
                r"([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?
                | [-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*
                | [-+]?\.(inf|Inf|INF) | \.(nan|NaN|NAN)",
            )?,
            timestamp: whole(
                r"\d{4}-\d\d-\d\d
                | \d{4}-\d\d?-\d\d? ([Tt]|[\x20\t]+) \d\d?:\d\d:\d\d (\.\d*)?
                  ([\x20\t]*(Z|[-+]\d\d?(:\d\d)?))?",
            )?,
        })
    }
}

fn whole(pattern: &str) -> Result<Regex, regex_lite::Error> {
    Regex::new(&format!("(?x)^(?:{pattern})$"))
}

/// A broken pattern is an error, since going on without it would turn numbers into strings.
fn patterns() -> Result<&'static Patterns, Problem> {
    PATTERNS.as_ref().map_err(|_| "cannot be read, because of a bug in pilotlight")
}

/// Why a scalar has no value, as the end of a sentence about it.
pub(super) type Problem = &'static str;

/// The value of a scalar without quotes or a tag; `None` if it is a string.
pub(super) fn resolve(text: &str) -> Result<Option<Value>, Problem> {
    Ok(Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Value::Bool(true),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Value::Bool(false)
        }
        "=" | "<<" => return Err("has a special meaning in YAML 1.1"),
        _ if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            return Ok(None);
        }
        _ if patterns()?.integer.is_match(text) => Value::Int(integer(text)?),
        _ if patterns()?.float.is_match(text) => Value::Float(float(text)?),
        _ if patterns()?.timestamp.is_match(text) => timestamp(text)?,
        _ => return Ok(None),
    }))
}

/// The value of a scalar with a standard tag, such as `!!binary`.
pub(super) fn convert(tag: &str, text: &str) -> Result<Value, Problem> {
    match tag {
        "str" => Ok(text.into()),
        "null" => Ok(Value::Null),
        "int" => integer(text).map(Value::Int),
        "float" => float(text).map(Value::Float),
        "timestamp" if patterns()?.timestamp.is_match(text) => timestamp(text),
        "bool" => match resolve(&text.to_ascii_lowercase()) {
            Ok(Some(truth @ Value::Bool(_))) => Ok(truth),
            _ => Err("is tagged as a boolean, but is none"),
        },
        // Python passes over any ASCII character that is not of the alphabet.
        "binary" => STANDARD
            .decode(text.replace(
                |c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && !"+/=".contains(c),
                "",
            ))
            .map(Value::Binary)
            .map_err(|_| "is tagged as binary, but is not base64"),
        _ => Err("has a tag that does not fit it, or that cloud-init does not know"),
    }
}

fn split_sign(text: &str) -> (bool, String) {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    (text.starts_with('-'), unsigned.replace('_', "").to_ascii_lowercase())
}

fn integer(text: &str) -> Result<i128, Problem> {
    let (negative, digits) = split_sign(text);
    let in_base = |digits: &str, base: u32| i128::from_str_radix(digits, base).ok();
    let magnitude = if let Some(digits) = digits.strip_prefix("0b") {
        in_base(digits, 2)
    } else if let Some(digits) = digits.strip_prefix("0x") {
        in_base(digits, 16)
    } else if digits.starts_with('0') {
        in_base(digits.strip_prefix("0o").unwrap_or(&digits), 8)
    } else {
        let add = |sum: i128, part: &str| sum.checked_mul(60)?.checked_add(in_base(part, 10)?);
        digits.split(':').try_fold(0, add)
    };
    let signed = magnitude.and_then(|n| if negative { n.checked_neg() } else { Some(n) });
    signed.ok_or("reads as an integer, but is malformed or has over 38 digits")
}

fn float(text: &str) -> Result<f64, Problem> {
    let (negative, digits) = split_sign(text);
    let magnitude = match digits.as_str() {
        ".inf" => f64::INFINITY,
        ".nan" => f64::NAN,
        // Summed from the right, as PyYAML does, so that it rounds alike.
        _ => {
            let (mut sum, mut place) = (0.0, 1.0);
            for part in digits.rsplit(':') {
                sum += part.parse::<f64>().map_err(|_| "is not a valid number")? * place;
                place *= 60.0;
            }
            sum
        }
    };
    Ok(if negative { -magnitude } else { magnitude })
}

/// PyYAML refuses the whole document over a date such as 2024-02-30.
fn timestamp(text: &str) -> Result<Value, Problem> {
    let mut numbers = text.split(|c: char| !c.is_ascii_digit()).filter(|part| !part.is_empty());
    let mut next = || numbers.next().and_then(|part| part.parse::<u32>().ok()).unwrap_or(0);
    let (year, month, day, hour, minute, second) = (next(), next(), next(), next(), next(), next());
    let days = match month {
        2 if year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) => 29,
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => 0,
    };
    let zone = text.split_once(':').and_then(|(_, time)| time.split_once(['+', '-']));
    let zone_minutes = zone.map_or(0, |(_, zone)| {
        let (hours, minutes) = zone.split_once(':').unwrap_or((zone, "0"));
        hours.parse::<u32>().unwrap_or(0) * 60 + minutes.parse::<u32>().unwrap_or(0)
    });
    let date_exists = year > 0 && (1..=days).contains(&day);
    if date_exists && hour < 24 && minute < 60 && second < 60 && zone_minutes < 24 * 60 {
        Ok(Value::Timestamp(text.to_owned()))
    } else {
        Err("reads as a date or time that does not exist")
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_pattern_compiles() {
        super::Patterns::compile().unwrap();
    }
}
