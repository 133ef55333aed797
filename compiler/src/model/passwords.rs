//! Passwords: a user's own, `chpasswd` and `password`. No message shows one.

use super::hash;
use super::problems::Problems;
use super::shape::Quirk::Secret;
use super::shape::Shape::{self, Either, Flag, Form, List, Map, Old, Text, With, Word};
use super::shape::{FieldShapes, SECRET, filled};
use super::template::is_placeholder;
use pilotlight_source::diagnostic::Code;
use pilotlight_source::fields::{self, Fields};
use pilotlight_source::location::{Located, Location};
use pilotlight_source::yaml::Yaml;

const ENTRY_FIELDS: FieldShapes =
    &[("name", Text), ("password", SECRET), ("type", Word(&["hash", "text", "RANDOM"]))];
const PAIRS: Shape = filled(&List(&With(Secret, &Form(is_pair, "user:password"))));
const FIELDS: FieldShapes = &[
    ("expire", Flag),
    ("users", List(&Map(ENTRY_FIELDS, &["name", "password|type"]))),
    ("list", Old(&Either(&[Text, PAIRS]), "`users`")),
];
pub const CHPASSWD: Shape = Map(FIELDS, &[]);

/// The first of these that a user has wins in cloud-init.
const USER_FIELDS: [&str; 3] = ["hashed_passwd", "plain_text_passwd", "passwd"];

pub enum Password {
    /// Or a mark that locks the account.
    Hash(String),
    Plain(String),
    Random,
}

pub struct UserPassword {
    pub given: Option<GivenPassword>,
    /// `lock_passwd`, if the author wrote it.
    pub stated_lock: Option<bool>,
    /// Whether the password is locked, once the default is applied.
    pub is_locked: bool,
}

pub struct GivenPassword {
    /// One of `USER_FIELDS`.
    pub field: &'static str,
    pub password: Password,
    pub at: Location,
}

/// These are set after the users are created, and unlock the password.
pub struct Passwords {
    pub changes: Vec<Change>,
    /// Each has to be changed at the first login.
    pub expire: bool,
}

pub struct Change {
    /// `None` for the default user.
    pub user: Option<String>,
    pub password: Password,
    pub at: Location,
}

impl Password {
    pub fn is_locking_mark(&self) -> bool {
        matches!(self, Self::Hash(text) if text.starts_with(['!', '*']))
    }

    /// The legacy forms don't say what kind of password they hold.
    fn guess(text: &str) -> Self {
        match text.split('$').collect::<Vec<_>>().as_slice() {
            ["R" | "RANDOM"] => Self::Random,
            ["", "1" | "2a" | "2b" | "2y" | "5" | "6" | "y", _, _, ..] if !text.contains(':') => {
                Self::Hash(text.to_owned())
            }
            _ => Self::Plain(text.to_owned()),
        }
    }
}

fn is_pair(text: &str) -> bool {
    text.split_once(':').is_some_and(|(name, password)| !name.is_empty() && !password.is_empty())
}

pub fn of_user(
    map: &Fields<'_>,
    user: &str,
    is_coreos: bool,
    problems: &mut Problems,
) -> UserPassword {
    let mut given: Option<GivenPassword> = None;
    for field in USER_FIELDS {
        if let Some(empty) = map.get(field).filter(|value| value.as_str() == Some("")) {
            let message = "an empty password is left out, so it lets nobody in";
            problems.converted.warning(Code::Ignored, &empty.at, message, "give one, or remove it");
        }
        let Some(text) = problems.line(map, field) else { continue };
        let password = if field == "plain_text_passwd" {
            Password::Plain(text.value)
        } else {
            parse_hash(&text, field, "use `plain_text_passwd`", problems)
        };
        match &given {
            Some(winner) => {
                let message =
                    format!("as in cloud-init, `{}` is used instead of this", winner.field);
                problems.converted.warning(Code::Ignored, &text.at, message, "keep one of the two");
            }
            None => given = Some(GivenPassword { field, password, at: text.at }),
        }
    }
    let stated_lock = problems.flag(map, "lock_passwd").map(|flag| flag.value);
    let is_locked = stated_lock.unwrap_or(!is_coreos);
    if let Some(given) = given.as_ref().filter(|given| !given.password.is_locking_mark())
        && is_locked
    {
        let message = format!("this password of `{user}` stays locked");
        problems.advice.warning(
            Code::LockedPassword,
            &given.at,
            message,
            "add `lock_passwd: false`",
        );
    }
    UserPassword { given, stated_lock, is_locked }
}

