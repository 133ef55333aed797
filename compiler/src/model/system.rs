//! Settings of the system that belong to no larger topic.

use super::problems::Problems;
use super::shape::Shape::{self, Flag, Map, Text, Word};
use super::shape::{FieldShapes, SECRET, TEXTS};
use super::write_files::{from_base64, gunzip};
use pilotlight_source::diagnostic::{Code, Diagnostic};
use pilotlight_source::fields::Fields;
use pilotlight_source::location::{Located, Location};
use pilotlight_source::yaml::{Value, Yaml};

const SEED_FIELDS: FieldShapes = &[
    ("file", Text),
    ("data", SECRET),
    ("encoding", Word(&["raw", "base64", "b64", "gzip", "gz"])),
    ("command", TEXTS),
    ("command_required", Flag),
];
pub const RANDOM_SEED: Shape = Map(SEED_FIELDS, &[]);

pub struct System {
    pub locale: Option<Located<String>>,
    pub random_seed: Option<RandomSeed>,
}

pub struct RandomSeed {
    /// It is appended to `file`.
    pub data: Vec<u8>,
    pub file: String,
    /// A program and its arguments, which finds `file` in `$RANDOM_SEED_FILE`. It may be empty.
    pub command: Vec<String>,
    /// If not, a node that lacks the program goes on without it.
    pub is_command_required: bool,
    pub at: Location,
}

pub fn parse(top: &Fields<'_>, problems: &mut Problems) -> System {
    System { locale: parse_locale(top, problems), random_seed: parse_random_seed(top, problems) }
}

/// `true` and `false` both leave the image's own locale.
fn parse_locale(top: &Fields<'_>, problems: &mut Problems) -> Option<Located<String>> {
    if matches!(top.get("locale")?.value, Value::Bool(_)) {
        return None;
    }
    let locale = problems.text(top, "locale")?;
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_.@-".contains(c);
    if locale.value.is_empty() || !locale.value.chars().all(is_allowed) {
        problems.converted.error(
            Code::BadValue,
            &locale.at,
            "this is no locale",
            "write it like C.UTF-8",
        );
        return None;
    }
    Some(locale)
}

fn parse_random_seed(top: &Fields<'_>, problems: &mut Problems) -> Option<RandomSeed> {
    let map = problems.fields(top.get("random_seed")?, "random_seed")?;
    let encoding = problems.text(&map, "encoding");
    let mut data = Vec::new();
    if let Some(written) = map.get("data") {
        let decoded = decode_seed(written, encoding.as_ref());
        data = problems
            .lost_in(written.as_str().unwrap_or_default())
            .take(decoded)
            .unwrap_or_default();
    }
    let seed = RandomSeed {
        data,
        file: problems.line(&map, "file").map_or("/dev/urandom".to_owned(), |file| file.value),
        command: problems.lines(&map, "command").into_iter().map(|word| word.value).collect(),
        is_command_required: problems.is_set(&map, "command_required"),
        at: map.at.clone(),
    };
    problems.finish(&map, SEED_FIELDS);
    if seed.is_command_required && seed.command.is_empty() {
        let fix = "add `command`, or remove `command_required`";
        problems.fatal.error(
            Code::BadValue,
            map.at,
            "a command is required, and none is given",
            fix,
        );
    }
    Some(seed)
}

fn decode_seed(data: &Yaml, encoding: Option<&Located<String>>) -> Result<Vec<u8>, Diagnostic> {
    let bytes = match &data.value {
        Value::Text(text) => text.as_bytes(),
        Value::Binary(bytes) => bytes,
        _ => return Err(Diagnostic::wrong_type(data, "data", "a string")),
    };
    let Some(encoding) = encoding else { return Ok(bytes.to_vec()) };
    match encoding.value.to_ascii_lowercase().as_str() {
        "raw" | "" => Ok(bytes.to_vec()),
        "base64" | "b64" => from_base64(bytes, &data.at),
        "gzip" | "gz" => gunzip(bytes, &data.at),
        _ => Err(Diagnostic::error(
            Code::BadValue,
            &encoding.at,
            "this encoding is unknown",
            "use raw, base64 or gzip",
        )),
    }
}
