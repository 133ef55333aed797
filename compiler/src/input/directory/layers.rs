//! Finds a config's layers, strongest first: each module (the cluster's, then the library's), then
//! the root.

use crate::input::Context;
use crate::input::choices::{self, Choices};
use include_dir::{Dir, DirEntry, include_dir};
use indexmap::IndexSet;
use pilotlight_source::diagnostic::{Code, Diagnostics, nearest, suggest};
use pilotlight_source::files::{self, Listing, SourceFile};
use pilotlight_source::location::Location;
use std::path::Path;
use std::sync::Arc;

pub const BUILT_IN: &str = "built-in";
static BUILT_IN_MODULES: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/library");
/// The root when there is no directory. Its name is one that no cluster's module is likely to have.
const DEFAULT_ROOT: &str = "docker-base";
pub const PARTS: &[&str] = &[
    "packages",
    "nameservers",
    "apt",
    "sources.list.d",
    "write_files",
    "cloud-config.yaml",
    "network-config",
    "cloud.d",
];

#[derive(Default)]
pub struct Layer {
    /// What a file's name within the layer follows in a report, such as `cloud.d/web/`.
    pub label: String,
    pub packages: Option<SourceFile>,
    pub nameservers: Option<SourceFile>,
    pub apt: Option<SourceFile>,
    pub cloud_config: Option<SourceFile>,
    pub network_config: Option<SourceFile>,
    pub sources: Listing,
    pub write_files: Listing,
}

impl Layer {
    /// Each of its files, with its name, unless it is the root.
    pub fn module_files(&self) -> impl Iterator<Item = (Arc<str>, String)> {
        let name = self.label.replace("cloud.d/", "").trim_end_matches('/').to_owned();
        let single = [&self.packages, &self.nameservers, &self.apt, &self.cloud_config]
            .into_iter()
            .flatten();
        let files =
            single.chain(self.sources.iter().chain(&self.write_files).map(|(_, file)| file));
        files
            .filter(|_| !self.label.is_empty())
            .map(move |file| (file.at.file.clone(), name.clone()))
    }

    fn file_part(&mut self, name: &str) -> Option<&mut Option<SourceFile>> {
        match name {
            "packages" => Some(&mut self.packages),
            "nameservers" => Some(&mut self.nameservers),
            "apt" => Some(&mut self.apt),
            "cloud-config.yaml" => Some(&mut self.cloud_config),
            "network-config" => Some(&mut self.network_config),
            _ => None,
        }
    }

    fn tree_part(&mut self, name: &str) -> Option<&mut Listing> {
        match name {
            "sources.list.d" => Some(&mut self.sources),
            "write_files" => Some(&mut self.write_files),
            _ => None,
        }
    }
}

pub fn module_names(choices: &Choices) -> IndexSet<&str> {
    let list = choices.modules.as_ref().map_or("", |modules| &modules.value);
    list.split(':').map(str::trim).filter(|name| !name.is_empty()).collect()
}

pub fn resolve(choices: &Choices, context: &mut Context<'_>) -> Option<Vec<Layer>> {
    let root = context.found.take(choices.path.as_ref().map(choices::directory).transpose());
    let library = context.found.take(choices.library.as_ref().map(choices::directory).transpose());
    let (root, library) = (root?, library?);
    let names = module_names(choices);

    let mut layers = Vec::new();
    for name in &names {
        let module = module(name, root, library, context);
        if let Some(list) = choices.modules.as_ref().filter(|_| module.is_empty()) {
            let known = known_modules([root, library]);
            let fix = suggest(name, &known.iter().map(String::as_str).collect::<Vec<_>>());
            context.found.error(
                Code::UnknownModule,
                &list.at,
                format!("there is no module `{name}`"),
                fix,
            );
        }
        layers.extend(module);
    }
    match root {
        Some(root) => layers.push(read(root, String::new(), context)),
        None if names.contains(DEFAULT_ROOT) => {}
        None => layers.extend(built_in(DEFAULT_ROOT)),
    }
    Some(layers)
}

