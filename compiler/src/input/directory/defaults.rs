//! The keys that lok8s puts in every node's user-data.

use super::layers;
use crate::input::choices::Choices;
use crate::input::{Context, skip};
use crate::model::{Document, mounts};
use pilotlight_source::fields::Fields;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Mapping, Value, Yaml};

pub fn implied(document: &Document, choices: &Choices, context: &mut Context<'_>) -> Mapping {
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
    if !mounts::replaces_default(&Fields::new(Some(&document.settings), "", &at), "/run/shm") {
        add(
            "mounts",
            vec![Yaml::list(["tmpfs", "/run/shm", "tmpfs", "ro,noexec,nosuid", "0", "0"], &at)]
                .into(),
        );
    }
    // The built-in module says this itself, but lok8s' own copy, in a --library, goes by its name.
    if choices.modules.iter().any(|name| name.value == "ceph-osd") {
        add("growpart", Yaml::map([("mode", "off".into())], &at).into());
    }
    add("final_message", "The system is finally up, after $UPTIME seconds".into());
    defaults
}
