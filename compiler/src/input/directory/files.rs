//! Overlays the layers' files, and pairs each with its `.stat`.

use super::content::Maker;
use super::stat::{self, Stat};
use crate::input::Context;
use crate::input::choices::Choices;
use crate::model::environment::Environment;
use crate::model::own::Edition;
use crate::model::{File, interpreter};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::files::{Listing, SourceFile, is_stray};
use pilotlight_source::location::Location;
use pilotlight_source::text::UTF8_BOM;
use std::collections::{BTreeMap, HashMap};

pub struct LayerFiles {
    pub label: String,
    pub tree: Listing,
    /// Those that the layer declares in another way, such as in its `cloud-config.yaml`.
    pub declared: Vec<File>,
}

/// What the layers offer for one path of `write_files/`. A layer is known by its rank, and the
/// first wins: for the file, and apart from that for its `.stat`.
#[derive(Default)]
struct Offers {
    file: Option<(usize, SourceFile)>,
    stat: Option<(usize, SourceFile)>,
    /// The ranks of the files that lost.
    shadowed: Vec<usize>,
}

/// A `.stat` with `remove: true`.
struct Removal {
    rank: usize,
    at: Location,
    has_removed: bool,
}

#[derive(Default)]
struct Overlay {
    offers: BTreeMap<String, Offers>,
    /// The rank of the layer that supplies each path.
    winners: HashMap<String, usize>,
    removals: BTreeMap<String, Removal>,
    declared: Vec<File>,
    appended: Vec<File>,
}

pub fn resolve(
    layers: Vec<LayerFiles>,
    choices: &Choices,
    environment: &Environment,
    context: &mut Context<'_>,
) -> Vec<File> {
    let (mut overlay, mut labels) = (Overlay::default(), Vec::new());
    for (rank, LayerFiles { label, tree, declared }) in layers.into_iter().enumerate() {
        for (name, file) in tree {
            match name
                .strip_suffix(".stat")
                .filter(|target| !target.is_empty() && !target.ends_with('/'))
            {
                Some(target) => overlay.add_stat(["/", target].concat(), file, rank, context),
                None => {
                    overlay.add_file(["/", &name].concat(), file, rank, label.is_empty(), context)
                }
            }
        }
        overlay.add_declared(declared, rank, context);
        labels.push(label);
    }
    for (path, removal) in overlay.removals.iter().filter(|(_, removal)| !removal.has_removed) {
        let message = format!("no weaker layer has {path}, so there is nothing to remove");
        context.found.warning(
            Code::Ignored,
            &removal.at,
            message,
            "correct the path; this does not delete a file of the image",
        );
    }

    let mut files = Vec::with_capacity(overlay.offers.len());
    let mut maker = Maker::new(choices, environment, context);
    for (path, Offers { file, stat: stat_file, shadowed }) in overlay.offers {
        let (edition, found) = (maker.context.history.edition, &mut *maker.context.found);
        let Some((rank, source)) = file else {
            if let Some((rank, unused)) = stat_file {
                report_unused_stat(&path, &unused.at, shadowed.contains(&rank), found);
            }
            continue;
        };
        let mut stat = stat_file
            .as_ref()
            .map(|(_, file)| stat::parse(file, edition, found))
            .unwrap_or_default();
        if let Some((_, inherited)) = stat_file.filter(|(rank, _)| shadowed.contains(rank)) {
            inherit(&mut stat, &inherited, &source, found);
        }
        if maker.context.disk.is_exhausted() {
            break;
        }
        files.extend(maker.file(&path, source, stat, labels.get(rank).map_or("", String::as_str)));
    }
    // What is appended must follow what it is appended to, whichever layer that came from.
    files.extend(overlay.declared.into_iter().chain(overlay.appended));
    files
}

impl Overlay {
    fn wins(&mut self, path: &str, rank: usize) -> bool {
        *self.winners.entry(path.to_owned()).or_insert(rank) == rank
    }

    fn is_removed(&mut self, path: &str, rank: usize) -> bool {
        let Some(removal) = self.removals.get_mut(path).filter(|removal| removal.rank < rank)
        else {
            return false;
        };
        removal.has_removed = true;
        true
    }

