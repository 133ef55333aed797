//! `spec.config`: a config directory, compiled for this VM's seed.

use super::section::Section;
use crate::desired::{Role, Source, Vm};
use pilotlight_compiler::{Assignment, Input, Login, Request, Target};
use pilotlight_source::fields;
use std::path::Path;

pub fn read(spec: &Section<'_>, vm: &mut Vm, base: &Path) {
    let config = spec.child("config");
    if config.is_empty() {
        return;
    }
    config.require(&["path", "storage"]);
    let path = |name: &'static str| config.text(name).map(|path| base.join(path));
    let texts = |name: &'static str| {
        Vec::from_iter(config.texts(name).into_iter().map(|(text, _)| text.to_owned()))
    };
    let request = Request {
        input: path("path").map(Input::Path).unwrap_or_default(),
        target: Target::Nocloud,
        modules: Some(texts("modules").join(":")).filter(|modules| !modules.is_empty()),
        library: path("library"),
        variables: variables(&config),
        skip: texts("skip"),
        fail_fast: config.flag("fail-fast").unwrap_or(false),
        agent: config.parse("agent", |text| text.parse().ok(), "use none, baked, embed, or a URL"),
        report_url: config.parse(
            "report-url",
            |text| text.parse().ok(),
            "use an http:// or https:// URL",
        ),
        report_ca: path("report-ca"),
        ..Request::default()
    };
    if config.is_blank("report-url")
        || (request.report_ca.is_some() && config.text("report-url").is_none())
    {
        config.refuse(
            "report-url",
            "is empty, so the VM would never report",
            "give the control plane's URL",
        );
    }
    let storage = config.identifier("storage").unwrap_or_default();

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
    if config.get("path").is_some() {
        let user = vm.declared("ciuser");
        let login = Login {
            user: user.as_deref(),
            has_keys: vm.keeps_live_keys || vm.settings.contains_key("sshkeys"),
            password: vm.password.as_ref().map(|password| password.0.as_str()),
            salt: vm.to_string(),
            at: spec.at("cloud-init-data"),
        };
        let user_data = pilotlight_compiler::user_data(
            &request,
            &login,
            &pilotlight_compiler::Host::new(
                std::env::vars_os(),
                std::env::current_exe().unwrap_or_default(),
            ),
            &mut spec.found.borrow_mut(),
        );
        vm.source = Source::Seed { storage, user_data: user_data.unwrap_or_default() };
    }
}

fn variables(config: &Section<'_>) -> Vec<Assignment> {
    let found = &mut config.found.borrow_mut();
    let map = config.get("env").and_then(|env| fields::map(env, "spec.config.env", found));
    let assignment = |(name, value)| {
        let name = fields::scalar(name, "spec.config.env", found)?;
        format!("{name}={}", fields::scalar(value, name, found)?).parse().ok()
    };
    map.iter().flat_map(|map| map.iter()).filter_map(assignment).collect()
}
