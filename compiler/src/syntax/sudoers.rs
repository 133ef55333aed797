//! sudoers. sudo drops a line that it cannot parse, and before 1.9.3 it stopped working altogether.

use super::{Backslash, Line, lines, misspelt};
use pilotlight_source::diagnostic::{Code, Diagnostics};

const ALIASES: [&str; 5] = ["User_Alias", "Runas_Alias", "Host_Alias", "Cmnd_Alias", "Cmd_Alias"];
const TAGS: &str = "EXEC NOEXEC FOLLOW NOFOLLOW INTERCEPT NOINTERCEPT LOG_INPUT NOLOG_INPUT LOG_OUTPUT NOLOG_OUTPUT \
    MAIL NOMAIL PASSWD NOPASSWD SETENV NOSETENV";
/// Enough of them to notice a misspelling of one in common use.
const DEFAULTS: &str = "always_set_home authenticate editor env_check env_delete env_editor env_file env_keep env_reset \
    insults iolog_dir iolog_file lecture lecture_file log_host log_input log_output log_year logfile \
    mail_always mail_badpass mailto passwd_timeout passwd_tries pwfeedback requiretty rootpw runaspw \
    secure_path set_home setenv targetpw timestamp_timeout timestamp_type tty_tickets umask use_pty \
    visiblepw";

type Problem = &'static str;

pub fn check(text: &str, found: &mut Diagnostics) {
    // `#1000` is a user's id.
    let is_comment = |line: &str| {
        line.strip_prefix('#').is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    for Line { text, at } in lines(text, is_comment, Backslash::Continues) {
        if let Some(problem) = problem(&text) {
            found.error(
                Code::BadSyntax,
                &at,
                format!("sudo cannot read this line: {problem}"),
                "write a rule like `ann ALL=(ALL) NOPASSWD: /usr/bin/id`",
            );
        } else if let Some(likely) = misspelt_default(&text) {
            found.warning(
                Code::UnknownKeyword,
                &at,
                "sudo may have no such setting",
                format!("did you mean `{likely}`?"),
            );
        }
    }
}

/// What is wrong with one line, if anything.
pub fn problem(line: &str) -> Option<Problem> {
    let line = plain(line);
    let (first, rest) = line.trim().split_once([' ', '\t']).unwrap_or((line.trim(), ""));
    if first.is_empty() || first.starts_with("@include") {
        None
    } else if line.contains('"') {
        Some("a quote is never closed")
    } else if is_defaults(first) {
        defaults(rest).err()
    } else if ALIASES.contains(&first) {
        alias(first, rest).err()
    } else {
        rule(&line).err()
    }
}

/// The line without its comment, with a letter for each character that is escaped, and for each quoted
/// string, digest and regular expression. The separators that are left are sudo's own.
fn plain(line: &str) -> String {
    let (mut plain, mut rest) = (String::new(), line);
    while let Some(c) = rest.chars().next() {
        let after = rest.get(c.len_utf8()..).unwrap_or_default();
        let starts_a_word =
            plain.is_empty() || plain.ends_with([' ', '\t', ',', '=', '!', ':', ')']);
        let is_digest = starts_a_word
            && ["sha224:", "sha256:", "sha384:", "sha512:"]
                .iter()
                .any(|start| rest.starts_with(start));
        let (letter, next) = match c {
            '#' if !after.starts_with(|c: char| c.is_ascii_digit()) => break,
            '\\' => ("x", after.strip_prefix(|_| true).unwrap_or_default()),
            '"' => after.split_once('"').map_or(("\"", ""), |(_, next)| ("x", next)),
            '^' if starts_a_word => ("/x", after.split_once('$').unwrap_or_default().1),
            _ if is_digest => ("", rest.split_once([' ', '\t']).unwrap_or_default().1),
            _ => (rest.get(..c.len_utf8()).unwrap_or_default(), after),
        };
        plain += letter;
        rest = next;
    }
    plain
}

fn is_defaults(word: &str) -> bool {
    word.strip_prefix("Defaults")
        .is_some_and(|scope| scope.is_empty() || scope.starts_with([':', '@', '!', '>']))
}

/// Whom the settings are for may be a list with spaces in it, so only their values are looked at.
fn defaults(settings: &str) -> Result<(), Problem> {
    if settings.trim().is_empty() {
        return Err("`Defaults` has no setting");
    }
    for (_, value) in settings.split(',').filter_map(|setting| setting.split_once('=')) {
        if value.split_whitespace().count() != 1 {
            return Err("a value is empty, or has spaces and no quotes");
        }
    }
    Ok(())
}

fn misspelt_default(line: &str) -> Option<&'static str> {
    let (_, setting) = line.split_once([' ', '\t']).filter(|(first, _)| is_defaults(first))?;
    let name = setting
        .trim_start_matches([' ', '\t', '!'])
        .split([' ', '\t', '=', '+', '-', ','])
        .next()?;
    misspelt(name, DEFAULTS.split(' ')).filter(|likely| *likely != name)
}

