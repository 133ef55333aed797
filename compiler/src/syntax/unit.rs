//! systemd's unit files. systemd passes over a line that it does not understand, and refuses a unit
//! that lacks what its type needs.

use super::{Backslash, Line, lines, misspelt};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use std::collections::BTreeMap;
use std::sync::LazyLock;

pub const TYPES: [&str; 9] =
    ["service", "socket", "timer", "path", "mount", "automount", "swap", "target", "slice"];
const CHOICES: &[(&str, &str)] = &[
    ("Type", "simple exec forking oneshot dbus notify notify-reload idle"),
    ("Restart", "no on-success on-failure on-abnormal on-watchdog on-abort always"),
    ("KillMode", "control-group mixed process none"),
];
const BOOLEANS: &str = "yes no true false on off y n t f 1 0";

/// For each section, its keys, and whether each is a boolean.
static KEYS: LazyLock<BTreeMap<&str, BTreeMap<&str, bool>>> = LazyLock::new(|| {
    let mut keys = BTreeMap::<&str, BTreeMap<&str, bool>>::new();
    for block in include_str!("unit_keys.txt").split("\n\n").skip(1) {
        let (sections, words) = block.split_once('\n').unwrap_or_default();
        for section in sections.split(' ') {
            let own = words
                .split_whitespace()
                .map(|word| (word.trim_end_matches('?'), word.ends_with('?')));
            keys.entry(section.trim_matches(['[', ']'])).or_default().extend(own);
        }
    }
    keys
});

pub struct Setting {
    pub section: String,
    pub key: String,
    pub value: String,
    pub at: Location,
}

impl Setting {
    pub fn is_command(&self) -> bool {
        self.key.starts_with("Exec") && !self.key.contains("Path") && !self.value.is_empty()
    }

    /// Of a command.
    pub fn program(&self) -> &str {
        let command = self.value.trim_start_matches(['-', '+', '!', '@', ':', '|', '"', '\'']);
        command.split([' ', '\t', '"', '\'']).next().unwrap_or_default()
    }
}

pub fn parse(text: &str, found: &mut Diagnostics) -> Vec<Setting> {
    let (mut settings, mut section) = (Vec::new(), None);
    for Line { text, at } in lines(text, |line| line.starts_with(['#', ';']), Backslash::Continues)
    {
        let text = text.trim_start_matches('\u{feff}').trim();
        if let Some(header) = text.strip_prefix('[') {
            let name = header.split(']').next().unwrap_or_default();
            if !header.ends_with(']') {
                found.error(
                    Code::BadSyntax,
                    &at,
                    "systemd cannot read this section's header",
                    "write it like `[Service]`, alone on its line",
                );
            } else if !KEYS.contains_key(name) && !name.starts_with("X-") {
                let likely = misspelt(name, KEYS.keys().copied());
                let fix = likely.map_or("check its name".to_owned(), |likely| {
                    format!("did you mean `[{likely}]`?")
                });
                found.finding(
                    likely.is_some(),
                    Code::UnknownKeyword,
                    &at,
                    format!("systemd passes over the section `[{name:.40}]`"),
                    fix,
                );
            }
            section = Some(name.to_owned());
            continue;
        }
        match (text.split_once('='), &section) {
            (Some((key, value)), Some(section)) => settings.push(Setting {
                section: section.clone(),
                key: key.trim().to_owned(),
                value: value.trim().to_owned(),
                at,
            }),
            (Some(_), None) => found.error(
                Code::BadSyntax,
                &at,
                "this setting stands in no section",
                "put a header such as `[Service]` above it",
            ),
            (None, _) if text.is_empty() => {}
            (None, _) => found.warning(
                Code::BadSyntax,
                &at,
                "systemd passes over this line, which has no `=`",
                "if it continues the line above, end that one with a backslash",
            ),
        }
    }
    settings
}

