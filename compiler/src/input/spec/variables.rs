//! Turns the fields of a provider config and of its servers into `CLOUD_ENV_*`.

use crate::input::variables::Declared;
use crate::model::environment::PREFIX;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::fields::one_or_many;
use pilotlight_source::yaml::{Mapping, Value, Yaml};
use pilotlight_system::redact::names_a_credential;
use std::collections::HashMap;

type Variables = Vec<Declared>;

/// A provider's API token belongs on the build machine, and not in every node's user-data.
pub fn of_config(config: &Mapping, found: &mut Diagnostics) -> Variables {
    let scalars =
        config.iter().filter_map(|(key, value)| Some((key, value.spelling()?.to_owned())));
    let mut variables = named(scalars.collect(), found);
    for Declared { name, at, .. } in
        variables.extract_if(.., |variable| is_credential(&variable.name))
    {
        let message = format!("this looks like a credential, so it does not become {PREFIX}{name}");
        found.warning(
            Code::VariableNotExported,
            &at,
            message,
            "if the node needs it, set that variable in the environment",
        );
    }
    variables
}

/// `ssh_key` and its like name public things.
fn is_credential(name: &str) -> bool {
    names_a_credential(name) && !name.contains("SSH") && !name.contains("PUB")
}

pub fn of_server(server: &Mapping, config: &Mapping, found: &mut Diagnostics) -> Variables {
    let mut fields = Vec::new();
    for (key, value) in server.iter().filter(|(_, value)| !value.is_null()) {
        let name = key.spelling().unwrap_or_default();
        let items = one_or_many(value);
        let resources = config.get(name).and_then(Yaml::as_list);
        match items.iter().map(|item| word(item, resources)).collect::<Result<Vec<_>, _>>() {
            Ok(words) => fields.push((key, words.join(","))),
            Err(reason) => {
                found.note(Code::VariableNotExported, &key.at, format!("`{name}` {reason}"))
            }
        }
    }
    named(fields, found)
}

/// A number picks an entry of the config's list of the same name, and stands for that entry's id.
fn word<'a>(item: &'a Yaml, resources: Option<&'a [Yaml]>) -> Result<&'a str, &'static str> {
    match (&item.value, resources) {
        (Value::Int(index), Some(resources)) => {
            let resource = usize::try_from(*index).ok().and_then(|index| resources.get(index));
            let id = resource.and_then(|resource| resource.get("id")?.spelling());
            id.ok_or(
                "becomes no variable: it stands for a resource whose `id` is not in the config",
            )
        }
        _ => item.spelling().ok_or("becomes no variable: it is not a scalar or a list of scalars"),
    }
}

/// `#external-ip` gives `_EXTERNAL_IP`. lok8s turns digits into `_` as well, so a name with digits
/// is set under that spelling too.
fn named(fields: Vec<(&Yaml, String)>, found: &mut Diagnostics) -> Variables {
    let (mut digitless, mut variables) = (Vec::new(), Vec::new());
    let mut seen: HashMap<String, &Yaml> = HashMap::new();
    for (key, value) in fields {
        let upper = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' };
        let name: String = key.spelling().unwrap_or_default().chars().map(upper).collect();
        if let Some(other) = seen.insert(name.clone(), key) {
            let message =
                format!("this field and the one at {} both become {PREFIX}{name}", other.at);
            found.error(Code::BadVariable, &key.at, message, "rename one");
        }
        if name.contains(|c: char| c.is_ascii_digit()) {
            digitless.push(Declared::unlisted(
                &name.replace(|c: char| c.is_ascii_digit(), "_"),
                &value,
                &key.at,
            ));
        }
        variables.push(Declared::unlisted(&name, &value, &key.at));
    }
    digitless.into_iter().chain(variables).collect()
}
