//! The files with one rule on each line: cron's tables, fstab, and those of sysctl.d and tmpfiles.d.

use super::{Backslash, Line, lines, starts_with_hash};
use crate::model::shape::is_digits;
use pilotlight_source::diagnostic::{Code, Diagnostics};

struct TimeField {
    name: &'static str,
    least: u32,
    most: u32,
    words: &'static str,
}

const TIME_FIELDS: [TimeField; 5] = [
    TimeField { name: "minute", least: 0, most: 59, words: "" },
    TimeField { name: "hour", least: 0, most: 23, words: "" },
    TimeField { name: "day", least: 1, most: 31, words: "" },
    TimeField {
        name: "month",
        least: 1,
        most: 12,
        words: "jan feb mar apr may jun jul aug sep oct nov dec",
    },
    TimeField { name: "weekday", least: 0, most: 7, words: "sun mon tue wed thu fri sat" },
];
const TMPFILES_TYPES: &str = "fFwdDevqQpLcbCxXrRzZtThHaAm";
const NICKNAMES: &str = "@reboot @yearly @annually @monthly @weekly @daily @midnight @hourly";

/// `/etc/crontab`, and the files of `/etc/cron.d`.
pub fn system_crontab(text: &str, found: &mut Diagnostics) {
    crontab(text, true, found);
}

pub fn user_crontab(text: &str, found: &mut Diagnostics) {
    crontab(text, false, found);
}

fn crontab(text: &str, names_user: bool, found: &mut Diagnostics) {
    for Line { text, at } in lines(text, starts_with_hash, Backslash::IsPlain) {
        let is_variable = text
            .split_once('=')
            .is_some_and(|(name, _)| !name.trim_end().contains([' ', '\t', '*']));
        if is_variable {
            continue;
        }
        // Red Hat's cron takes a `-` before a line that it should not log.
        let words: Vec<&str> = text.trim_start_matches('-').split_whitespace().collect();
        if let Some(problem) = cron_problem(&words, names_user) {
            let user = if names_user { " USER" } else { "" };
            found.error(
                Code::BadSyntax,
                &at,
                problem,
                format!("write MINUTE HOUR DAY MONTH WEEKDAY{user} COMMAND"),
            );
        } else if text.contains("+%") || text.contains("+\"%") || text.contains("+'%") {
            found.error(
                Code::BadSyntax,
                &at,
                "cron ends a command at its first `%`",
                "write each as `\\%`",
            );
        }
    }
}

fn cron_problem(words: &[&str], names_user: bool) -> Option<String> {
    let first = words.first().copied().unwrap_or_default();
    let mut length = 1;
    if !first.starts_with('@') {
        length = TIME_FIELDS.len();
        for (index, field) in TIME_FIELDS.iter().enumerate() {
            if !words.get(index).is_some_and(|word| field.takes(word)) {
                return Some(format!(
                    "the {} is missing, or is not from {} to {}",
                    field.name, field.least, field.most
                ));
            }
        }
    } else if !NICKNAMES.split(' ').any(|nickname| nickname == first) {
        return Some("cron knows no such time".to_owned());
    }
    match words.get(length..).unwrap_or_default() {
        [] => Some("this line has no command".to_owned()),
        [user, rest @ ..] if names_user && is_start_of_command(user, rest) => {
            Some("in this file, a user stands between the time and the command".to_owned())
        }
        _ => None,
    }
}

/// Whether the word in the user's place is plainly the command instead. The node's users are not
/// known here, so a word that could be either passes.
fn is_start_of_command(word: &str, rest: &[&str]) -> bool {
    const PROGRAMS: &str = "[ apt apt-get bash cd curl echo find flock python python3 rm run-parts \
        sh sleep sudo systemctl tar test wget";
    let Some(next) = rest.first() else { return true };
    // Red Hat's cron takes `-n` after the user, to send no mail on success.
    let is_option = next.starts_with('-') && *next != "-n";
    is_option
        || ["&&", "|"].contains(next)
        || word.contains(['/', '*', '='])
        || PROGRAMS.split(' ').any(|program| program == word)
}