fn is_alias(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_uppercase())
        && word.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
}

fn alias(kind: &str, definition: &str) -> Result<(), Problem> {
    let (name, members) = definition.split_once('=').ok_or("an alias needs `=`")?;
    if !is_alias(name.trim()) {
        return Err("an alias is named in capitals");
    }
    if kind.starts_with("Cm") { commands(members) } else { Ok(()) }
}

fn rule(line: &str) -> Result<(), Problem> {
    let (who, what) = line.split_once('=').ok_or("it has no `=`")?;
    let items: Vec<&str> = who.split(',').map(str::trim).collect();
    // The one gap that has no comma lies between the users and the hosts.
    let gaps: usize = items
        .iter()
        .map(|item| item.replace("! ", "!").split_whitespace().count().saturating_sub(1))
        .sum();
    if gaps != 1 || items.contains(&"") {
        return Err("before `=` come the users, and then the hosts, which are usually `ALL`");
    }
    commands(what)
}

/// Commands with commas between them. After a colon, other hosts and their commands may follow.
fn commands(mut rest: &str) -> Result<(), Problem> {
    loop {
        rest = after_prefixes(rest)?;
        let (command, separated) =
            rest.split_at_checked(rest.find([',', ':']).unwrap_or(rest.len())).unwrap_or_default();
        let mut words = command.split_whitespace();
        match (words.next(), words.next()) {
            (None, _) => return Err("a command is missing"),
            (Some(word), _) if word.starts_with('/') || ["sudoedit", "list"].contains(&word) => {}
            (Some(word), _) if TAGS.split(' ').any(|tag| tag == word) => {
                return Err("a tag such as `NOPASSWD` ends in a colon");
            }
            (Some(word), None) if is_alias(word) => {}
            (Some(word), Some(_)) if is_alias(word) => {
                return Err("a comma is missing after `ALL` or an alias");
            }
            _ => return Err("a command is `ALL`, an alias or an absolute path"),
        }
        rest = match separated.split_at_checked(1) {
            None => return Ok(()),
            Some((",", next)) => next,
            Some((_, next)) => match next.split_once('=') {
                Some((_, next)) => next,
                None if command.contains('/') => {
                    return Err("a colon in a command's arguments is written `\\:`");
                }
                None => return Err("there is no such tag; the usual one is `NOPASSWD:`"),
            },
        };
    }
}

/// Skips `(USER:GROUP)`, options such as `CWD=/`, tags and `!`.
fn after_prefixes(mut rest: &str) -> Result<&str, Problem> {
    loop {
        rest = rest.trim_start_matches([' ', '\t', '!']);
        let after_word = rest.trim_start_matches(|c: char| c.is_ascii_uppercase() || c == '_');
        let word = rest.strip_suffix(after_word).unwrap_or_default();
        rest = if let Some(inside) = rest.strip_prefix('(') {
            inside.split_once(')').ok_or("a bracket is never closed")?.1
        } else if let Some(value) = after_word.strip_prefix('=').filter(|_| !word.is_empty()) {
            value.split_once([' ', '\t']).unwrap_or_default().1
        } else if let Some(next) = after_word
            .trim_start()
            .strip_prefix(':')
            .filter(|_| TAGS.split(' ').any(|tag| tag == word))
        {
            next
        } else {
            return Ok(rest);
        };
    }
}
