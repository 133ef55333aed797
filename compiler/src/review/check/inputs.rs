//! Tells what each argument of `check` is, by its place, its name or its content.

use super::route::Route;
use super::{Checker, network_config, nodes, seed, terraform, user_data};
use crate::input::directory::PARTS;
use crate::input::{Kind, inventory, kind};
use crate::request::{Input, Request};
use crate::syntax::netplan;
use indexmap::IndexSet;
use pilotlight_source::diagnostic::Diagnostics;
use pilotlight_source::files::SourceFile;
use pilotlight_source::yaml;
use std::path::{Path, PathBuf};

/// A config directory, and the module of it that a file belongs to.
#[derive(PartialEq, Eq, Hash)]
struct Directory {
    root: PathBuf,
    module: Option<String>,
}

/// A hook passes each changed file, so a directory is checked once however many of them it has.
pub fn check(paths: &[PathBuf], checker: &mut Checker<'_>, found: &mut Diagnostics) {
    let mut directories = IndexSet::new();
    for path in paths {
        if seed::is_directory(path) {
            seed::check_directory(path, checker, found);
        } else if path.is_dir() {
            directories.insert(Directory { root: path.clone(), module: None });
        } else if let Some(directory) = directory_of(path) {
            directories.insert(directory);
        } else if let Some(file) = found.take(checker.host.disk().read_argument(path)) {
            check_file(file, path.parent().unwrap_or(path), checker, found);
        }
    }
    // A directory that an inventory builds may need that inventory's variables.
    let with_inventory =
        |directory: Directory| match inventory::that_builds(&directory.root, checker.host) {
            Some(root) => Directory { root, module: None },
            None if inventory::inside(&directory.root, checker.host).is_some() => {
                Directory { module: None, ..directory }
            }
            None => directory,
        };
    let directories: IndexSet<Directory> = directories.into_iter().map(with_inventory).collect();
    for Directory { root, module } in directories {
        let mut request = Request { input: Input::Path(root), ..checker.request.clone() };
        if let Some(module) = module {
            let chosen = request.modules.take().or_else(|| {
                checker.host.setting("CLOUD_PATHD").map(|list| list.to_string_lossy().into_owned())
            });
            request.modules = Some(format!("{module}:{}", chosen.unwrap_or_default()));
        }
        nodes::check(&request, Route::Built, checker, found);
    }
}

fn is_named(path: &Path, names: &[&str]) -> bool {
    path.file_name().is_some_and(|name| names.iter().any(|own| name == *own))
}

/// One file with a name such as `packages` does not make a config directory.
pub fn is_in_directory(file: &Path) -> bool {
    directory_of(file).is_some_and(|Directory { root, .. }| {
        ["write_files", "cloud.d"].iter().any(|part| root.join(part).is_dir())
            || PARTS.iter().filter(|part| root.join(part).exists()).count() > 1
    })
}

fn directory_of(file: &Path) -> Option<Directory> {
    let above = |name: &str| file.ancestors().skip(1).find(|path| path.ends_with(name));
    let tree = above("write_files").or_else(|| above("sources.list.d"));
    // Its notes are a part of a directory too, although nothing reads them.
    let is_a_note = file.extension().is_some_and(|ending| ending == "md")
        && PARTS.iter().any(|part| file.with_file_name(part).exists());
    let part =
        tree.or((is_named(file, PARTS) || is_a_note).then_some(file)).filter(|_| file.is_file())?;
    let layer = part.parent()?;
    let or_here =
        |path: &Path| if path == Path::new("") { PathBuf::from(".") } else { path.to_owned() };
    if let Some(modules) = layer.ancestors().skip(1).find(|path| path.ends_with("cloud.d")) {
        let module = layer.strip_prefix(modules).ok()?.to_str()?.to_owned();
        return Some(Directory { root: or_here(modules.parent()?), module: Some(module) });
    }
    // With no other part beside it, each of these is a file of its own.
    let is_alone = is_named(part, &["cloud-config.yaml", "network-config"])
        && PARTS.iter().filter(|name| layer.join(name).exists()).count() == 1;
    (!is_alone).then(|| Directory { root: or_here(layer), module: None })
}

pub fn check_file(
    file: SourceFile,
    base: &Path,
    checker: &mut Checker<'_>,
    found: &mut Diagnostics,
) {
    checker.sources.keep(&file);
    if seed::is_image(&file) {
        seed::check_image(file, checker, found);
    } else if !terraform::check(&file, base, checker, found) {
        check_rendered(file, base, checker, found);
    }
}

/// For a file that is no Terraform template, or no longer one.
pub fn check_rendered(
    file: SourceFile,
    base: &Path,
    checker: &mut Checker<'_>,
    found: &mut Diagnostics,
) {
    let name = file.at.file.rsplit('/').next().unwrap_or_default().to_ascii_lowercase();
    let is_called = |word: &str| name.replace('_', "-").contains(word);
    let text = file.text().unwrap_or_default();
    let may_be_yaml = kind(&text) == Kind::Unknown;
    let root = may_be_yaml
        .then(|| yaml::read(&text, &file.at).ok())
        .flatten()
        .map(|document| document.root);
    let is_network = root.as_ref().is_some_and(network_config::is_network_config);
    // People often give these two the header of a cloud-config, which is a mere comment there.
    let is_named_exactly = |word: &str| name.split(['.', ' ']).any(|piece| piece == word);
    let is_netplan = root
        .as_ref()
        .and_then(|root| root.get("network"))
        .is_some_and(|network| network.get("version").is_none() && network.get("config").is_none());
    if is_named_exactly("network-config")
        || (may_be_yaml && is_called("network-config"))
        || (is_network && !is_netplan)
    {
        network_config::check(&file, found);
    } else if is_network {
        // netplan, unlike cloud-init, needs no version.
        let mut inner = Diagnostics::default();
        netplan::check_file(&text, &mut inner);
        found.extend_within(&file.at, inner);
    } else if is_named_exactly("meta-data") || root.as_ref().is_some_and(seed::is_meta_data) {
        seed::check_meta_data(&file, found);
    } else if is_called("vendor-data") {
        seed::check_vendor_data(file, checker, found);
    } else if let Some(root) = root.filter(super::autoinstall::stands_alone) {
        super::autoinstall::check(root.get("autoinstall").unwrap_or(&root), checker, found);
    } else {
        user_data::check(file, base, Route::AsItIs, checker, found);
    }
}
