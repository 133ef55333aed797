//! What goes wrong before cloud-init reads any key.

use super::route::Route;
use crate::input::{HEADER, JINJA_HEADER, Kind, kind, without_jinja_header};
use crate::request::Input;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::files::SourceFile;
use pilotlight_source::location::Location;
use pilotlight_source::text::{UTF8_BOM, is_utf16};
use pilotlight_source::yaml::{self, Yaml};
use regex_lite::Regex;
use std::path::Path;
use std::sync::Arc;

/// Three signs of Jinja, which `check_jinja` tells apart by their groups:
/// - group 1: a variable that only cloud-init has, as in `{{ v1.region }}`;
/// - group 3: `{{ local_hostname }}` or `{{ instance_id }}`, which another engine may have too;
/// - group 5: a line that starts with a statement, such as `{% if … %}`.
const JINJA: &str = r"\{[{%](?:[^}]*[^}\w.])?(ds[.\[]|v1[.\[]|merged_(system_)?cfg\b)|(\{\{-?\s*(local_hostname|instance_id)\b)|(^\s*\{%)";

/// The file as an input, if the rest can be checked as cloud-config.
pub fn check(
    file: SourceFile,
    base: &Path,
    route: Route,
    found: &mut Diagnostics,
) -> Option<Input> {
    let text = found.take(file.text())?;
    let body = without_jinja_header(&text);
    if route != Route::Built {
        check_encoding(&file, found);
    }
    let document = yaml::read(&text, &file.at);
    if let Some(key) = document
        .as_ref()
        .ok()
        .and_then(|document| butane_key(&document.root))
        .filter(|_| kind(body) == Kind::CloudConfig)
    {
        let fix = "run it through butane, and give the result to Ignition; or write cloud-config, and use `pilotlight transpile`";
        found.error(Code::WrongFormat, &key.at, "this is Butane, under a cloud-config header", fix);
        return None;
    }
    if !crate::input::has_jinja_header(&text) {
        check_jinja(&text, document.is_ok(), &file.at, found);
    }
    if route != Route::Built {
        check_start(&text, body, &file.at, found);
        match &document {
            Ok(_) => check_tabs(&text, &file.at, found),
            Err(error) if error.kind == yaml::YamlErrorKind::Stricter => {
                let message = "cloud-init reads this, but pilotlight does not";
                found.warning(Code::Unchecked, &error.at, message, error.fix);
                return None;
            }
            Err(_) => {}
        }
    }
    Some(match document {
        Ok(document) => Input::Parsed(file, base.to_owned(), Arc::new(document)),
        Err(_) => Input::Read(file, base.to_owned()),
    })
}

pub fn check_encoding(file: &SourceFile, found: &mut Diagnostics) {
    let (first, fix) = (file.at.at(1, 1), "save it as UTF-8, with no byte-order mark");
    if is_utf16(&file.bytes) {
        found.error(Code::BadHeader, &first, "this file is UTF-16", fix);
    } else if file.bytes.starts_with(UTF8_BOM) {
        found.error(Code::BadHeader, &first, "a byte-order mark stands before the header", fix);
    }
}

/// The cloud-config of a part, whose type makes a header needless.
pub fn check_part(text: &str, at: &Location, route: Route, found: &mut Diagnostics) {
    let is_yaml = yaml::read(text, at).is_ok();
    check_jinja(text, is_yaml, at, found);
    if is_yaml && route != Route::Built {
        check_tabs(text, at, found);
    }
}

fn check_tabs(text: &str, file: &Location, found: &mut Diagnostics) {
    for at in yaml::stray_tabs(text, file) {
        let message = "cloud-init's YAML reader takes no tab here";
        found.error(Code::Tab, &at, message, "use spaces, or put the value in quotes");
    }
}

fn butane_key(root: &Yaml) -> Option<&Yaml> {
    let map = root.as_map()?;
    let sections = ["storage", "systemd", "passwd"].map(|name| {
        map.entry(name).filter(|(_, section)| {
            ["files", "units", "users"].iter().any(|list| section.get(list).is_some())
        })
    });
    map.entry("variant")
        .or(map.entry("ignition"))
        .or(sections.into_iter().flatten().next())
        .map(|(key, _)| key)
}

fn check_start(text: &str, body: &str, file: &Location, found: &mut Diagnostics) {
    let start = file.after(text.strip_suffix(body).unwrap_or_default());
    if kind(body) == Kind::CloudConfig {
        if !body.starts_with(HEADER) || text.starts_with(char::is_whitespace) {
            let message =
                "cloud-init takes this header, but `cloud-init schema` and other readers do not";
            found.warning(
                Code::LooseHeader,
                &start,
                message,
                format!("make `{HEADER}` the very first characters"),
            );
        }
        return;
    }
    let letters = |line: &str| line.replace(|c: char| !c.is_ascii_alphabetic(), "").to_lowercase();
    let is_like =
        |line: &str, word: &str| line.len() < 40 && strsim::osa_distance(&letters(line), word) <= 1;
    let skipped = start.position.map_or(0, |position| position.line - 1);
    let near = text.lines().enumerate().skip(skipped).take(200).find_map(|(index, line)| {
        let wanted = [("cloudconfig", HEADER), ("templatejinja", JINJA_HEADER)]
            .into_iter()
            .find(|(word, _)| is_like(line, word))?
            .1;
        Some((file.at(index + 1, 1), line.trim(), wanted))
    });
    match near {
        Some((at, line, wanted)) if line == wanted => {
            found.error(
                Code::BadHeader,
                &at,
                "other lines stand before this header",
                "move it to the top",
            );
        }
        Some((at, _, wanted)) => found.error(
            Code::BadHeader,
            &at,
            "this is nearly a header",
            format!("write exactly `{wanted}`, at the top"),
        ),
        None => found.error(
            Code::MissingHeader,
            &start,
            format!("there is no `{HEADER}` line"),
            "add it here",
        ),
    }
}

/// Other templates may be shipped as files, so only cloud-init's own variables count, or a statement
/// that breaks the YAML.
fn check_jinja(text: &str, is_yaml: bool, file: &Location, found: &mut Diagnostics) {
    if !text.contains("{{") && !text.contains("{%") {
        return;
    }
    let pattern = match Regex::new(JINJA) {
        Ok(pattern) => pattern,
        Err(error) => {
            let message = format!("the search for Jinja failed: {error}");
            return found.warning(Code::Unchecked, file, message, "look for it yourself");
        }
    };
    let mut own_lines = text
        .lines()
        .enumerate()
        .take_while(|(_, line)| !crate::input::has_jinja_header(line) || !line.starts_with(' '));
    let first = own_lines.find_map(|(index, line)| {
        let hit = pattern.captures(line).filter(|hit| {
            !line.trim_start().starts_with('#') && (hit.get(5).is_none() || !is_yaml)
        })?;
        Some((
            file.at(index + 1, line.get(..hit.get(0)?.start())?.chars().count() + 1),
            hit.get(3).is_some(),
        ))
    });
    if let Some((at, may_be_anothers)) = first {
        let (message, fix) = (
            "this is Jinja, in a file that is no template",
            format!("make `{JINJA_HEADER}` the first line, above `{HEADER}`"),
        );
        found.finding(!may_be_anothers, Code::JinjaWithoutHeader, &at, message, fix);
    }
}
