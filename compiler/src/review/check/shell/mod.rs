//! The shell in commands and scripts: whether it parses, and whether it does at first boot what it does in
//! a terminal.

mod comments;
mod read_only;
mod text;

use super::files::has_known_content;
use super::image_hints::{Family, family};
use super::named_paths::NamedPaths;
use super::nodes::Job;
use super::scripts::{mentions_any, runs_by_itself};
use super::sources::Sources;
use crate::model::commands::{Command, Word};
use crate::model::{File, Parsed, Platform, interpreter};
use crate::shell::{self, Call, Habits, Mistake, MistakeKind, Syntax};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use std::collections::HashMap;
use text::ShellText;

/// What is true of the place where a text runs.
#[derive(Clone, Copy)]
struct Runtime {
    /// `Some(true)` if dash is sure to run it, `Some(false)` if dash may, and `None` if dash does not.
    is_dash: Option<bool>,
    lacks_home: bool,
    /// Its exit status is all that anybody learns of it.
    is_unwatched: bool,
    /// That status decides whether the node has failed.
    is_judged: bool,
}

pub fn check(parsed: &Parsed, job: &Job<'_>, sources: &mut Sources<'_>, found: &mut Diagnostics) {
    let Parsed { node, settings, history, .. } = parsed;
    let platform = job.request.target.platform();
    let is_dash = match family(node, settings) {
        _ if platform == Platform::Flatcar
            || mentions_any(node, &["bash /bin/sh", "dpkg-reconfigure dash"]) =>
        {
            None
        }
        Family::Other => None,
        family => Some(family == Family::Debian),
    };
    // Over SSH there is a login, and so a `HOME`.
    let lacks_home =
        platform != Platform::Script && !node.environment.for_steps().values.contains_key("HOME");
    let is_unwatched = platform == Platform::CloudInit && !job.agent.is_present();
    for list in node.commands.lists() {
        if !comments::report_cuts(list, sources, found) {
            check_text(
                &ShellText::of_list(list),
                Runtime { is_dash, lacks_home, is_unwatched, is_judged: is_unwatched },
                found,
            );
        }
    }
    for command in node.commands.lists().flat_map(|list| &list.entries) {
        if let Some((shell, script)) = inline_script(command) {
            let is_dash = is_dash.filter(|_| !shell.ends_with("bash"));
            let runtime = Runtime { is_dash, lacks_home, is_unwatched, is_judged: false };
            check_text(&ShellText::whole(script, &command.at.start()), runtime, found);
        }
    }
    let calls = node.commands.lists().flat_map(|list| list.syntax().calls());
    let by_program: HashMap<&str, &Call> =
        calls.map(|call| (call.program.as_str(), call)).collect();
    let commands_set_home = node.commands.lists().any(|list| list.mentions("HOME="));
    let named = NamedPaths::of(node);
    for file in node.files.iter().filter(|file| {
        (has_known_content(file) || file.execution.generator.is_some()) && !file.append
    }) {
        let bytes = history.templates.get(file.path.as_str()).map_or(&*file.content, Vec::as_slice);
        let Some(text) = interpreter::shell_text(bytes).filter(|text| is_script(file, text)) else {
            continue;
        };
        let (is_run, call) = (runs_by_itself(file), by_program.get(file.path.as_str()));
        let is_bash = match call.filter(|call| call.is_interpreted && !is_run) {
            Some(call) => call.wrappers.iter().any(|word| word.ends_with("bash")),
            None => {
                interpreter::shebang(bytes).is_none_or(|line| line.contains("bash"))
                    || file.execution.generator.is_some()
            }
        };
        // A command that only names the file may hand it to a container, which has its own `sh`.
        let runs_elsewhere = || !is_run && call.is_none() && named.has(file.path.as_str());
        let has_our_environment =
            call.is_some_and(|call| call.wrappers.iter().all(|word| shell::is_shell(word)));
        let runtime = Runtime {
            is_dash: is_dash.filter(|_| !is_bash).map(|is_sure| is_sure && !runs_elsewhere()),
            lacks_home: lacks_home && (is_run || (has_our_environment && !commands_set_home)),
            is_unwatched: is_run || call.is_some(),
            is_judged: is_run
                || call.is_some_and(|call| {
                    !call.context.is_guarded
                        && !call.context.is_conditional
                        && !call.context.is_in_background
                }),
        };
        check_text(&ShellText::whole(text, file.text_at()), runtime, found);
    }
    if platform == Platform::Flatcar {
        read_only::check(node, found);
    }
}