impl TimeField {
    fn takes(&self, word: &str) -> bool {
        let is_value = |text: &str| match text.parse::<u32>() {
            Ok(number) => (self.least..=self.most).contains(&number),
            Err(_) => self
                .words
                .split_whitespace()
                .any(|name| text.to_ascii_lowercase().starts_with(name)),
        };
        word.split(',').all(|item| {
            let (range, step) = item.split_once('/').unwrap_or((item, "1"));
            // `~` is Red Hat's range to pick from at random, and either end may be left out.
            let is_random =
                range.contains('~') && range.split('~').all(|end| end.is_empty() || is_value(end));
            is_digits(step) && (range == "*" || is_random || range.splitn(2, '-').all(is_value))
        })
    }
}

pub fn fstab(text: &str, found: &mut Diagnostics) {
    for Line { text, at } in lines(text, starts_with_hash, Backslash::IsPlain) {
        let words: Vec<&str> =
            text.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
        let problem = match words.as_slice() {
            [] | [_] | [_, _] => "this line has too few fields",
            [_, point, kind, ..]
                if !point.starts_with('/')
                    && *point != "none"
                    && *kind != "swap"
                    && point != kind =>
            {
                "the mount point is no absolute path"
            }
            [_, _, kind, ..]
                if kind.split(',').any(|word| word == "defaults" || word == "nofail") =>
            {
                "the file system's type is missing"
            }
            [_, _, _, _, numbers @ ..] if !numbers.iter().take(2).all(|word| is_digits(word)) => {
                "the fifth and sixth fields are numbers, so the options can have no space in them"
            }
            _ => continue,
        };
        found.error(Code::BadSyntax, &at, problem, "write DEVICE MOUNT-POINT TYPE OPTIONS 0 0");
    }
}

pub fn sysctl(text: &str, found: &mut Diagnostics) {
    for Line { text, at } in lines(text, |line| line.starts_with(['#', ';']), Backslash::IsPlain) {
        let fix = "write NAME = VALUE, with any comment on a line of its own";
        match text.split_once('=') {
            // This only takes a name out of a pattern.
            None if text.starts_with('-') => {}
            None => found.error(Code::BadSyntax, &at, "this line has no `=`", fix),
            Some((name, _)) if name.trim().is_empty() || name.trim().contains([' ', '\t']) => {
                found.error(Code::BadSyntax, &at, "this is no name of a kernel setting", fix)
            }
            Some((_, value)) if value.contains(" #") => {
                found.warning(Code::BadSyntax, &at, "this comment is part of the value", fix)
            }
            Some(_) => {}
        }
    }
}

pub fn tmpfiles(text: &str, found: &mut Diagnostics) {
    for Line { text, at } in lines(text, starts_with_hash, Backslash::IsPlain) {
        let words: Vec<&str> = text.split_whitespace().collect();
        let is_type = |word: &str| {
            let modifiers = word.strip_prefix(|c: char| c.is_ascii_alphabetic());
            modifiers.is_some_and(|rest| rest.chars().all(|c| c.is_ascii_punctuation()))
        };
        let is_mode = |word: &str| {
            let digits = word.trim_start_matches(['~', ':']);
            word == "-" || u32::from_str_radix(digits, 8).is_ok_and(|bits| bits <= 0o7777)
        };
        if words
            .first()
            .is_some_and(|kind| is_type(kind) && !kind.starts_with(|c| TMPFILES_TYPES.contains(c)))
        {
            found.warning(
                Code::UnknownKeyword,
                &at,
                "we know no type of line with this letter",
                "check it against the image's manual",
            );
        }
        let problem = match words.as_slice() {
            [kind, ..] if !is_type(kind) => "this line does not start with the letter of a type",
            [] | [_] => "this line has no path",
            // Such a path may have spaces in it.
            [_, path, ..] if path.contains(['"', '\'', '\\']) => continue,
            [_, path, ..] if !path.starts_with(['/', '%']) => "the path is not absolute",
            [_, _, mode, ..] if !is_mode(mode) => "the third field is no mode",
            _ => continue,
        };
        found.error(
            Code::BadSyntax,
            &at,
            problem,
            "write TYPE PATH MODE USER GROUP AGE, as in `d /run/app 0755 root root -`",
        );
    }
}
