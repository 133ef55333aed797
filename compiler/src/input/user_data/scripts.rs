//! The scripts and boothooks among the parts, as files that run and as entries of `bootcmd`.

use super::parts::Frequency;
use crate::image::CLOUD_INIT_SCRIPTS;
use crate::input::kind::BOOTHOOK_HEADER;
use crate::model::files::{Execution, Turn, parse_path};
use crate::model::{File, Platform, interpreter, source};
use crate::shell;
use pilotlight_protocol::file::Mode;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::files::SourceFile;
use pilotlight_source::yaml::Yaml;
use pilotlight_system::duration::LONGEST_SECONDS;
use std::time::Duration;

/// Steps run in the order of their paths, which below this directory is cloud-init's order.
const DIRECTORY: &str = "/var/lib/user-data";

pub struct Script {
    pub file: SourceFile,
    /// cloud-init runs scripts in the order of these, and calls its own `runcmd`.
    pub name: String,
    pub frequency: Option<Frequency>,
}

/// The name that cloud-init gives the file of the part with this number.
pub fn name(filename: Option<&str>, number: usize) -> String {
    let mut name = filename.unwrap_or_default().replace('/', "_");
    name.retain(|c| c.is_ascii_alphanumeric() || "_-.()".contains(c));
    if name.trim_matches('.').is_empty() { format!("part-{number:03}") } else { name }
}

/// Like cloud-init, this takes CRLF out of a script whose first line has it.
pub fn clean(file: &SourceFile, found: &mut Diagnostics) -> Vec<u8> {
    // A script may have an archive behind its text.
    let bytes = file.text().map_or_else(|_| file.bytes.clone(), String::into_bytes);
    let script = bytes.trim_ascii_start();
    let first = file.at.within(&file.at.at(1, 1));
    if !script.starts_with(b"#!") {
        let message = "this script has no `#!` line, so cloud-init could not start it";
        found.warning(Code::NoShebang, &first, message, "make `#!/bin/sh` its very first line");
    } else if script.len() < bytes.len() {
        let message = "white space stands before `#!`, so cloud-init could not start this script";
        found.warning(Code::NoShebang, &first, message, "make `#!` its very first characters");
    }
    script.to_vec()
}

pub fn file(
    script: Script,
    has_runcmd: bool,
    platform: Platform,
    found: &mut Diagnostics,
) -> Option<File> {
    let Script { file, name, frequency } = script;
    let (cloud_init_directory, own_directory, turn) = match frequency {
        Some(Frequency::Once) => ("per-once", "1-once", Turn::BeforeRuncmd),
        Some(Frequency::EachBoot) => ("per-boot", "2-each-boot", Turn::EveryBoot),
        Some(Frequency::EachInstance) => ("per-instance", "3-each-instance", Turn::BeforeRuncmd),
        None if has_runcmd && name.as_str() > "runcmd" => ("", "scripts", Turn::AfterRuncmd),
        None => ("", "scripts", Turn::BeforeRuncmd),
    };
    if turn == Turn::EveryBoot && platform == Platform::Script {
        let fix = "ship a systemd unit for what has to repeat";
        found.warning(
            Code::Differs,
            &file.at,
            "without the agent, this runs once, and not at each boot",
            fix,
        );
    }
    // cloud-init knows best when such a script is due, and a step would run on a clone too.
    let (path, execution) = if frequency.is_some() && platform == Platform::CloudInit {
        (format!("{CLOUD_INIT_SCRIPTS}/{cloud_init_directory}/{name}"), Execution::default())
    } else {
        let timeout = Some(Duration::from_secs(LONGEST_SECONDS));
        (
            format!("{DIRECTORY}/{own_directory}/{name}"),
            Execution { run: true, turn, timeout, ..Execution::default() },
        )
    };
    let path = found.take(parse_path(&path, &file.at))?;
    Some(File {
        execution,
        source: source::of(&file.at),
        ..File::plain(path, clean(&file, found), Mode::PRIVATE_EXECUTABLE, &file.at)
    })
}

/// A boothook without its header, with a blank line in its place so that the others keep their numbers.
pub fn boothook_text(text: &str) -> String {
    text.replacen(BOOTHOOK_HEADER, "", 1)
}

/// Like `bootcmd`, a boothook runs at each boot before any file is written, so it travels in its entry.
pub fn boothook(file: &SourceFile, found: &mut Diagnostics) -> Option<Yaml> {
    let text = boothook_text(&found.take(file.text())?);
    let script = text.trim();
    let run = if script.starts_with("#!") {
        interpreter::for_script(script.as_bytes(), "/dev/fd/3")
    } else {
        let message = "this boothook has no `#!` line, which newer versions of cloud-init need";
        found.warning(Code::Differs, &file.at.start(), message, "add `#!/bin/sh` below its header");
        interpreter::for_script(b"#!/bin/sh", "/dev/fd/3")
    };
    let mut end = "BOOTHOOK".to_owned();
    while script.contains(&end) {
        end.push('_');
    }
    let command = shell::join([&run.program].into_iter().chain(&run.arguments).map(String::as_str));
    let entry = format!("INSTANCE_ID=\"$INSTANCE_ID\" {command} 3<<'{end}'\n{script}\n{end}");
    Some(Yaml::new(entry, &file.at))
}
