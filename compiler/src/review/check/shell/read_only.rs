//! Commands that write where Flatcar is read-only.

use crate::image::flatcar::READ_ONLY;
use crate::model::Node;
use crate::review::check::scripts::{awaited_scripts, mentions_any, place_of};
use crate::shell::Call;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use std::path::Path;

/// The OEM partition is mounted there.
const WRITABLE: &str = "/usr/share/oem";

pub fn check(node: &Node, found: &mut Diagnostics) {
    // The config may lay a writable file system over the place first.
    let is_certain = !mentions_any(node, &["mount "])
        && node.files.iter().all(|file| !file.path.name().starts_with("usr"));
    for (command, syntax) in node.commands.lists().flat_map(|list| list.with_syntax()) {
        check_calls(&syntax.calls, &command.at, is_certain, found);
    }
    for (script, text_at) in awaited_scripts(node) {
        check_calls(&script.calls, text_at, is_certain, found);
    }
}

fn check_calls(calls: &[Call], at: &Location, is_certain: bool, found: &mut Diagnostics) {
    let is_read_only = |path: &&str| {
        READ_ONLY.iter().any(|directory| Path::new(path).starts_with(directory))
            && !path.starts_with(WRITABLE)
    };
    for call in calls.iter().filter(|call| !call.context.is_guarded) {
        if let Some(path) = written_paths(call).into_iter().find(is_read_only) {
            let (message, fix) = (
                format!("this writes to {path}, which is read-only on Flatcar"),
                "use /opt/bin for programs, and /etc or /opt for the rest",
            );
            found.finding(
                is_certain && !call.context.is_conditional,
                Code::UnwritablePath,
                &place_of(call, at),
                message,
                fix,
            );
        }
    }
}

fn written_paths(call: &Call) -> Vec<&str> {
    let words = || call.arguments.iter().map(String::as_str);
    let after = |flags: &[&str]| {
        let is_flag = |word: &str| {
            flags.iter().any(|flag| {
                word == *flag
                    || (flag.len() == 2
                        && !word.starts_with("--")
                        && word.starts_with('-')
                        && word.ends_with(flag.trim_start_matches('-')))
            })
        };
        words().skip_while(|word| !is_flag(word)).nth(1)
    };
    let mut paths: Vec<&str> = call.writes_to.iter().map(String::as_str).collect();
    match call.name() {
        "cp" | "mv" | "install" | "ln" => paths.extend(
            after(&["-t"]).or(words().filter(|word| !word.starts_with('-')).skip(1).last()),
        ),
        "tee" | "touch" => paths.extend(words()),
        "sed" if words().any(|word| word.starts_with("-i")) => paths.extend(words().next_back()),
        "curl" => paths.extend(after(&["-o", "--output"])),
        "wget" => paths.extend(after(&["-O", "-P"])),
        "tar" if words().any(|word| !word.contains(['/', '.']) && word.contains('x')) => {
            paths.extend(after(&["-C", "--directory"]))
        }
        _ => {}
    }
    paths
}
