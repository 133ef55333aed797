//! Turns user-data into a config directory of edition 2 that builds the same node.

use super::comments::Text;
use super::{NewFile, write_new};
use crate::emit::{self, write_yaml};
use crate::input::directory::read_packages;
use crate::input::{self, Host, user_data};
use crate::model::document::visit_texts;
use crate::model::environment::PREFIX;
use crate::model::files::Turn;
use crate::model::own::Edition;
use crate::model::template::COREOS;
use crate::model::{Document, File, own, write_files};
use crate::pipeline;
use crate::request::{Input, Request};
use crate::review::has_secret;
use pilotlight_protocol::file::{Mode, OWN_DIRECTORY};
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics, Severity};
use pilotlight_source::files::{self, SourceFile, is_stray};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Charset, Mapping, Value, Yaml};
use std::path::{Path, PathBuf};

const EDITION: &str = "pilotlight:\n  edition: 2";
/// What most file systems take for one name, less the room for `.stat`.
const LONGEST_NAME: usize = 250;

/// Returns the paths that it wrote.
pub fn import(
    source: &Path,
    directory: &Path,
    host: &Host,
    found: &mut Diagnostics,
) -> Option<Vec<PathBuf>> {
    // Anything that is there already would become a part of the node.
    if files::list(directory)
        .is_ok_and(|entries| entries.iter().any(|entry| !entry.name.starts_with('.')))
    {
        found.error(
            Code::Output,
            &files::location(directory),
            "this directory is not empty, and nothing was written",
            "choose a new one",
        );
    }
    let file = found.take(host.disk().read_argument(source))?;
    let file = found.take(user_data::unwrap(&file))?.file;
    let text = file.text().unwrap_or_default();
    let document =
        found.take(refuse_other_inputs(&text, &file.at)).and_then(|()| load(&file, found))?;
    let is_edition_1 = document.history.edition == Edition::First;
    let commands = ["bootcmd", "runcmd"].into_iter().filter_map(|key| document.settings.get(key));
    for list in commands.filter(|_| is_edition_1) {
        visit_texts(list, &mut |command, at| {
            if command.contains(PREFIX) {
                let message = "in edition 2, a variable that a command uses has to be set";
                found.warning(Code::Differs, at, message, "give it a value in `pilotlight.vars`");
            }
        });
    }
    let files = if user_data::has_parts(&file) {
        from_parts(document, found)?
    } else {
        from_cloud_config(&text, is_edition_1, &file.at, found)?
    };
    write_new(directory, files, found)
}

fn refuse_other_inputs(text: &str, at: &Location) -> Result<(), Diagnostic> {
    if input::is_spec(text) {
        return Err(Diagnostic::error(
            Code::UnknownInput,
            at,
            "this is no user-data",
            "give a cloud-config, a script or a MIME message",
        ));
    }
    if text.lines().any(input::has_jinja_header) {
        let fix = "render it first, with `pilotlight build --instance-data`";
        return Err(Diagnostic::error(
            Code::Template,
            at,
            "a config directory cannot leave Jinja for the node to render",
            fix,
        ));
    }
    Ok(())
}

/// Only what `build` takes is imported. Its warnings are left to `check`.
fn load(file: &SourceFile, found: &mut Diagnostics) -> Option<Document> {
    let (mut said, input) = (Diagnostics::default(), Input::Read(file.clone(), PathBuf::new()));
    pipeline::compile(&Request { input, ..Request::default() }, &Host::default(), &mut said);
    for finding in said.into_vec() {
        if finding.severity == Severity::Error
            || matches!(finding.code, Code::PartOverrides | Code::PartSkipped)
        {
            found.push(finding);
        }
    }
    let document = input::load_as_it_is(file.clone(), &mut Diagnostics::default())?;
    if document.files.iter().any(|file| file.path.is_within(OWN_DIRECTORY)) {
        found.error(
            Code::UnknownInput,
            &file.at,
            "`build` wrote this",
            "import what it was built from",
        );
    }
    Some(document).filter(|_| !found.has_errors())
}

fn from_cloud_config(
    original: &str,
    is_edition_1: bool,
    at: &Location,
    found: &mut Diagnostics,
) -> Option<Vec<NewFile>> {
    let root = found.take(yaml::read(original, at))?.root;
    let mut rest = root.as_map().cloned().unwrap_or_default();
    let (mut text, mut files) = (Text::new(original), Vec::new());
    files.extend(take_packages(&mut rest, &mut text));
    files.extend(take_files(&mut rest, &mut text, is_edition_1));
    if is_edition_1 {
        input::escape_variables(&mut rest);
    }
    add_edition(&mut rest, at);

    // Lines cannot be taken out of every layout, nor away from an alias that needs their anchor.
    let mut config = text.finish(EDITION);
    if !yaml::read(&config, at).is_ok_and(|read| read.root.as_map() == Some(&rest)) {
        config = rewritten(rest, at, found)?;
        if original.lines().skip(1).any(|line| line.contains('#')) {
            found.note(
                Code::Ignored,
                at,
                "cloud-config.yaml had to be written anew, so it has lost its comments",
            );
        }
    }
    files.push(config_file(config));
    Some(files)
}

