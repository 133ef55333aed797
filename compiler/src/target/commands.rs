//! `bootcmd`, `runcmd` and `final_message` as steps.

use super::open_syntax::OpenSyntax;
use super::work::{Phase, Work};
use crate::node::fields;
use crate::shell::{self, without_comments};
use pilotlight_protocol::plan::Step;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Value, Yaml};
use pilotlight_system::duration;

/// A target's look at one command.
pub type Inspect = fn(&str, &Location, &mut Diagnostics);

/// `key` is `bootcmd` or `runcmd`. `preamble` is shell to run before the commands.
pub fn add<'a>(
    key: &'static str,
    commands: &Yaml,
    preamble: &str,
    inspect: Inspect,
    work: &'a mut Work,
    found: &mut Diagnostics,
) -> Option<&'a mut Step> {
    let body = Some(script(commands, key, inspect, found)).filter(|body| !body.is_empty())?;
    let phase = if key == "bootcmd" { Phase::Bootcmd } else { Phase::Runcmd };
    let step = work.script(phase, key, &format!("{preamble}{body}"), &commands.at);
    // cloud-init sets no limit, and there is no key with which to raise ours.
    step.timeout_seconds = duration::LONGEST_SECONDS;
    Some(step)
}

/// One script, as cloud-init makes it: strings as they are, and each word of a list quoted. There
/// only the last status counts. Here too every entry runs, but any that fails makes the step fail.
fn script(commands: &Yaml, key: &str, inspect: Inspect, found: &mut Diagnostics) -> String {
    let mut script = String::new();
    let mut syntax = OpenSyntax::default();
    let mut open_since = None;
    for (index, command) in fields::list(commands, key, found).iter().enumerate() {
        let Some(line) = Some(command)
            .filter(|command| !command.is_null())
            .and_then(|command| line(command, key, found))
        else {
            continue;
        };
        inspect(&line, &command.at, found);
        script += &line;
        script.push('\n');
        if syntax.is_closed() {
            open_since = Some(&command.at);
        }
        if syntax.read(&line) {
            // `&& :` keeps the status for the next entry, and keeps it from tripping `set -e`.
            script += &format!("pl_entry {} && :\n", index + 1);
        }
    }
    if script.is_empty() {
        return script;
    }
    if let Some(at) = open_since.filter(|_| !syntax.is_closed()) {
        let message =
            "this command seems never to end, so from here on only the last status counts";
        found.warning(Code::Differs, at, message, "close its quote, block or here-document");
    }
    format!("{}{script}", without_comments(include_str!("shell/entries.sh")))
}

pub fn line(command: &Yaml, key: &str, found: &mut Diagnostics) -> Option<String> {
    match &command.value {
        Value::Text(line) => Some(line.clone()),
        Value::List(words) => {
            let words: Vec<&str> =
                words.iter().filter_map(|word| argument(word, key, found)).collect();
            Some(words.iter().map(|word| shell::always_quote(word)).collect::<Vec<_>>().join(" "))
        }
        _ => found.take(Err(fields::not_a_command(command, key))),
    }
}

fn argument<'a>(word: &'a Yaml, key: &str, found: &mut Diagnostics) -> Option<&'a str> {
    let written = fields::scalar(word, &format!("{key} argument"), found)?;
    let by_cloud_init = match word.value {
        Value::Bool(truth) => if truth { "True" } else { "False" }.to_owned(),
        Value::Int(number) => number.to_string(),
        _ => written.to_owned(),
    };
    if by_cloud_init != written {
        let message =
            format!("this is passed on as written, where cloud-init would pass `{by_cloud_init}`");
        found.warning(Code::Differs, &word.at, message, "quote it");
    }
    Some(written)
}

pub fn add_final_message<'a>(
    value: &Yaml,
    work: &'a mut Work,
    found: &mut Diagnostics,
) -> Option<&'a mut Step> {
    let message = fields::scalar(value, "final_message", found)?;
    let mut words = shell::always_quote(message.trim());
    let variables = [
        ("uptime", "$(cut -d' ' -f1 /proc/uptime)"),
        ("timestamp", "$(date -R)"),
        ("version", "pilotlight"),
        ("datasource", "none"),
    ];
    for (name, value) in variables {
        for name in [name.to_owned(), name.to_ascii_uppercase()] {
            for reference in [format!("${{{name}}}"), format!("${name}")] {
                words = words.replace(&reference, &format!("'\"{value}\"'"));
            }
        }
    }
    let body = format!("# shellcheck disable=SC1003,SC2016\nprintf '%s\\n' {words}\n");
    Some(work.script(Phase::Finish, "final_message", &body, &value.at))
}
