//! Finds a config's layers, strongest first: each module (the config's own, then the library's), with
//! those that it requires after it, and then the root.

use super::layers::{self, Layer, PARTS};
use crate::input::Context;
use crate::input::cache::LayerKey;
use crate::input::choices::{self, Choices};
use crate::limits;
use crate::model::own::Edition;
use indexmap::{IndexMap, IndexSet};
use pilotlight_source::diagnostic::{Code, Diagnostics, suggest};
use pilotlight_source::files;
use pilotlight_source::location::{Located, Location};
use pilotlight_source::yaml::{Value, Yaml};
use std::path::Path;
use std::sync::Arc;

/// The root when there is no directory. Its name is one that no cluster's module is likely to have.
const DEFAULT_ROOT: &str = "docker-base";

struct Walk<'a, 'c> {
    root: Option<&'a Path>,
    library: Option<&'a Path>,
    context: &'a mut Context<'c>,
    /// The modules that wait for what they require.
    open: IndexSet<String>,
    /// Weakest first.
    done: IndexMap<String, Vec<Layer>>,
}

/// Also notes the edition.
pub fn resolve(choices: &Choices, context: &mut Context<'_>) -> Option<Vec<Layer>> {
    let root = context.found.take(choices.path.as_ref().map(choices::directory).transpose());
    let library = context.found.take(choices.library.as_ref().map(choices::directory).transpose());
    let mut walk = Walk {
        root: root?,
        library: library?,
        context,
        open: IndexSet::new(),
        done: IndexMap::new(),
    };

    let has_default_root = choices.modules.iter().any(|name| name.value == DEFAULT_ROOT);
    let base = if walk.root.is_none() && has_default_root { None } else { walk.read(None).pop() };
    if let Some(base) = &base {
        walk.check_root(base, choices.modules.is_empty());
        walk.context.history.edition = base.directives.edition();
        walk.add_all(&base.directives.requires);
    }
    walk.add_all(&choices.modules);

    let layers: Vec<Layer> = walk.done.into_values().rev().flatten().chain(base).collect();
    if context.history.edition == Edition::First {
        for (_, value) in layers.iter().flat_map(|layer| layer.settings.iter()) {
            refuse_replace(value, context.found);
        }
    }
    Some(layers)
}

impl Walk<'_, '_> {
    fn read(&mut self, module: Option<&str>) -> Vec<Layer> {
        let Context { request, host, cache, ref mut disk, ref mut found, .. } = *self.context;
        let (root, library) = (self.root, self.library);
        let key = LayerKey {
            root: root.map(Path::to_owned),
            library: library.map(Path::to_owned),
            module: module.map(str::to_owned),
            instance_data: request.instance_data.clone(),
        };
        let mut is_counted = false;
        let layers = cache.layers.get(key, found, |found| {
            let context = &mut Context {
                disk: std::mem::take(disk),
                ..Context::new(request, host, cache, found)
            };
            let layers = match (module, root) {
                (Some(name), _) => layers::module(name, root, library, context),
                (None, Some(root)) => vec![layers::read(root, String::new(), context)],
                (None, None) => Vec::from_iter(layers::built_in(DEFAULT_ROOT, context)),
            };
            (*disk, is_counted) = (std::mem::take(&mut context.disk), true);
            layers
        });
        // The limits are for each node, whichever of them read the files.
        if !is_counted {
            let mut files = layers.iter().flat_map(Layer::tree_files);
            found.take(files.try_for_each(|file| disk.charge(file.bytes.len(), &file.at)));
        }
        Arc::unwrap_or_clone(layers)
    }

