//! The script for `runcmd` or `bootcmd`. As in cloud-init, all entries share one shell, and each runs
//! whatever became of the one before. Unlike there, any entry that fails makes the script fail.

use crate::model::agent::Agent;
use crate::model::commands::{Command, CommandList};
use crate::model::environment::Environment;
use crate::model::source;
use crate::model::template::without_tokens;
use crate::shell::{Call, Watched, Watcher, hidden_from_trace, without_comments, without_watching};
use pilotlight_protocol::entries::{Entry, HEADER_START, events_path};
use pilotlight_system::redact::Secrets;
use std::time::Duration;

/// The most characters of a command that the Report shows.
const COMMAND_WIDTH: usize = 100;
/// The lines around our helper functions, which come before the author's entries.
const HELPERS_START: &str = "# shellcheck disable=SC2317,SC2329\n";
const HELPERS_END: &str = "# The entries\n";
/// The same in a script that version 1 wrote.
const V1_HELPERS_START: &str = "if [ $# -eq 0 ]; then\n  pl_failures=";
const V1_HELPERS_END: &str = "  return \"$pl_status\"\n}\n";

pub struct Options<'a> {
    /// Where the script will be on the node.
    pub path: &'a str,
    /// Shell to run before the entries.
    pub preamble: &'a str,
    /// For a script that is no step, and so has to keep its own time.
    pub limit: Option<Duration>,
    pub agent: &'a Agent,
    pub environment: &'a Environment,
}

pub fn script(list: &CommandList, options: &Options<'_>) -> String {
    let mut secrets = options.environment.masks();
    for entry in &list.entries {
        secrets.learn_from(&entry.shown());
    }
    let events = events_path(list.key);
    let mut watcher = Watcher::new(options.path, &events, |words| list.mentions(words));
    let (mut header, mut body) = (String::new(), String::new());
    let (mut has_line_calls, mut has_downloads) = (false, false);
    let mut groups = groups(list).into_iter().peekable();
    while let Some(Group { entries, is_whole }) = groups.next() {
        let next = groups.peek().and_then(|next| first_line(&next.entries.first()?.text));
        let text: String = entries.iter().map(|entry| format!("{}\n", entry.text)).collect();
        let Some(first) = entries.iter().find(|entry| first_line(&entry.shown()).is_some()) else {
            body += &text;
            continue;
        };
        let watched = if is_whole {
            watcher.watch(&text, first.number, next.is_some_and(|line| line.contains("$?")))
        } else {
            Watched { text, ..Watched::default() }
        };
        has_line_calls |= watched.has_line_calls;
        has_downloads |= watched.has_downloads;
        // `&& :` keeps the status for the next entry, and keeps it from tripping `set -e`.
        body += &format!("pl_begin {} && :\n{}", first.number, watched.text);
        if is_whole {
            body += &format!("pl_end {} && :\n", first.number);
        }
        if options.agent.is_present() {
            let lines = source_lines(&entries);
            let lines =
                watched.lines.iter().filter_map(|line| Some((*line, *lines.get(line - 1)?)));
            header += &header_line(&Entry {
                number: first.number,
                source: source::of(&first.at),
                command: shown(first, &secrets),
                lines: lines.collect(),
            });
        }
    }

    let mut script = format!(
        "{header}{HELPERS_START}pl_key={} pl_events={events} pl_limit='{}' pl_marks='{}'\n",
        list.key,
        options.limit.map_or(String::new(), |limit| limit.as_secs().to_string()),
        if options.agent.is_present() { "yes" } else { "" },
    );
    if has_downloads {
        script += &without_comments(include_str!("shell/download.sh"));
    }
    script += &without_comments(include_str!("shell/entries.sh"));
    if has_line_calls {
        script += &without_comments(include_str!("shell/lines.sh"));
    }
    if list.syntax().calls().any(turns_on_trace) {
        body = hidden_from_trace(&body);
    }
    script + HELPERS_END + options.preamble + &body
}

fn turns_on_trace(call: &Call) -> bool {
    let is_trace =
        |word: &String| word == "xtrace" || (word.starts_with('-') && word.contains('x'));
    call.program == "set" && call.arguments.iter().any(is_trace)
}

/// The author's part of such a script, whether this version or version 1 wrote it.
pub fn authors_part(script: &str) -> Option<String> {
    let (_, body) = if script.contains(HELPERS_START) {
        script.split_once(HELPERS_END)?
    } else {
        script.split_once(V1_HELPERS_START)?.1.split_once(V1_HELPERS_END)?
    };
    Some(without_watching(body))
}

/// The entries that make up one command.
struct Group<'a> {
    entries: Vec<&'a Command>,
    /// If not, its end was not found, and it takes all that is left.
    is_whole: bool,
}

fn groups(list: &CommandList) -> Vec<Group<'_>> {
    let (mut groups, mut entries) = (Vec::new(), Vec::new());
    for (command, syntax) in list.with_syntax() {
        entries.push(command);
        if syntax.ends_a_command {
            groups.push(Group { entries: std::mem::take(&mut entries), is_whole: true });
        }
    }
    groups.push(Group { entries, is_whole: false });
    groups
}

/// For each line of these entries, the line in their file. A block's lines count on from its first,
/// and those of a quoted string may all stand on one.
fn source_lines(entries: &[&Command]) -> Vec<usize> {
    let mut lines = Vec::new();
    for Command { text, at, .. } in entries {
        let first = at.position.map_or(0, |position| position.line);
        let last = at.end.map_or(first, |end| end.line).max(first);
        lines.extend((0..=text.matches('\n').count()).map(|index| (first + index).min(last)));
    }
    lines
}

fn first_line(text: &str) -> Option<&str> {
    text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'))
}

fn shown(command: &Command, secrets: &Secrets) -> String {
    let text = without_tokens(&command.shown());
    let line = secrets.mask_output(first_line(&text).unwrap_or_default());
    if line.chars().count() > COMMAND_WIDTH || text.trim().contains('\n') {
        format!("{line:.COMMAND_WIDTH$} …")
    } else {
        line
    }
}

/// No `{` is left in the text, since a template engine could put a line break there, and end the comment.
fn header_line(entry: &Entry) -> String {
    let json = serde_json::to_string(entry).unwrap_or_default();
    let json =
        json.replace("${", "$\\u007b").replace("%{", "%\\u007b").replace("{{", "\\u007b\\u007b");
    format!("{HEADER_START}{json}\n")
}
