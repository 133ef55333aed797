//! Loads ProxOps manifests. Every mistake in them, or in a secret's ref, shows before any request.

mod config;
mod data;
mod devices;
mod documents;
mod files;
mod order;
mod section;
mod spec;

pub use data::is_public_key;

use crate::compiler::Host;
use crate::console;
use crate::desired::{Desired, Kind, Reference, Vm};
use crate::secrets::Secrets;
use documents::Document;
use pilotlight_source::diagnostic::{Code, Diagnostics, Severity};
use pilotlight_source::fields;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::Yaml;
use section::{Findings, Section};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

pub const API_VERSION: &str = "proxops/v1alpha1";

/// What a VM's fields can refer to.
struct References<'a> {
    secrets: Option<&'a Secrets>,
    /// The variables and files that a `spec.config` is compiled with.
    host: &'a Host,
    /// The volume of each ISO and DiskImage.
    volumes: HashMap<Reference, String>,
}

/// Prints what it finds. `None` if that includes an error. If `nodes` has any, no other may be named.
pub fn load(
    paths: &[PathBuf],
    nodes: &[String],
    secrets: Option<&Secrets>,
    host: &Host,
    strict: bool,
) -> Option<Desired> {
    let mut found = Diagnostics::default();
    let documents = documents::read(paths, &mut found);
    check_nodes(&documents, nodes, &mut found);
    let (desired, mut found) = interpret(&documents, secrets, host, found);
    if desired.vms.is_empty() && desired.files.is_empty() && !found.has_errors() {
        let at = Location::new(paths.first()?.to_string_lossy());
        found.error(Code::UnknownInput, &at, "there is no VM or TemplateVM here", "check the path");
    }
    if strict {
        found.promote_warnings();
    }
    let desired = (!found.has_errors()).then_some(desired);
    for finding in found.into_vec() {
        console::remark(finding);
    }
    desired
}

/// One manifest that we wrote ourselves, or its first error.
pub fn reread(root: Yaml, secrets: Option<&Secrets>, host: &Host) -> Result<Vm, String> {
    let documents = [Document { root, base: Path::new("").into() }];
    let (mut desired, found) = interpret(&documents, secrets, host, Diagnostics::default());
    match found.into_vec().iter().find(|finding| finding.severity == Severity::Error) {
        Some(error) => Err(error.message.clone()),
        None => desired.vms.pop().ok_or_else(|| "it is no VM".to_owned()),
    }
}

fn check_nodes(documents: &[Document], allowed: &[String], found: &mut Diagnostics) {
    let specs = documents.iter().filter_map(|document| document.root.get("spec"));
    let named = specs.flat_map(|spec| [spec.get("node"), spec.get("nodes")]).flatten();
    for node in named.flat_map(fields::one_or_many).filter(|_| !allowed.is_empty()) {
        let name = node.spelling().unwrap_or_default().trim();
        if !name.is_empty() && allowed.iter().all(|own| own != name) {
            let message =
                format!("`{name}` is not among the cluster's nodes: {}", allowed.join(", "));
            found.error(
                Code::BadValue,
                &node.at,
                message,
                "correct it, or add it to `nodes` in config.yaml",
            );
        }
    }
}

fn interpret(
    documents: &[Document],
    secrets: Option<&Secrets>,
    host: &Host,
    found: Diagnostics,
) -> (Desired, Diagnostics) {
    let found = Findings::new(found);
    let named: Vec<(Reference, &Document)> = documents
        .iter()
        .filter_map(|document| {
            Some((reference(&document.root, &mut found.borrow_mut())?, document))
        })
        .collect();
    let known: HashSet<Reference> = named.iter().map(|(reference, _)| reference.clone()).collect();
    let mut references = References { secrets, host, volumes: HashMap::new() };
    let (mut files, mut vms, mut origins) = (Vec::new(), Vec::new(), HashMap::new());
    let of_kinds =
        |kinds: [Kind; 2]| named.iter().filter(move |(name, _)| kinds.contains(&name.kind));
    for (reference, Document { root, .. }) in of_kinds([Kind::Iso, Kind::DiskImage]) {
        let top = Section::root(root, &found);
        // Files come before all VMs, in any order.
        read_header(&top, &known);
        let file = files::read(&top.child("spec"), reference.clone());
        let earlier = references.volumes.insert(reference.clone(), file.volume());
        if earlier.is_some_and(|earlier| earlier != file.volume()) {
            let message = format!("another file is also called {reference}");
            found.borrow_mut().error(Code::BadName, &root.at, message, "rename one of the two");
        }
        let origin = (file.url.clone(), file.checksum.clone());
        if origins.insert(file.volume(), origin.clone()).is_some_and(|other| other != origin) {
            let message =
                format!("another manifest gives {} another `url` or `checksum`", file.volume());
            found.borrow_mut().error(
                Code::BadValue,
                &root.at,
                message,
                "give each file its own `filename`",
            );
        }
        files.push((file, root));
    }
    for (Reference { kind, name }, Document { root, base }) in
        of_kinds([Kind::Vm, Kind::TemplateVm])
    {
        let top = Section::root(root, &found);
        top.require(&["apiVersion"]);
        let depends_on = read_header(&top, &known);
        let vm = spec::read(&top.child("spec"), name, *kind == Kind::TemplateVm, base, &references);
        vms.push((Vm { depends_on, ..vm }, root));
    }
    let mut found = found.into_inner();
    check_together(&vms, &mut found);
    order::settle(&mut vms, &mut found);
    let vms: Vec<Vm> = vms.into_iter().map(|(vm, _)| vm).collect();
    files::warn_of_unused(&files, &vms, &mut found);
    (Desired { vms, files: files.into_iter().map(|(file, _)| file).collect() }, found)
}

fn reference(root: &Yaml, found: &mut Diagnostics) -> Option<Reference> {
    let Some(kind) = root.get("kind").and_then(Yaml::spelling).and_then(Kind::parse) else {
        let fix = "give it `kind: VM`, TemplateVM, ISO or DiskImage, or leave it out";
        found.error(Code::UnknownInput, &root.at, "this is no ProxOps manifest", fix);
        return None;
    };
    if matches!(kind, Kind::Container | Kind::ContainerTemplate | Kind::TemplateContainer) {
        let message = format!("this {} is not managed, as no container is", kind.name());
        found.warning(
            Code::Unmanaged,
            &root.at,
            message,
            "make sure that it exists by other means",
        );
    }
    let name = root.get("metadata").and_then(|metadata| metadata.get("name")?.spelling());
    Some(Reference { kind, name: name.unwrap_or_default().trim().to_owned() })
}

/// Returns what the manifest depends on.
fn read_header(top: &Section<'_>, known: &HashSet<Reference>) -> Vec<Reference> {
    top.text("kind");
    top.choice("apiVersion", &[API_VERSION]);
    let metadata = top.child("metadata");
    metadata.require(&["name"]);
    metadata.text("name");
    // These are for the reader, in ProxOps too.
    metadata.get("labels");
    metadata.get("namespace");
    order::read(&metadata, known)
}

fn check_together(vms: &[(Vm, &Yaml)], found: &mut Diagnostics) {
    let mut by_name: HashMap<(Kind, &str), (&Vm, &Location)> = HashMap::new();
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
        match by_name.get(&(Kind::TemplateVm, name)) {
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
