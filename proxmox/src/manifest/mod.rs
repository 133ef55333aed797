//! Loads ProxOps manifests. Every mistake in them, or in a secret's ref, shows before any request.

mod config;
mod data;
mod devices;
mod documents;
mod section;
mod spec;

pub use data::is_public_key;

use crate::compiler::Host;
use crate::console;
use crate::desired::{Role, Vm};
use crate::secrets::Secrets;
use documents::Document;
use pilotlight_source::diagnostic::{Code, Diagnostics, Severity};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::Yaml;
use section::{Findings, Section};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub const API_VERSION: &str = "proxops/v1alpha1";

/// What a VM's fields can refer to.
struct References<'a> {
    secrets: Option<&'a Secrets>,
    /// The variables and files that a `spec.config` is compiled with.
    host: &'a Host,
    /// The volume of each ISO and DiskImage, by kind and name.
    volumes: HashMap<(&'a str, &'a str), String>,
}

/// Prints what it finds. `None` if that includes an error.
pub fn load(
    paths: &[PathBuf],
    secrets: Option<&Secrets>,
    host: &Host,
    strict: bool,
) -> Option<Vec<Vm>> {
    let mut found = Diagnostics::default();
    let documents = documents::read(paths, &mut found);
    let (vms, mut found) = interpret(&documents, secrets, host, found);
    if vms.is_empty() && !found.has_errors() {
        let at = Location::new(paths.first()?.to_string_lossy());
        found.error(Code::UnknownInput, &at, "there is no VM or TemplateVM here", "check the path");
    }
    if strict {
        found.promote_warnings();
    }
    let vms = (!found.has_errors()).then_some(vms);
    found.into_vec().iter().for_each(console::remark);
    vms
}

/// One manifest that we wrote ourselves, or its first error.
pub fn reread(root: Yaml, secrets: Option<&Secrets>, host: &Host) -> Result<Vm, String> {
    let documents = [Document { root, base: Path::new("").into() }];
    let (mut vms, found) = interpret(&documents, secrets, host, Diagnostics::default());
    match found.into_vec().iter().find(|finding| finding.severity == Severity::Error) {
        Some(error) => Err(error.message.clone()),
        None => vms.pop().ok_or_else(|| "it is no VM".to_owned()),
    }
}

fn interpret(
    documents: &[Document],
    secrets: Option<&Secrets>,
    host: &Host,
    found: Diagnostics,
) -> (Vec<Vm>, Diagnostics) {
    let found = Findings::new(found);
    let volumes = documents.iter().filter_map(volume).collect();
    let references = References { secrets, host, volumes };
    let vms: Vec<(Vm, &Yaml)> = documents
        .iter()
        .filter_map(|document| Some((read(document, &references, &found)?, &document.root)))
        .collect();
    let mut found = found.into_inner();
    check_together(&vms, &mut found);
    (vms.into_iter().map(|(vm, _)| vm).collect(), found)
}

fn volume(Document { root, .. }: &Document) -> Option<((&str, &str), String)> {
    let kind = root.get("kind")?.as_str()?;
    let (_, content) =
        [("ISO", "iso"), ("DiskImage", "import")].into_iter().find(|(own, _)| *own == kind)?;
    let field = |name: &str| root.get("spec")?.get(name)?.spelling();
    let name = root.get("metadata")?.get("name")?.spelling()?;
    Some(((kind, name), format!("{}:{content}/{}", field("storage")?, field("filename")?)))
}

fn read(document: &Document, references: &References<'_>, found: &Findings) -> Option<Vm> {
    let Document { root, base } = document;
    let kind = root.get("kind").and_then(Yaml::spelling);
    let is_template = match kind {
        Some("VM") => false,
        Some("TemplateVM") => true,
        Some(kind @ ("ISO" | "DiskImage" | "LXC" | "TemplateCT" | "CTTemplate")) => {
            let message = format!("this {kind} is not managed: only VM and TemplateVM are");
            found.borrow_mut().warning(
                Code::Unmanaged,
                &root.at,
                message,
                "make sure that it exists by other means",
            );
            return None;
        }
        _ => {
            let fix = "give it `kind: VM` or `kind: TemplateVM`, or leave it out";
            found.borrow_mut().error(
                Code::UnknownInput,
                &root.at,
                "this is no ProxOps manifest",
                fix,
            );
            return None;
        }
    };
    let top = Section::root(root, found);
    top.text("kind");
    top.require(&["apiVersion"]);
    top.choice("apiVersion", &[API_VERSION]);
    let metadata = top.child("metadata");
    metadata.require(&["name"]);
    let name = metadata.text("name").unwrap_or_default();
    Some(spec::read(&top.child("spec"), name, is_template, base, references))
}

fn check_together(vms: &[(Vm, &Yaml)], found: &mut Diagnostics) {
    let mut by_name: HashMap<(&str, &str), (&Vm, &Location)> = HashMap::new();
    let mut by_vmid: HashMap<u32, &Location> = HashMap::new();
    for (vm, Yaml { at, .. }) in vms {
        if let Some((_, earlier)) = by_name.insert((vm.role.kind(), &vm.name), (vm, at)) {
            found.error(
                Code::BadName,
                at,
                format!("`{}` is also the name at {earlier}", vm.name),
                "rename one of the two",
            );
        }
        if let Some(earlier) = by_vmid.insert(vm.vmid, at).filter(|_| vm.vmid != 0) {
            found.error(
                Code::BadValue,
                at,
                format!("vmid {} is also claimed at {earlier}", vm.vmid),
                "give each its own vmid",
            );
        }
    }
    for (vm, root) in vms {
        let Some(name) = &vm.template else { continue };
        let at = &root.get("spec").and_then(|spec| spec.get("clone")).unwrap_or(root).at;
        match by_name.get(&(Role::Template.kind(), name)) {
            None => found.error(
                Code::BadRef,
                at,
                format!("no TemplateVM is named `{name}`"),
                "pass its manifest too",
            ),
            Some((template, _)) if template.node != vm.node => found.error(
                Code::BadRef,
                at,
                format!("the template `{name}` is on {}, not {}", template.node, vm.node),
                "clone a template on the same node",
            ),
            Some(_) => {}
        }
    }
}
