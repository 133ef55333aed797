//! `swap`.

use super::problems::Problems;
use super::shape::Quirk::Size as IsSize;
use super::shape::Shape::{self, Either, Form, Map, Text, Whole, With, Word};
use super::shape::{FieldShapes, is_digits};
use pilotlight_source::diagnostic::Code;
use pilotlight_source::fields::Fields;
use pilotlight_source::location::{Located, Location};

const SIZE: Shape = Either(&[Whole, Form(is_size, "2G")]);
const FIELDS: FieldShapes = &[
    ("filename", Text),
    ("size", With(IsSize, &Either(&[Word(&["auto"]), SIZE]))),
    ("maxsize", With(IsSize, &SIZE)),
];
pub const SHAPE: Shape = Map(FIELDS, &[]);

pub struct Swap {
    pub filename: String,
    pub size: Size,
    /// The most that `Size::Auto` may come to. 0 leaves that to the free space.
    pub most_mebibytes: u64,
    pub at: Location,
}

pub enum Size {
    /// By the size of the memory.
    Auto,
    Mebibytes(u64),
}

/// As the schema has it, which takes fewer units than cloud-init does.
fn is_size(text: &str) -> bool {
    let Some(number) = text.strip_suffix(['B', 'K', 'M', 'G', 'T']) else { return false };
    is_digits(&number.replacen('.', "", 1)) && !number.ends_with('.')
}

pub fn parse(top: &Fields<'_>, problems: &mut Problems) -> Option<Swap> {
    let map = problems.fields(top.get("swap")?, "swap")?;
    let filename =
        problems.text(&map, "filename").map_or("/swap.img".to_owned(), |name| name.value);
    let (size, most) = (problems.text(&map, "size"), problems.text(&map, "maxsize"));
    problems.finish(&map, FIELDS);

    let most_mebibytes = match most {
        Some(most) => mebibytes(&most, problems)?,
        None => 0,
    };
    let size = match size {
        Some(size) if size.value == "auto" => Size::Auto,
        Some(size) => Size::Mebibytes(mebibytes(&size, problems)?),
        None => Size::Mebibytes(0),
    };
    if matches!(size, Size::Mebibytes(0)) {
        let message = "as in cloud-init, no swap is made without a `size`";
        problems.converted.note(Code::Ignored, map.at, message);
        return None;
    }
    Some(Swap { filename, size, most_mebibytes, at: map.at.clone() })
}

/// Bytes, or a number with K, M, G or T, each a power of 1024. Rounded up.
fn mebibytes(size: &Located<String>, problems: &mut Problems) -> Option<u64> {
    let written = size.value.trim().to_ascii_uppercase();
    let mut number = written.trim_end_matches('B').trim_end_matches('I');
    let mut power = 0;
    for (unit, unit_power) in [('K', 1), ('M', 2), ('G', 3), ('T', 4)] {
        if let Some(rest) = number.strip_suffix(unit) {
            (number, power) = (rest, unit_power);
            break;
        }
    }
    if let Ok(number) = number.trim().parse::<f64>() {
        let mebibytes = (number * 1024_f64.powi(power - 2)).ceil();
        if (0.0..1e9).contains(&mebibytes) {
            return Some(mebibytes as u64);
        }
    }
    let fix = "write it like 2G, or in bytes";
    problems.lost_in(&size.value).error(Code::BadValue, &size.at, "this is no size", fix);
    None
}