/// A module of `--library` replaces the built-in one of that name.
fn module(
    name: &str,
    root: Option<&Path>,
    library: Option<&Path>,
    context: &mut Context<'_>,
) -> Vec<Layer> {
    if name.split('/').any(|part| matches!(part, "" | "." | "..")) {
        return Vec::new();
    }
    let locate = |base: Option<&Path>| {
        base.map(|base| base.join("cloud.d").join(name))
            .filter(|path| path.symlink_metadata().is_ok())
    };
    let (own, shared) = (locate(root), locate(library));
    let mut layers =
        Vec::from_iter(own.as_ref().map(|path| read(path, format!("cloud.d/{name}/"), context)));
    match shared {
        Some(path)
            if own.is_some_and(|own| own.canonicalize().ok() == path.canonicalize().ok()) => {}
        Some(path) => layers.push(read(&path, format!("library:cloud.d/{name}/"), context)),
        None => layers.extend(built_in(name)),
    }
    layers
}

fn known_modules(bases: [Option<&Path>; 2]) -> IndexSet<String> {
    let listed =
        bases.into_iter().flatten().filter_map(|base| files::list(&base.join("cloud.d")).ok());
    let on_disk = listed.flatten().filter(|entry| entry.path.is_dir()).map(|entry| entry.name);
    let mut built_in: Vec<String> =
        BUILT_IN_MODULES.dirs().map(|dir| dir.path().display().to_string()).collect();
    built_in.sort();
    on_disk.chain(built_in).collect()
}

fn read(directory: &Path, label: String, context: &mut Context<'_>) -> Layer {
    let is_root = label.is_empty();
    let mut layer = Layer { label, ..Layer::default() };
    let entries = context.found.take(files::list(directory)).unwrap_or_default();
    if is_root && !entries.iter().any(|entry| PARTS.contains(&entry.name.as_str())) {
        let message = format!("this directory has none of: {}", PARTS.join(", "));
        let fix = "check that it is the config directory";
        context.found.warning(Code::UnknownInput, &files::location(directory), message, fix);
    }
    for entry in entries {
        if let Some(part) = layer.file_part(&entry.name) {
            *part = context.found.take(context.disk.read(&entry.path));
        } else if let Some(part) = layer.tree_part(&entry.name) {
            *part = context.disk.read_tree(&entry.path, context.found);
        } else if !(is_root && entry.name == "cloud.d") {
            mention_unread(&entry, context.found);
        }
    }
    layer
}

fn mention_unread(entry: &files::Entry, found: &mut Diagnostics) {
    let at = files::location(&entry.path);
    let name = entry.name.to_ascii_lowercase();
    let stem = name.split('.').next().unwrap_or_default();
    let likely =
        nearest(&name, PARTS.iter().copied()).or(PARTS.iter().copied().find(|part| *part == stem));
    let fix = match (name.as_str(), likely) {
        _ if name.starts_with('.')
            || name.ends_with(".md")
            || matches!(stem, "readme" | "license") =>
        {
            return;
        }
        ("cloud.d", _) => "move these modules to the root's cloud.d".to_owned(),
        ("mounts" | "users" | "runcmd" | "bootcmd", _) => {
            format!("put `{name}` in cloud-config.yaml")
        }
        (_, Some(part)) => format!("did you mean `{part}`?"),
        (_, None) => {
            return found.note(
                Code::Ignored,
                &at,
                "this is no part of a config directory, and is not read",
            );
        }
    };
    found.warning(Code::Ignored, &at, "this is not read", fix);
}

fn built_in(name: &str) -> Option<Layer> {
    let module = BUILT_IN_MODULES.dirs().find(|module| module.path() == Path::new(name))?;
    let mut layer = Layer { label: format!("{BUILT_IN}:cloud.d/{name}/"), ..Layer::default() };
    let mut pending: Vec<&DirEntry<'_>> = module.entries().iter().collect();
    while let Some(entry) = pending.pop() {
        pending.extend(entry.children());
        let Some(file) = entry.as_file() else { continue };
        let path = file.path().strip_prefix(name).ok()?.to_str()?;
        let file = SourceFile {
            at: Location::new(format!("{}{path}", layer.label)),
            bytes: file.contents().to_vec(),
        };
        match path.split_once('/') {
            Some((part, rest)) => layer.tree_part(part)?.push((rest.to_owned(), file)),
            None => *layer.file_part(path)? = Some(file),
        }
    }
    Some(layer)
}