fn from_parts(document: Document, found: &mut Diagnostics) -> Option<Vec<NewFile>> {
    let Document { mut settings, files: all, at, .. } = document;
    let mut files = Vec::from_iter(take_packages(&mut settings, &mut Text::new("")));
    let (mut inline, mut last) = (Vec::new(), Vec::new());
    for mut file in all {
        // A file of a directory runs before `runcmd`.
        if file.execution.turn == Turn::AfterRuncmd {
            let message = "this script becomes the last entry of `runcmd`, so without the agent only its own status counts";
            found.warning(
                Code::Differs,
                &file.at.start(),
                message,
                "build with --agent, or start `runcmd` with `set -e`",
            );
            last.push(Yaml::list([file.path.as_str()], &at));
            file.execution = Default::default();
        }
        if can_be_a_file(&file) {
            files.extend(as_files(&file, ""));
        } else {
            inline.push(emit::cloud_config::file_entry(&file));
        }
    }
    if let Some(Yaml { value: Value::List(commands), .. }) = settings.get_mut("runcmd") {
        commands.extend(last);
    }
    if !inline.is_empty() {
        settings.set("write_files", Yaml::new(inline, &at));
    }
    input::escape_variables(&mut settings);
    add_edition(&mut settings, &at);
    files.push(config_file(rewritten(settings, &at, found)?));
    Some(files)
}

fn config_file(text: String) -> NewFile {
    NewFile {
        is_private: has_secret(text.as_bytes()),
        ..NewFile::public("cloud-config.yaml", text)
    }
}

fn add_edition(settings: &mut Mapping, at: &Location) {
    let mut own = settings.get(own::KEY).and_then(Yaml::as_map).cloned().unwrap_or_default();
    own.set("edition", Yaml::new(Value::Int(2), at));
    settings.set(own::KEY, Yaml::new(own, at));
}

fn rewritten(settings: Mapping, at: &Location, found: &mut Diagnostics) -> Option<String> {
    let body = found.take(write_yaml(&Yaml::new(settings, at), Charset::Utf8))?;
    Some(format!("{}\n{body}", input::HEADER))
}

/// The key stays where the file would not read back as the same list.
fn take_packages(settings: &mut Mapping, text: &mut Text<'_>) -> Option<NewFile> {
    let (key, list) = settings.entry("packages")?;
    let items = list.as_list().filter(|items| !items.is_empty())?;
    let mut lines = Vec::new();
    for item in items {
        lines.push(match item.as_list() {
            Some([name, version]) => format!("[{}, {}]", name.as_str()?, version.as_str()?),
            _ => item.as_str()?.to_owned(),
        });
    }
    let trial = SourceFile { at: key.at.clone(), bytes: lines.join("\n").into_bytes() };
    if read_packages(&trial, &mut Diagnostics::default()) != items {
        return None;
    }
    let mut content = text.take(&key.at, key, None);
    for (item, line) in items.iter().zip(lines) {
        content += &format!("{}{line}\n", text.take(&item.at, item, None));
    }
    content += &text.take(&key.at, list, None);
    settings.remove("packages");
    Some(NewFile::public("packages", content))
}

fn take_files(settings: &mut Mapping, text: &mut Text<'_>, is_edition_1: bool) -> Vec<NewFile> {
    let is_coreos = settings.entry("coreos").is_some();
    let Some((key, list)) = settings.entry("write_files") else { return Vec::new() };
    let (key, at, entries) = (key.clone(), list.at.clone(), list.as_list().unwrap_or_default());
    let (mut files, mut inline) = (Vec::new(), Vec::new());
    for entry in entries {
        match write_files::parse_entry(entry, is_coreos, &mut Diagnostics::default()) {
            Some(file) if can_be_a_file(&file) && !is_filled_in(entry, &file, is_edition_1) => {
                files.extend(as_files(&file, &text.take(&entry.at, entry, entry.get("content"))));
            }
            _ => inline.push(entry.clone()),
        }
    }
    if inline.is_empty() {
        settings.remove("write_files");
        text.take_key(&key);
    } else {
        settings.set("write_files", Yaml::new(inline, &at));
    }
    files
}

/// Variables such as `$private_ipv4`, and ours in edition 2, are filled in only within a cloud-config.
fn is_filled_in(entry: &Yaml, file: &File, is_edition_1: bool) -> bool {
    let mut has_variable = false;
    visit_texts(entry, &mut |text, _| {
        has_variable |= !is_edition_1 && text.contains(PREFIX);
        has_variable |= file.inline && COREOS.iter().any(|variable| text.contains(variable.name));
    });
    has_variable
}

fn can_be_a_file(file: &File) -> bool {
    let path = file.path.as_str().to_ascii_lowercase();
    let is_misread = is_stray(file.path.name()) || path.contains(".stat");
    let is_too_long = path.split('/').any(|part| part.len() > LONGEST_NAME);
    !(file.append || file.download.is_some() || is_misread || is_too_long)
}

/// The file, and a `.stat` with its comments and with whatever is not the default.
fn as_files(file: &File, comments: &str) -> Vec<NewFile> {
    let mut stat = comments.to_owned();
    if !file.owner.is_root() {
        stat += &format!("owner: {}\n", file.owner);
    }
    if file.mode != Mode::PUBLIC {
        stat += &format!("permissions: {}\n", file.mode);
    }
    if file.defer == file.owner.is_root() {
        stat += &format!("defer: {}\n", file.defer);
    }
    if file.execution.run {
        stat += "runcmd: true\n";
    }
    if let Some(timeout) = file.execution.timeout {
        stat += &format!("timeout: {}\n", timeout.as_secs());
    }
    let path = format!("write_files{}", file.path);
    let mut files = Vec::new();
    if !stat.is_empty() {
        files.push(NewFile::public(format!("{path}.stat"), stat));
    }
    files.push(NewFile {
        is_private: file.mode.bits() & 0o004 == 0,
        ..NewFile::public(path, file.content.to_vec())
    });
    files
}