    fn add_file(
        &mut self,
        path: String,
        file: SourceFile,
        rank: usize,
        is_in_root: bool,
        context: &mut Context<'_>,
    ) {
        if self.is_removed(&path, rank) {
            return;
        }
        warn_if_stray(&path, &file, context.found);
        if self.wins(&path, rank) {
            self.offers.entry(path).or_default().file = Some((rank, file));
            return;
        }
        if is_in_root {
            let message = format!("a module supplies {path}, and modules come before the root");
            context.found.note(Code::Ignored, &file.at, message);
        }
        context.history.shadowed.entry(path.clone()).or_default().push(file.at);
        self.offers.entry(path).or_default().shadowed.push(rank);
    }

    fn add_stat(&mut self, path: String, file: SourceFile, rank: usize, context: &mut Context<'_>) {
        if self.is_removed(&path, rank) {
            return;
        }
        let removes = context.history.edition == Edition::Second
            && stat::parse(&file, Edition::Second, &mut Diagnostics::default()).remove
                == Some(true);
        if !removes {
            self.offers.entry(path).or_default().stat.get_or_insert((rank, file));
        } else if self.winners.get(&path) == Some(&rank) {
            let message =
                "this removes the file of weaker layers, but its own layer has that file too";
            context.found.error(
                Code::BadStat,
                &file.at,
                message,
                "delete the file, or `remove: true`; a file replaces a weaker one by itself",
            );
        } else {
            self.removals.insert(path, Removal { rank, at: file.at, has_removed: false });
        }
    }

    fn add_declared(&mut self, files: Vec<File>, rank: usize, context: &mut Context<'_>) {
        let mut appended = Vec::new();
        for file in files {
            if self.is_removed(file.path.as_str(), rank) {
                continue;
            }
            if file.append {
                appended.push(file);
            } else if self.wins(file.path.as_str(), rank) {
                self.declared.push(file);
            } else {
                context.history.shadowed.entry(file.path.to_string()).or_default().push(file.at);
            }
        }
        let place =
            if context.history.edition == Edition::Second { 0 } else { self.appended.len() };
        self.appended.splice(place..place, appended);
    }
}

fn report_unused_stat(path: &str, at: &Location, is_shadowed: bool, found: &mut Diagnostics) {
    if is_shadowed {
        let message = format!(
            "an earlier layer's cloud-config.yaml writes {path}, with its own mode and owner"
        );
        found.warning(Code::Ignored, at, message, "give that entry what this .stat says");
    } else {
        let message = format!("no layer's write_files/ supplies {path} for this .stat");
        found.error(Code::OrphanStat, at, message, "add the file, or remove the .stat");
    }
}

fn warn_if_stray(path: &str, file: &SourceFile, found: &mut Diagnostics) {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    if is_stray(&name) || name.ends_with(".stat") || name.contains(".stat.") {
        let message = "this looks like a stray file or a misnamed .stat, and is shipped as a file";
        found.warning(Code::BadPath, &file.at, message, "remove or rename it");
    }
}

/// `source` has no `.stat`, and so gets that of the file which it shadows. Its `execute` is kept only
/// if `source` has a `#!` line. For example, the root generates `/etc/motd` with a script, and a
/// module replaces that file with plain text, which must not be run.
fn inherit(stat: &mut Stat, stat_file: &SourceFile, source: &SourceFile, found: &mut Diagnostics) {
    let is_script =
        interpreter::shebang(source.bytes.strip_prefix(UTF8_BOM).unwrap_or(&source.bytes))
            .is_some();
    if (stat.execute_locally || stat.execute_remotely) && !is_script {
        (stat.execute_locally, stat.execute_remotely) = (false, false);
        let message = format!(
            "this file has no `#!` line, so it is shipped as it is, without the `execute` of {}",
            stat_file.at
        );
        found.warning(Code::InheritedStat, &source.at, message, "give it a .stat of its own");
    } else {
        found.note(
            Code::InheritedStat,
            &source.at,
            format!("this file has no .stat, so {} applies", stat_file.at),
        );
    }
}
