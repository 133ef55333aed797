//! The formats of the files that configs deliver. Each module takes a text, and says what the program
//! that reads it would refuse. An error is certain; a keyword that we merely do not know is a warning,
//! since programs gain new ones.

pub mod data;
pub mod netplan;
pub mod sshd;
pub mod sudoers;
pub mod tables;
pub mod unit;

use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;

/// One line that is neither blank nor a comment.
pub struct Line {
    /// Without the white space around it, and with any lines that continue it.
    pub text: String,
    /// In the text, which has no name here.
    pub at: Location,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Backslash {
    Continues,
    IsPlain,
}

fn lines(text: &str, is_comment: fn(&str) -> bool, backslash: Backslash) -> Vec<Line> {
    let (mut lines, mut is_open) = (Vec::<Line>::new(), false);
    let nowhere = Location::new("");
    for (index, written) in text.lines().enumerate() {
        let trimmed = written.trim();
        if is_comment(trimmed) {
            continue;
        }
        let is_escaped = trimmed.chars().rev().take_while(|c| *c == '\\').count() % 2 == 1;
        let goes_on = backslash == Backslash::Continues && is_escaped;
        let own = trimmed.strip_suffix('\\').filter(|_| goes_on).unwrap_or(trimmed);
        match lines.last_mut().filter(|_| is_open) {
            Some(line) => line.text += &format!(" {own}"),
            None if trimmed.is_empty() => {}
            None => {
                let column = written.len() - written.trim_start().len() + 1;
                lines.push(Line { text: own.to_owned(), at: nowhere.at(index + 1, column) });
            }
        }
        is_open = goes_on;
    }
    lines
}

fn starts_with_hash(line: &str) -> bool {
    line.starts_with('#')
}

/// The known word that this one is a slip of the fingers away from. That is closer than a program's new
/// keyword is likely to come to an old one.
fn misspelt<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = format!("{word:.64}").to_ascii_lowercase();
    let distance = |other: &str| strsim::osa_distance(&word, &other.to_ascii_lowercase());
    let best = known.into_iter().min_by_key(|other| distance(other))?;
    (distance(best) <= if word.len() < 12 { 1 } else { 2 }).then_some(best)
}

/// For a program that refuses a keyword that it does not know.
fn report_unknown<'a>(
    keyword: &str,
    known: impl IntoIterator<Item = &'a str>,
    program: &str,
    at: &Location,
    found: &mut Diagnostics,
) {
    match misspelt(keyword, known) {
        Some(likely) => {
            let message = format!("{program} has no `{keyword:.64}`");
            found.error(Code::UnknownKeyword, at, message, format!("did you mean `{likely}`?"));
        }
        None => {
            let message = format!("we know no such keyword of {program} here");
            found.warning(Code::UnknownKeyword, at, message, "check it against the image's manual");
        }
    }
}

/// For `tests/fuzz`.
pub fn check_as_each(text: &str) {
    let found = &mut Diagnostics::default();
    let checks =
        [data::json, data::toml, data::yaml, netplan::check_file, sudoers::check, tables::fstab];
    for check in
        checks.into_iter().chain([tables::sysctl, tables::tmpfiles, tables::system_crontab])
    {
        check(text, found);
    }
    sshd::check(text, found);
    unit::check(&unit::parse(text, found), "service", false, found);
}
