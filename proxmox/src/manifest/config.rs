//! `spec.config`: a config directory or an inventory's machine, compiled for this VM's seed.

use super::devices;
use super::section::Section;
use crate::compiler::{self, Assignment, Config, Host, Places};
use crate::desired::{Role, Source, Vm};
use pilotlight_source::fields;
use std::path::Path;

pub fn read(spec: &Section<'_>, vm: &mut Vm, base: &Path, host: &Host) {
    let section = spec.child("config");
    if section.is_empty() {
        return;
    }
    section.require(&["path", "storage"]);
    let config = config(&section, base);
    if section.is_blank("report-url")
        || (config.report_ca.is_some() && section.text("report-url").is_none())
    {
        section.refuse(
            "report-url",
            "is empty, so the VM would never report",
            "give the control plane's URL",
        );
    }
    let storage = section.identifier("storage").unwrap_or_default();
    devices::cloud_init_slot(&section, vm);

    if vm.role == Role::Template {
        return spec.refuse(
            "config",
            "would give every clone this template's seed",
            "move it to the VMs",
        );
    }
    if matches!(vm.source, Source::Drive { .. }) {
        let problem =
            "cannot stand beside Proxmox's own drive, since cloud-init reads only one seed";
        return spec.refuse(
            "config",
            problem,
            "remove `hardware.cloud-init`; the seed carries `cloud-init-data`",
        );
    }
    if section.get("path").is_some() {
        let places = Places { config: spec.at("config"), login: spec.at("cloud-init-data") };
        let built = compiler::user_data(config, vm, &places, host, &mut spec.found.borrow_mut());
        let built = Box::new(built.unwrap_or_default());
        let is_network = |key: &String| {
            key.starts_with("ipconfig") || matches!(key.as_str(), "nameserver" | "searchdomain")
        };
        if built.network_config.is_some() && vm.settings.keys().any(is_network) {
            let problem = "sets the network, and so does the config's `network-config`";
            spec.refuse("cloud-init-data", problem, "keep one of the two");
        }
        vm.source = Source::Seed { storage, built };
    }
}

/// Relative paths start from `base`.
fn config(section: &Section<'_>, base: &Path) -> Config {
    let path = |name: &'static str| section.text(name).map(|path| base.join(path));
    Config {
        path: path("path"),
        machine: section.text("machine").map(str::to_owned),
        secrets: path("secrets"),
        seal: section.flag("seal").unwrap_or(false),
        modules: strings(section, "modules"),
        library: path("library"),
        variables: variables(section),
        skip: strings(section, "skip"),
        fail_fast: section.flag("fail-fast").unwrap_or(false),
        agent: section.parse("agent", |text| text.parse().ok(), "use none, baked, embed, or a URL"),
        report_url: section.parse(
            "report-url",
            |text| text.parse().ok(),
            "use an http:// or https:// URL",
        ),
        report_ca: path("report-ca"),
    }
}

fn strings(section: &Section<'_>, name: &'static str) -> Vec<String> {
    section.texts(name).into_iter().map(|(text, _)| text.to_owned()).collect()
}

fn variables(section: &Section<'_>) -> Vec<Assignment> {
    let mut assignments = Vec::new();
    let found = &mut section.found.borrow_mut();
    let Some(env) = section.get("env") else { return assignments };
    let Some(map) = fields::map(env, "spec.config.env", found) else { return assignments };
    for (key, value) in map.iter() {
        if let Some(name) = fields::scalar(key, "spec.config.env", found)
            && let Some(value) = fields::scalar(value, name, found)
            && let Ok(assignment) = format!("{name}={value}").parse()
        {
            assignments.push(assignment);
        }
    }
    assignments
}
