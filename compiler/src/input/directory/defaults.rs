//! The keys that lok8s puts in every node's user-data.

use super::layers;
use crate::input::choices::Choices;
use crate::input::{Context, skip};
use crate::node::Node;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Mapping, Value, Yaml};

pub fn implied(node: &Node, choices: &Choices, context: &mut Context<'_>) -> Mapping {
    let at = Location::new(layers::BUILT_IN);
    let mut defaults = Mapping::default();
    let mut add = |key: &str, value: Value| {
        if !skip::takes(key, &at, context) {
            defaults.set(key, Yaml::new(value, &at));
        }
    };
    add("package_update", true.into());
    add("package_upgrade", true.into());
    add("package_reboot_if_required", true.into());
    add("disable_root", (!choices.owner.value.user.is_root()).into());
    add("ssh_pwauth", false.into());
    if !replaces_shm_mount(node) {
        add(
            "mounts",
            vec![Yaml::list(["tmpfs", "/run/shm", "tmpfs", "ro,noexec,nosuid", "0", "0"], &at)]
                .into(),
        );
    }
    // The built-in module says this itself, but lok8s' own copy, in a --library, goes by its name.
    if layers::module_names(choices).contains("ceph-osd") {
        add("growpart", Yaml::map([("mode", "off".into())], &at).into());
    }
    add("final_message", "The system is finally up, after $UPTIME seconds".into());
    defaults
}

/// Lists add up, so the way to be rid of this mount is an empty list, or one's own entry for it.
fn replaces_shm_mount(node: &Node) -> bool {
    let is_shm = |mount: &Yaml| {
        mount.as_list().and_then(|fields| fields.get(1)?.as_str()) == Some("/run/shm")
    };
    let mounts = node.settings.get("mounts").and_then(Yaml::as_list);
    mounts.is_some_and(|mounts| mounts.is_empty() || mounts.iter().any(is_shm))
}
