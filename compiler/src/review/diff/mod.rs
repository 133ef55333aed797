//! `pilotlight diff`: two inputs or artefacts, compared by meaning.

mod render;
mod steps;

use super::secrets::Veil;
use super::unpack::{self, Meaning};
use crate::input::{Disk, Host, SourceFile, disk};
use crate::pipeline;
use crate::request::{Input, Request, Target};
use crate::target::{Artefact, SEED_FILES};
use pilotlight_protocol::file::Mode;
use pilotlight_source::diagnostic::{Diagnostics, Severity};
use std::path::{Path, PathBuf};

enum Side {
    Directory,
    Seed(Vec<(&'static str, Vec<u8>)>),
    /// With the target that it looks like the output of.
    File(SourceFile, Option<Target>),
}

/// Empty if they mean the same. An input is first built, for `target` or else as the other side was.
pub fn diff(
    paths: &[PathBuf; 2],
    target: Option<Target>,
    request: &Request,
    host: &Host,
    found: &mut Diagnostics,
) -> Option<String> {
    let [Some(old), Some(new)] = paths.each_ref().map(|path| read(path, found)) else {
        return None;
    };
    let built_for = |side: &Side| match side {
        Side::Directory => None,
        Side::Seed(_) => Some(Target::Nocloud),
        Side::File(_, target) => target.filter(|target| *target != Target::CloudConfig),
    };
    let target = target.or(built_for(&old)).or(built_for(&new)).unwrap_or_default();
    let request = Request { target, keeps_history: true, ..request.clone() };
    let mut veil = Veil::new(host);
    let [old_path, new_path] = paths;
    let [old, new] = [(old, old_path), (new, new_path)].map(|(side, path)| {
        // Warnings are for `check`, but what was not compared has to be said.
        let mut own = Diagnostics::default();
        let meaning = artefact(side, path, &request, host, &mut own)
            .map(|artefact| Meaning::of(artefact, &disk::location(path), &mut own));
        let matters = |finding: &pilotlight_source::diagnostic::Diagnostic| {
            finding.severity == Severity::Error
                || matches!(
                    finding.code,
                    pilotlight_source::diagnostic::Code::Unchecked
                        | pilotlight_source::diagnostic::Code::Skipped
                )
        };
        own.into_vec().into_iter().filter(matters).for_each(|finding| found.push(finding));
        meaning.map(|meaning| steps::unfold(meaning, &mut veil))
    });
    (!found.has_errors()).then_some(render::differences(&old?, &new?, &veil))
}

fn read(path: &Path, found: &mut Diagnostics) -> Option<Side> {
    let mut disk = Disk::default();
    if path.join("user-data").is_file() {
        let present = SEED_FILES.into_iter().filter(|name| path.join(name).exists());
        return present
            .map(|name| Some((name, found.take(disk.read(&path.join(name)))?.bytes)))
            .collect::<Option<_>>()
            .map(Side::Seed);
    }
    if path.is_dir() {
        return Some(Side::Directory);
    }
    let file = found.take(disk.read_argument(path))?;
    let target = unpack::target_of(&file.text().map_or(file.bytes.clone(), String::into_bytes));
    Some(Side::File(file, target))
}

fn artefact(
    side: Side,
    path: &Path,
    request: &Request,
    host: &Host,
    found: &mut Diagnostics,
) -> Option<Artefact> {
    let is_spec = |file: &SourceFile| file.text().is_ok_and(|text| crate::input::is_spec(&text));
    let input = match side {
        Side::Seed(files) => return Some(Artefact::Directory(files)),
        Side::Directory => Input::Path(path.to_owned()),
        Side::File(file, None | Some(Target::CloudConfig))
            if is_spec(&file) || request.target != Target::CloudConfig =>
        {
            Input::Read(file, path.parent().unwrap_or(path).to_owned())
        }
        Side::File(file, _) => {
            return Some(Artefact::File { bytes: file.bytes, mode: Mode::PRIVATE, extension: "" });
        }
    };
    pipeline::compile(&Request { input, ..request.clone() }, host, found)
        .pop()
        .map(|(_, artefact)| artefact)
}
