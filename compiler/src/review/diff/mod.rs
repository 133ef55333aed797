//! `pilotlight diff`: two inputs or artefacts, compared by meaning.

mod compiled;
mod plan;
mod render;

use super::contents::Contents;
use super::mask::Mask;
use super::unpack;
use crate::emit::nocloud::{SEED_FILES, Seed};
use crate::input::{self, Host};
use crate::pipeline;
use crate::request::{Input, Request, Target};
use pilotlight_source::diagnostic::{Code, Diagnostics, Severity};
use pilotlight_source::files::{SourceFile, location};
use std::path::{Path, PathBuf};

enum Side {
    Directory,
    Seed(Seed),
    /// With the target that it looks like the output of.
    File(SourceFile, Option<Target>),
}

impl Side {
    fn built_for(&self) -> Option<Target> {
        match self {
            Self::Directory => None,
            Self::Seed(_) => Some(Target::Nocloud),
            Self::File(_, target) => *target,
        }
    }
}

/// Empty if they mean the same. An input is first built, for `target` or else as the other side was.
pub fn diff(
    [old_path, new_path]: &[PathBuf; 2],
    target: Option<Target>,
    request: &Request,
    host: &Host,
    found: &mut Diagnostics,
) -> Option<String> {
    let (old, new) = (read(old_path, host, found), read(new_path, host, found));
    let (old, new) = (old?, new?);
    let target = target.or(old.built_for()).or(new.built_for()).unwrap_or_default();
    let request = &Request { target, ..request.clone() };

    let mut said = Diagnostics::default();
    let old = contents(old, old_path, request, host, &mut said);
    let new = contents(new, new_path, request, host, &mut said);
    // Warnings are for `check`, but what was not compared has to be said.
    for finding in said.into_vec() {
        if finding.severity == Severity::Error
            || matches!(finding.code, Code::Unchecked | Code::Skipped)
        {
            found.push(finding);
        }
    }
    if found.has_errors() {
        return None;
    }
    let mut mask = Mask::new(host);
    let (old, new) = (plan::unfold(old?, &mut mask), plan::unfold(new?, &mut mask));
    Some(render::differences(&old, &new, &mask))
}

fn read(path: &Path, host: &Host, found: &mut Diagnostics) -> Option<Side> {
    let mut disk = host.disk();
    if path.join("user-data").is_file() {
        let mut seed = Seed::new();
        for name in SEED_FILES.into_iter().filter(|name| path.join(name).exists()) {
            seed.push((name, found.take(disk.read(&path.join(name)))?.bytes));
        }
        return Some(Side::Seed(seed));
    }
    if path.is_dir() {
        return Some(Side::Directory);
    }
    let file = found.take(disk.read_argument(path))?;
    let target = unpack::target_of(&file.text().map_or(file.bytes.clone(), String::into_bytes));
    Some(Side::File(file, target))
}

fn contents(
    side: Side,
    path: &Path,
    request: &Request,
    host: &Host,
    found: &mut Diagnostics,
) -> Option<Contents> {
    let is_spec = |file: &SourceFile| file.text().is_ok_and(|text| input::is_spec(&text));
    let input = match side {
        Side::Directory => Input::Path(path.to_owned()),
        Side::File(file, None) if is_spec(&file) || request.target != Target::CloudConfig => {
            Input::Read(file, path.parent().unwrap_or(path).to_owned())
        }
        Side::File(file, _) => return Some(unpack::artefact(file, found)),
        Side::Seed(seed) => return Some(unpack::seed(seed, &location(path), found)),
    };
    let compiled = pipeline::compile_one(&Request { input, ..request.clone() }, host, found)?;
    Some(compiled::contents(compiled, found))
}