/// `alternative` is how a plain password would be given there.
fn parse_hash(
    text: &Located<String>,
    field: &str,
    alternative: &str,
    problems: &mut Problems,
) -> Password {
    let Located { value: written, at } = text;
    let fix = format!("give the output of `mkpasswd`, or {alternative}");
    let message = format!("`{field}` takes a hash, and this is none");
    if !hash::fits_shadow(written) {
        problems.lost_in(written).error(Code::BadValue, at, &message, &fix);
    }
    let password = Password::Hash(written.clone());
    if !password.is_locking_mark() && !hash::is_hash(written.trim()) {
        problems.advice.finding(!is_placeholder(written), Code::PlainPassword, at, message, fix);
    }
    password
}

pub fn parse(top: &Fields<'_>, problems: &mut Problems) -> Passwords {
    let mut passwords = Passwords { changes: Vec::new(), expire: true };
    if let Some(map) = top.get("chpasswd").and_then(|value| problems.fields(value, "chpasswd")) {
        for entry in problems.list(&map, "users") {
            passwords.changes.extend(parse_entry(entry, problems));
        }
        for item in map.get("list").map(fields::one_or_many).unwrap_or_default() {
            parse_pairs(item, &mut passwords.changes, problems);
        }
        passwords.expire = problems.flag(&map, "expire").is_none_or(|flag| flag.value);
        problems.finish(&map, FIELDS);
    }
    if let Some(Located { value, at }) = problems.line(top, "password") {
        if passwords.changes.is_empty() {
            passwords.changes.push(Change { user: None, password: Password::guess(&value), at });
        } else {
            let message = "as in cloud-init, `chpasswd` is used instead of this";
            problems.converted.warning(Code::Ignored, &at, message, "keep one of the two");
        }
    }
    passwords
}

fn parse_entry(entry: &Yaml, problems: &mut Problems) -> Option<Change> {
    let map = problems.fields(entry, "chpasswd.users")?;
    let (name, text) = (problems.text(&map, "name"), problems.line(&map, "password"));
    let kind = problems.text(&map, "type");
    problems.finish(&map, ENTRY_FIELDS);

    let fix = "give `name` and a hash; or `type: text` and a password; or `type: RANDOM` alone";
    let Some(name) = name else {
        // cloud-init fails here, and sets no password at all.
        problems.fatal.error(Code::BadValue, &entry.at, "this entry has no `name`", fix);
        return None;
    };
    let password = match (kind.as_ref().map_or("hash", |kind| kind.value.as_str()), text) {
        ("RANDOM", None) => Password::Random,
        ("RANDOM", Some(text)) => {
            let message = "with `type: RANDOM`, this password is not used";
            problems.lost.error(Code::BadValue, &text.at, message, fix);
            Password::Random
        }
        ("text", Some(text)) => Password::Plain(text.value),
        ("hash", Some(text)) => parse_hash(&text, "password", "add `type: text`", problems),
        ("text" | "hash", None) => {
            let message = "this entry of `chpasswd.users` has no `password`";
            problems.lost.error(Code::BadValue, &entry.at, message, fix);
            if kind.is_some() {
                problems.advice.error(
                    Code::MissingKey,
                    &entry.at,
                    message,
                    "add one, or use `type: RANDOM`",
                );
            }
            return None;
        }
        (other, _) => {
            let at = kind.as_ref().map_or(&entry.at, |kind| &kind.at);
            problems.lost_in(other).error(Code::BadValue, at, "this `type` is unknown", fix);
            return None;
        }
    };
    Some(Change { user: Some(name.value), password, at: entry.at.clone() })
}

/// The deprecated `list`, with one `name:password` a line.
fn parse_pairs(item: &Yaml, changes: &mut Vec<Change>, problems: &mut Problems) {
    let text = fields::scalar(item, "chpasswd.list", &mut problems.lost).unwrap_or_default();
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let (message, fix) = ("a line here is not `name:password`", "write one pair a line");
        match line.split_once(':') {
            // cloud-init fails here, and sets no password at all.
            None => problems.fatal_in(line).error(Code::BadValue, &item.at, message, fix),
            Some((_, "")) => problems.converted.error(Code::BadValue, &item.at, message, fix),
            Some((name, password)) => changes.push(Change {
                user: Some(name.trim().to_owned()),
                password: Password::guess(password),
                at: item.at.clone(),
            }),
        }
    }
}
