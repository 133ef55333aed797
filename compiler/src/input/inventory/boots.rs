//! An inventory's `boots`: the kernel, initrd and arguments with which a machine boots from the network.

use indexmap::IndexMap;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::fields::{self, Fields};
use pilotlight_source::yaml::Yaml;

/// Each by its name, in one line that changes when it does.
pub type Boots<'a> = IndexMap<&'a str, String>;

pub fn parse<'a>(top: &Fields<'a>, found: &mut Diagnostics) -> Boots<'a> {
    let mut boots = Boots::new();
    let map = top.get("boots").and_then(|value| fields::map(value, "boots", found));
    for (key, value) in map.into_iter().flat_map(|map| map.iter()) {
        let name = key.spelling().unwrap_or_default();
        boots.insert(name, describe(name, value, found).unwrap_or_default());
    }
    boots
}

fn describe(name: &str, value: &Yaml, found: &mut Diagnostics) -> Option<String> {
    let map = Fields::of(value, name, found)?;
    let mut words = Vec::new();
    for field in ["kernel", "initrd", "args"] {
        for item in map.get(field).map(fields::one_or_many).unwrap_or_default() {
            words.extend(fields::line(item, field, found).map(|word| format!("{field}={word}")));
        }
    }
    if map.get("once").and_then(|value| fields::boolean(value, "once", found)) == Some(true) {
        words.push("once".to_owned());
    }
    map.refuse_unasked(found);
    if map.get("kernel").is_none_or(|kernel| kernel.spelling().is_none()) {
        found.error(
            Code::MissingKey,
            &value.at,
            format!("the boot `{name}` needs one `kernel`"),
            "give its path or URL",
        );
    }
    Some(words.join(" "))
}