/// The last value of a key, which for most keys is the one that counts.
pub fn last<'a>(settings: &'a [Setting], section: &str, key: &str) -> Option<&'a Setting> {
    settings.iter().rfind(|setting| setting.section == section && setting.key == key)
}

/// `kind` is one of `TYPES`. Unless the file `is_whole`, other files may add to it.
pub fn check(settings: &[Setting], kind: &str, is_whole: bool, found: &mut Diagnostics) {
    for setting in settings.iter().filter(|setting| !setting.key.starts_with("X-")) {
        check_setting(setting, kind, found);
    }
    // A misspelt section or key has been reported, and explains whatever is missing.
    if is_whole && !settings.is_empty() && !found.has_errors() {
        check_needs(settings, kind, found);
    }
    if kind == "service" {
        check_starts(settings, is_whole, found);
    }
}

/// Whether a unit of this kind, such as `timer`, reads that section.
fn has_section(kind: &str, section: &str) -> bool {
    ["Unit", "Install"].contains(&section) || section.eq_ignore_ascii_case(kind)
}

fn check_setting(setting: &Setting, kind: &str, found: &mut Diagnostics) {
    let Setting { section, key, value, at } = setting;
    let Some(keys) = KEYS.get(section.as_str()) else { return };
    if !has_section(kind, section) {
        let message = format!("a {kind} has no `[{section}]` section, so this is passed over");
        return found.warning(Code::UnknownKeyword, at, message, "move it to a unit of that type");
    }
    let Some(is_boolean) = keys.get(key.as_str()) else {
        return report_key(setting, kind, keys, found);
    };
    let own = CHOICES
        .iter()
        .find(|(name, _)| name == key && section == "Service")
        .map(|(_, choices)| *choices);
    let written = if *is_boolean { value.to_ascii_lowercase() } else { value.clone() };
    if let Some(choices) = own.or(is_boolean.then_some(BOOLEANS))
        && !value.is_empty()
        && choices.split(' ').all(|choice| choice != written)
    {
        // A comment cannot follow a value. Any other word may be one that systemd has gained.
        let is_certain = value.contains([' ', '\t', '"', '\''])
            || misspelt(value, choices.split(' ')).is_some()
            || BOOLEANS.split(' ').any(|word| word == value);
        let fix = format!(
            "give it one of these, and nothing after it: {}",
            own.unwrap_or("yes no").replace(' ', ", ")
        );
        found.finding(
            is_certain,
            Code::BadSyntax,
            at,
            format!("systemd passes over this value of `{key}`"),
            fix,
        );
    } else if setting.is_command() {
        check_command(setting, found);
    } else if key == "WorkingDirectory"
        && value.starts_with(|c: char| c.is_alphanumeric() || c == '.')
    {
        found.error(
            Code::BadSyntax,
            at,
            "systemd takes no relative path here",
            "give an absolute one",
        );
    } else if key == "OnCalendar" && !value.split_whitespace().all(is_calendar_word) {
        found.error(
            Code::BadSyntax,
            at,
            "this is no time that systemd reads",
            "write it like `daily` or `Mon *-*-* 03:00`",
        );
    }
}

/// Numbers, a name for a time, days of the week, or a time zone.
fn is_calendar_word(word: &str) -> bool {
    let names = "min hou dai wee mon qua sem bi yea ann anu tue wed thu fri sat sun utc";
    !word.starts_with(|c: char| c.is_ascii_lowercase())
        || names.split(' ').any(|start| word.starts_with(start))
}

fn report_key(setting: &Setting, kind: &str, keys: &BTreeMap<&str, bool>, found: &mut Diagnostics) {
    let Setting { section, key, at, .. } = setting;
    let home =
        KEYS.iter().find(|(name, keys)| has_section(kind, name) && keys.contains_key(key.as_str()));
    let (message, fix) = match (home, misspelt(key, keys.keys().copied())) {
        (Some((home, _)), _) => {
            (format!("`{key}` has no effect in `[{section}]`"), format!("move it to `[{home}]`"))
        }
        (None, Some(likely)) => {
            (format!("`[{section}]` has no `{key:.64}`"), format!("did you mean `{likely}`?"))
        }
        (None, None) => (
            format!("we know no such key in `[{section}]`"),
            "check it against the image's manual".to_owned(),
        ),
    };
    found.warning(Code::UnknownKeyword, at, message, fix);
}