/// The shell and the script of an entry such as `[sh, -c, "…"]`.
fn inline_script(command: &Command) -> Option<(&str, &str)> {
    let words: Vec<&str> =
        command.words.iter().flatten().filter_map(Word::written).take(3).collect();
    let [shell, flag, script] = words.as_slice() else { return None };
    (shell::is_shell(shell) && flag.starts_with('-') && flag.ends_with('c'))
        .then_some((shell, script))
}

/// CRLF is reported by itself, and a template is no shell yet.
fn is_script(file: &File, text: &str) -> bool {
    (text.starts_with("#!") || file.runs())
        && !text.contains("\r\n")
        && !text.contains("{% ")
        && !text.contains("{{-")
}

pub fn check_boothook(text: &str, at: &Location, found: &mut Diagnostics) {
    if interpreter::shell_text(text.trim_start().as_bytes()).is_some() {
        check_syntax(text, at, found);
    }
}

pub fn check_syntax(text: &str, at: &Location, found: &mut Diagnostics) {
    report_syntax(&ShellText::whole(text, at), found);
}

fn report_syntax(shell: &ShellText, found: &mut Diagnostics) {
    match shell::syntax(&shell.text) {
        Syntax::Valid => {}
        Syntax::Unread => {
            let message = "this shell has a form that we cannot read, or is past our limits, so it is not checked";
            found.warning(Code::Unchecked, &shell.place(1), message, "test it with `sh -n`; the usual cause is a `case` or a here-document inside `$(…)`");
        }
        Syntax::Wrong(mistake) if shell.text.lines().take(mistake.line - 1).any(ends_the_shell) => {
        }
        Syntax::Wrong(Mistake { line, problem, kind }) => {
            let is_certain = kind != MistakeKind::OpenHereDocument && !shell.text.contains("{{");
            found.finding(
                is_certain,
                Code::ShellSyntax,
                &shell.place(line),
                format!("this is no valid shell: {problem}"),
                "correct it; `sh -n` tests a script without running it",
            );
        }
    }
}

/// A shell reads no further than it runs. An installer keeps its archive behind an `exit`, and a
/// Python program may start with `'''exec' python "$0"`.
fn ends_the_shell(line: &str) -> bool {
    let line = line.replace(['\'', '"'], "");
    let first_word = line.split([' ', '\t', ';']).next();
    first_word == Some("exit") || (line.starts_with("exec ") && !line.contains(['<', '>']))
}

fn check_text(shell: &ShellText, runtime: Runtime, found: &mut Diagnostics) {
    let Some(Habits { bash_only, home, tilde, downloads, last_guard }) =
        shell::habits(&shell.text, runtime.is_dash.is_some())
    else {
        return report_syntax(shell, found);
    };
    // A script may ask which shell it has, or start bash on itself.
    let may_choose =
        ["BASH", "exec bash", "exec /bin/bash"].iter().any(|sign| shell.text.contains(sign));
    if let Some(is_dash) = runtime.is_dash.filter(|_| !may_choose) {
        for form in bash_only {
            let (message, fix) = (
                format!("{} needs bash, and `sh` runs this", form.what),
                "put it in a script that starts with `#!/bin/bash`, or write it for sh",
            );
            found.finding(
                is_dash && form.fails,
                Code::BashOnly,
                &shell.place(form.line),
                message,
                fix,
            );
        }
    }
    if let Some(home) = home.filter(|_| runtime.lacks_home) {
        found.finding(
            home.is_certain,
            Code::NoHome,
            &shell.place(home.line),
            "this needs `HOME`, which is not set at first boot",
            "add `export HOME=/root` before it",
        );
    }
    if let Some((line, is_dash)) = tilde.zip(runtime.is_dash).filter(|_| runtime.lacks_home) {
        let message = "without `HOME`, which is not set at first boot, dash leaves `~` as it is";
        found.finding(
            is_dash,
            Code::NoHome,
            &shell.place(line),
            message,
            "write /root, or add `export HOME=/root` before it",
        );
    }
    if runtime.is_unwatched && !shell.text.contains("pipefail") {
        for line in downloads {
            let message = "if this download fails, the shell gets nothing to run, and succeeds";
            found.warning(
                Code::HiddenFailure,
                &shell.place(line),
                message,
                "download it to a file first; in `runcmd`, the agent would notice too",
            );
        }
    }
    if let Some(line) = last_guard.filter(|_| runtime.is_judged) {
        found.warning(
            Code::LastStatus,
            &shell.place(line),
            "this is the last command, so a test that is false fails the whole script",
            "write it as `if …; then …; fi`",
        );
    }
}
