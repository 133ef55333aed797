//! Reads one layer of a config: its root, or a module from the disk or from the built-in library.

use crate::input::directives::Directives;
use crate::input::{Context, cloud_config, inventory, jinja};
use include_dir::{Dir, DirEntry, include_dir};
use indexmap::IndexSet;
use pilotlight_source::diagnostic::{Code, Diagnostics, nearest};
use pilotlight_source::files::{self, Listing, SourceFile, identity};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Mapping};
use std::path::Path;
use std::sync::Arc;

pub const BUILT_IN: &str = "built-in";
static BUILT_IN_MODULES: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/library");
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

#[derive(Clone, Default)]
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
    /// What its `cloud-config.yaml` holds.
    pub settings: Mapping,
    pub directives: Directives,
    /// None of its entries is a part.
    pub is_empty: bool,
}

impl Layer {
    /// Each of its files, with its name, unless it is the root.
    pub fn module_files(&self) -> impl Iterator<Item = (Arc<str>, String)> {
        let name = self.label.replace("cloud.d/", "").trim_end_matches('/').to_owned();
        let single = [&self.packages, &self.nameservers, &self.apt, &self.cloud_config]
            .into_iter()
            .flatten();
        single
            .chain(self.tree_files())
            .filter(|_| !self.label.is_empty())
            .map(move |file| (file.at.file.clone(), name.clone()))
    }

    pub fn tree_files(&self) -> impl Iterator<Item = &SourceFile> {
        self.sources.iter().chain(&self.write_files).map(|(_, file)| file)
    }

    fn with_settings(mut self, context: &mut Context<'_>) -> Self {
        if let Some(mut settings) =
            self.cloud_config.as_ref().and_then(|file| parse_settings(file, context))
        {
            self.directives = Directives::take(&mut settings, context.found);
            self.settings = settings;
        }
        self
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

fn parse_settings(file: &SourceFile, context: &mut Context<'_>) -> Option<Mapping> {
    let mut text = context.found.take(file.text())?;
    if jinja::has_header(&text) {
        text = jinja::render_with_instance_data(&text, &file.at, context)?;
    }
    let document = context.found.take(yaml::read_layer(&text, &file.at))?;
    let root = cloud_config::root_of(document, context.found);
    Some(cloud_config::into_map(root, "the cloud-config", context))
}

/// A module of `--library` replaces the built-in one of that name.
pub fn module(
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
        Some(path) if own.is_some_and(|own| identity(&own) == identity(&path)) => {}
        Some(path) => layers.push(read(&path, format!("library:cloud.d/{name}/"), context)),
        None => layers.extend(built_in(name, context)),
    }
    layers
}

pub fn known_modules(bases: [Option<&Path>; 2]) -> IndexSet<String> {
    let listed =
        bases.into_iter().flatten().filter_map(|base| files::list(&base.join("cloud.d")).ok());
    let on_disk = listed.flatten().filter(|entry| entry.path.is_dir()).map(|entry| entry.name);
    let mut built_in: Vec<String> =
        BUILT_IN_MODULES.dirs().map(|dir| dir.path().display().to_string()).collect();
    built_in.sort();
    on_disk.chain(built_in).collect()
}

pub fn read(directory: &Path, label: String, context: &mut Context<'_>) -> Layer {
    let is_root = label.is_empty();
    let mut layer = Layer { label, ..Layer::default() };
    let entries = context.found.take(files::list(directory)).unwrap_or_default();
    layer.is_empty = !entries.iter().any(|entry| PARTS.contains(&entry.name.as_str()));
    for entry in entries {
        if let Some(part) = layer.file_part(&entry.name) {
            *part = context.found.take(context.disk.read(&entry.path));
        } else if let Some(part) = layer.tree_part(&entry.name) {
            *part = context.disk.read_tree(&entry.path, context.found);
        } else if !(is_root && entry.name == "cloud.d") {
            mention_unread(&entry, context.found);
        }
    }
    layer.with_settings(context)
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
            || name == inventory::USUAL_NAME
            || name.contains(".sops.")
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

pub fn built_in(name: &str, context: &mut Context<'_>) -> Option<Layer> {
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
    Some(layer.with_settings(context))
}