fn check_command(setting: &Setting, found: &mut Diagnostics) {
    let (program, at) = (setting.program(), &setting.at);
    let unquoted = setting.value.split(['"', '\'']).next().unwrap_or_default();
    let is_for_a_shell =
        |word: &str| ["|", "||", "&&", "&", "<", "2>&1"].contains(&word) || word.starts_with('>');
    if program.contains('/') && !program.starts_with(['/', '%']) {
        // With a `-`, systemd only passes over the line.
        let is_fatal = !setting.value.starts_with('-');
        found.finding(
            is_fatal,
            Code::BadSyntax,
            at,
            "systemd takes no relative path and no variable for a program",
            "give its absolute path",
        );
    } else if unquoted.split_whitespace().any(is_for_a_shell) && !setting.value.starts_with('|') {
        let message =
            "no shell reads this line, so the program gets `|`, `&&` or `>` as an argument";
        found.warning(Code::BadSyntax, at, message, "write it as /bin/sh -c '…'");
    }
}

fn check_needs(settings: &[Setting], kind: &str, found: &mut Diagnostics) {
    let (starts, needed): (&[&str], &str) = match kind {
        "service" => (&["ExecStart", "ExecStop", "SuccessAction"], "`ExecStart` in `[Service]`"),
        "timer" => (&["On"], "a time, such as `OnCalendar`, in `[Timer]`"),
        "socket" => (&["Listen"], "an address, such as `ListenStream`, in `[Socket]`"),
        "path" => (&["Path", "DirectoryNotEmpty"], "a path, such as `PathExists`, in `[Path]`"),
        "mount" => (&["What"], "`What` in `[Mount]`"),
        _ => return,
    };
    let is_needed = |setting: &Setting| {
        let is_known = KEYS
            .get(setting.section.as_str())
            .is_some_and(|keys| keys.contains_key(setting.key.as_str()));
        is_known
            && !["ExecStartPre", "ExecStartPost", "ExecStopPost"].contains(&setting.key.as_str())
            && starts.iter().any(|start| setting.key.starts_with(start))
    };
    if !settings.iter().any(is_needed) {
        let message = format!("systemd refuses this {kind}, which has nothing to do");
        found.error(
            Code::BadSyntax,
            &Location::new("").at(1, 1),
            message,
            format!("give it {needed}"),
        );
    }
}

fn check_starts(settings: &[Setting], is_whole: bool, found: &mut Diagnostics) {
    let is_oneshot = last(settings, "Service", "Type").is_some_and(|kind| kind.value == "oneshot");
    let starts: Vec<&Setting> = settings
        .iter()
        .filter(|setting| setting.key == "ExecStart" && setting.section == "Service")
        .collect();
    // An empty value takes the earlier ones away.
    let kept = starts.rsplit(|setting| setting.value.is_empty()).next().unwrap_or_default();
    if let Some(second) = kept.get(1).filter(|_| is_whole && !is_oneshot) {
        let fix = "use `ExecStartPre` for the others, or `Type=oneshot`";
        found.error(
            Code::BadSyntax,
            &second.at,
            "only a oneshot may have a second `ExecStart`",
            fix,
        );
    }
    if let Some(restart) = last(settings, "Service", "Restart")
        && is_oneshot
        && ["always", "on-success"].contains(&restart.value.as_str())
    {
        let message = "systemd refuses a oneshot that is restarted after success";
        found.error(Code::BadSyntax, &restart.at, message, "use `Restart=on-failure`, or a timer");
    }
}