    /// With modules from a library, a directory needs nothing of its own.
    fn check_root(&mut self, base: &Layer, has_no_modules: bool) {
        if let Some(root) = self.root.filter(|_| base.is_empty) {
            let message = format!("this directory has none of: {}", PARTS.join(", "));
            let fix = "check that it is the config directory";
            self.context.found.finding(
                has_no_modules,
                Code::UnknownInput,
                &files::location(root),
                message,
                fix,
            );
        }
        if let Some(platforms) = &base.directives.platforms {
            let fix = "move what is for one target into a module, or set `target` in the inventory";
            self.context.found.error(
                Code::Ignored,
                &platforms.at,
                "only a module can be limited to a target",
                fix,
            );
        }
    }

    /// `names` are strongest first, and of two mentions the stronger counts.
    fn add_all(&mut self, names: &[Located<String>]) {
        let mut unique = IndexMap::new();
        for name in names {
            unique.entry(&name.value).or_insert(&name.at);
        }
        for (name, at) in unique.into_iter().rev() {
            self.add(name, at);
        }
    }

    fn add(&mut self, name: &str, at: &Location) {
        if self.done.contains_key(name) || !self.open_module(name, at) {
            return;
        }
        let mut layers = self.read(Some(name));
        if layers.is_empty() {
            let known = layers::known_modules([self.root, self.library]);
            let fix = suggest(name, &known.iter().map(String::as_str).collect::<Vec<_>>());
            self.context.found.error(
                Code::UnknownModule,
                at,
                format!("there is no module `{name}`"),
                fix,
            );
        }
        for edition in layers.iter().filter_map(|layer| layer.directives.edition.as_ref()) {
            let fix = "move it to the root's cloud-config.yaml";
            self.context.found.error(
                Code::MisplacedKey,
                &edition.at,
                "only the root chooses the edition",
                fix,
            );
        }
        if self.is_for_another_target(&layers, name, at) {
            layers.clear();
        } else {
            self.context.history.chosen_modules.insert(0, Located::new(name, at));
        }
        let required: Vec<Located<String>> =
            layers.iter().flat_map(|layer| layer.directives.requires.clone()).collect();
        self.add_all(&required);
        self.open.pop();
        self.done.insert(name.to_owned(), layers);
    }

    fn open_module(&mut self, name: &str, at: &Location) -> bool {
        if let Some(start) = self.open.get_index_of(name) {
            let circle: Vec<&str> =
                self.open.iter().skip(start).map(String::as_str).chain([name]).collect();
            let message =
                format!("these modules require each other in a circle: {}", circle.join(" -> "));
            self.context.found.error(
                Code::ModuleCycle,
                at,
                message,
                "move what they share into a module that each requires",
            );
            return false;
        }
        if self.open.len() == limits::REQUIRES_DEPTH {
            let message =
                format!("modules require each other over {} deep", limits::REQUIRES_DEPTH);
            self.context.found.error(Code::Limit, at, message, "join some of them");
            return false;
        }
        self.open.insert(name.to_owned())
    }

    /// A role requires one module for each target, so only one that a flag asks for gets a note.
    fn is_for_another_target(&mut self, layers: &[Layer], name: &str, at: &Location) -> bool {
        let target = self.context.request.target;
        let limit = layers.iter().find_map(|layer| layer.directives.platforms.as_ref());
        let is_left_out = limit.is_some_and(|limit| !limit.value.contains(&target.platform()));
        if is_left_out && at.position.is_none() {
            let message = format!(
                "the module `{name}` is not for the target {}, and is left out",
                target.name()
            );
            self.context.found.note(Code::Skipped, at, message);
        }
        is_left_out
    }
}

fn refuse_replace(value: &Yaml, found: &mut Diagnostics) {
    if value.replaces {
        let fix = "write `pilotlight: {edition: 2}` in the root's cloud-config.yaml";
        found.error(Code::YamlSyntax, &value.at, "`!replace` needs edition 2", fix);
    }
    let inner: Vec<&Yaml> = match &value.value {
        Value::List(items) => items.iter().collect(),
        Value::Map(map) => map.iter().map(|(_, value)| value).collect(),
        _ => Vec::new(),
    };
    for value in inner {
        refuse_replace(value, found);
    }
}
