//! `bootcmd`, `runcmd` and `final_message` as steps.

use super::entries::{self, Options};
use super::work::{Phase, Work};
use crate::model::Node;
use crate::model::agent::Agent;
use crate::model::commands::{Command, CommandList, Word};
use crate::shell;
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
    preamble: &str,
    node: &Node,
    agent: &Agent,
    work: &'a mut Work,
    found: &mut Diagnostics,
) -> Option<&'a mut Step> {
    if list.entries.is_empty() {
        return None;
    }
    check(list, found);
    let path = Work::script_path(list.key);
    let options = Options {
        path: path.as_str(),
        preamble,
        limit: None,
        agent,
        environment: &node.environment,
    };
    let phase = if list.key == "bootcmd" { Phase::Bootcmd } else { Phase::Runcmd };
    let step = work.script(phase, list.key, &entries::script(list, &options), &list.at);
    // As in cloud-init, there is no limit unless the author sets one.
    let limit = node.own.timeout(list.key);
    step.timeout_seconds = limit.map_or(duration::LONGEST_SECONDS, |limit| limit.as_secs());
    Some(step)
}

/// Says where our script for a list does not do what cloud-init's would.
pub fn check(list: &CommandList, found: &mut Diagnostics) {
    for command in &list.entries {
        check_words(command, found);
    }
    if let Some(command) = list.syntax().unfinished_from.and_then(|index| list.entries.get(index)) {
        let message = "this command seems never to end, or is past the limits on shell, so from here on only the last status counts";
        let fix = "close its quote, block or here-document, or move it to a script";
        found.warning(Code::Differs, &command.at, message, fix);
    }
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
