//! Tells a command that asks a question from one that does work. "No" is an answer, not a failure.

use super::calls::base_name;
use super::parse::with_tree;
use super::tree::{self, pipelines};
use brush_parser::ast::{
    AndOr, AndOrList, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList,
    Pipeline, Program, SimpleCommand,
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
            let words = tree::words(simple);
            if let [word] = words.as_slice()
                && is_switch(word)
            {
                return true;
            }
            let mut words = words.iter().skip_while(|word| *word == "sudo");
            let program = base_name(words.next().map_or("", String::as_str));
            let asking =
                MAY_ASK.iter().find(|(name, _)| *name == program).map_or(&[][..], |row| row.1);
            ALWAYS_ASK.contains(&program)
                || questions.contains(program)
                || words.any(|word| asking.contains(&word.as_str()))
                || matches!(tree::words(simple).as_slice(), [_, flag] if flag == "--version")
        }
        _ => false,
    }
}

/// A variable that holds `true` or `false`, by its name.
fn is_switch(word: &str) -> bool {
    let name = word.to_ascii_uppercase();
    let mut parts = name.split(['$', '{', '}', '_']);
    word.starts_with('$')
        && parts.any(|part| ["ENABLE", "ENABLED", "USE", "WITH", "IS", "HAS"].contains(&part))
}

/// Whether it only keeps the answer to a question, as in `docker=$(command -v docker)`.
pub fn keeps_an_answer(pipeline: &Pipeline, questions: &HashSet<String>) -> bool {
    let [Command::Simple(SimpleCommand { prefix: Some(prefix), word_or_name: None, .. })] =
        pipeline.seq.as_slice()
    else {
        return false;
    };
    let [Item::AssignmentWord(_, word)] = prefix.0.as_slice() else { return false };
    let value = word.value.split_once('=').unwrap_or_default().1.trim_matches('"');
    let Some(script) = value.strip_prefix("$(").and_then(|rest| rest.strip_suffix(')')) else {
        return false;
    };
    let all_ask =
        |program: &Program| program.complete_commands.iter().all(|list| only_asks(list, questions));
    with_tree(&format!("{script}\n"), |program, _| all_ask(program)) == Some(true)
}

/// In `test && action`, the last of the tests.
pub fn last_guard<'a>(list: &'a AndOrList, questions: &HashSet<String>) -> Option<&'a Pipeline> {
    let all = pipelines(list);
    let guards = all.iter().take_while(|pipeline| asks(pipeline, questions)).count();
    let has_only_and = list.additional.iter().all(|next| matches!(next, AndOr::And(_)));
    all.get(guards.checked_sub(1)?).copied().filter(|_| has_only_and && guards < all.len())
}

pub fn only_asks(list: &CompoundList, questions: &HashSet<String>) -> bool {
    list.0.iter().flat_map(|item| pipelines(&item.0)).all(|pipeline| asks(pipeline, questions))
}
