//! Tells a command that asks a question from one that does work. "No" is an answer, not a failure.

use super::calls::base_name;
use brush_parser::ast::{
    AndOr, AndOrList, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList,
    Pipeline, SimpleCommand,
};
use std::collections::HashSet;

#[rustfmt::skip]
const ALWAYS_ASK: &[&str] = &[
    "[", "blkid", "cmp", "diff", "dpkg-query", "egrep", "fgrep", "findmnt", "fuser", "getent", "grep", "hash", "id",
    "ischroot", "ls", "lsof", "mountpoint", "pgrep", "pidof", "ping", "selinuxenabled", "stat", "systemd-detect-virt",
    "test", "type", "which", "zgrep",
];
/// These ask when they have one of these arguments.
#[rustfmt::skip]
const MAY_ASK: &[(&str, &[&str])] = &[
    ("command", &["-v", "-V"]),
    ("crontab", &["-l"]),
    ("docker", &["inspect"]),
    ("dpkg", &["-s", "-l", "--status", "--list", "--compare-versions"]),
    ("ip", &["show"]),
    ("ip6tables", &["-C", "--check"]),
    ("iptables", &["-C", "--check"]),
    ("jq", &["-e"]),
    ("kill", &["-0"]),
    ("nc", &["-z"]),
    ("rpm", &["-q"]),
    ("service", &["status"]),
    ("snap", &["list"]),
    ("systemctl", &["is-active", "is-enabled", "is-failed", "is-system-running", "status", "cat", "list-unit-files"]),
];

/// `questions` are the script's own functions that ask something.
pub fn asks(pipeline: &Pipeline, questions: &HashSet<String>) -> bool {
    if pipeline.bang {
        return true;
    }
    match pipeline.seq.last() {
        Some(Command::ExtendedTest(..) | Command::Compound(CompoundCommand::Arithmetic(_), _)) => {
            true
        }
        Some(Command::Compound(CompoundCommand::BraceGroup(group), _)) => {
            only_asks(&group.list, questions)
        }
        Some(Command::Compound(CompoundCommand::Subshell(group), _)) => {
            only_asks(&group.list, questions)
        }
        Some(Command::Simple(simple)) => {
            let words = words(simple);
            let mut words = words.iter().skip_while(|word| *word == "sudo");
            let program = base_name(words.next().map_or("", String::as_str));
            let asking =
                MAY_ASK.iter().find(|(name, _)| *name == program).map_or(&[][..], |row| row.1);
            ALWAYS_ASK.contains(&program)
                || questions.contains(program)
                || words.any(|word| asking.contains(&word.as_str()))
        }
        _ => false,
    }
}

pub fn only_asks(list: &CompoundList, questions: &HashSet<String>) -> bool {
    list.0.iter().flat_map(|item| pipelines(&item.0)).all(|pipeline| asks(pipeline, questions))
}

pub fn pipelines(list: &AndOrList) -> Vec<&Pipeline> {
    let others =
        list.additional.iter().map(|(AndOr::And(pipeline) | AndOr::Or(pipeline))| pipeline);
    [&list.first].into_iter().chain(others).collect()
}

/// The program and its arguments, without their quotes.
pub fn words(command: &SimpleCommand) -> Vec<String> {
    let mut words = Vec::from_iter(command.word_or_name.as_ref());
    for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
        if let Item::Word(word) | Item::AssignmentWord(_, word) = item {
            words.push(word);
        }
    }
    words.iter().map(|word| brush_parser::unquote_str(&word.value)).collect()
}

/// The first word of the pipeline's last command, if that is a simple one.
pub fn program(pipeline: &Pipeline) -> Option<&str> {
    let Command::Simple(simple) = pipeline.seq.last()? else { return None };
    Some(&simple.word_or_name.as_ref()?.value)
}
