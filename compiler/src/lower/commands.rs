//! `bootcmd`, `runcmd` and `final_message` as steps.

use super::work::{Phase, Work};
use crate::model::commands::{Command, CommandList, Word};
use crate::shell::{self, without_comments};
use pilotlight_protocol::plan::Step;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Located;
use pilotlight_system::duration;

/// What cloud-init fills in in `final_message`, and the shell that stands for each.
const MESSAGE_VARIABLES: [(&str, &str); 4] = [
    ("uptime", "$(cut -d' ' -f1 /proc/uptime)"),
    ("timestamp", "$(date -R)"),
    ("version", "pilotlight"),
    ("datasource", "none"),
];

/// `preamble` is shell to run before the commands. A list without commands gets no step.
pub fn add<'a>(
    list: &CommandList,
    phase: Phase,
    preamble: &str,
    work: &'a mut Work,
    found: &mut Diagnostics,
) -> Option<&'a mut Step> {
    if list.entries.is_empty() {
        return None;
    }
    let step =
        work.script(phase, list.key, &format!("{preamble}{}", script(list, found)), &list.at);
    // cloud-init sets no limit, and there is no key with which to raise ours.
    step.timeout_seconds = duration::LONGEST_SECONDS;
    Some(step)
}

/// One script, as cloud-init makes it. There only the last status counts. Here too every entry
/// runs, but any that fails makes the step fail.
fn script(list: &CommandList, found: &mut Diagnostics) -> String {
    let mut script = without_comments(include_str!("shell/entries.sh"));
    for (command, syntax) in list.with_syntax() {
        check_words(command, found);
        script += &command.text;
        script.push('\n');
        if syntax.ends_a_command {
            // `&& :` keeps the status for the next entry, and keeps it from tripping `set -e`.
            script += &format!("pl_entry {} && :\n", command.number);
        }
    }
    if let Some(command) = list.syntax().unfinished_from.and_then(|index| list.entries.get(index)) {
        let message = "this command seems never to end, or is past the limits on shell, so from here on only the last status counts";
        let fix = "close its quote, block or here-document, or move it to a script";
        found.warning(Code::Differs, &command.at, message, fix);
    }
    script
}

/// Says where our text for a command is not what cloud-init's would be.
pub fn check_words(command: &Command, found: &mut Diagnostics) {
    for word in command.words.iter().flatten() {
        match word {
            Word::Text(_) => {}
            Word::Retyped { by_cloud_init, at, .. } => {
                let message = format!(
                    "this is passed on as written, where cloud-init would pass `{by_cloud_init}`"
                );
                found.warning(Code::Differs, at, message, "quote it");
            }
            Word::NotText(mistake) => found.push(mistake.clone()),
        }
    }
}

pub fn add_final_message<'a>(message: &Located<String>, work: &'a mut Work) -> &'a mut Step {
    let mut words = shell::always_quote(message.value.trim());
    for (name, value) in MESSAGE_VARIABLES {
        for name in [name.to_owned(), name.to_ascii_uppercase()] {
            for reference in [format!("${{{name}}}"), format!("${name}")] {
                words = words.replace(&reference, &format!("'\"{value}\"'"));
            }
        }
    }
    let body = format!("# shellcheck disable=SC1003,SC2016\nprintf '%s\\n' {words}\n");
    work.script(Phase::Finish, "final_message", &body, &message.at)
}
