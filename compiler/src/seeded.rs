//! User-data for a VM whose hypervisor's manifest says who may log in.

use crate::input::{self, Host};
use crate::node::{Node, password, users};
use crate::request::Request;
use crate::{pipeline, target};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Value, Yaml};

pub struct Login<'a> {
    pub user: Option<&'a str>,
    pub has_keys: bool,
    /// Plain, or a hash.
    pub password: Option<&'a str>,
    /// Stays the same for one VM, so that its password's hash does.
    pub salt: String,
    pub at: &'a Location,
}

/// Whoever runs it gets the same text: their own SSH keys and `CLOUD_USER` play no part.
pub fn user_data(
    request: &Request,
    login: &Login<'_>,
    host: &Host,
    found: &mut Diagnostics,
) -> Option<String> {
    let host = host.impersonal();
    let agent = input::load_agent(request, &host, found);
    let (_, mut node) = input::load(request, &host, found).pop()?;
    add_login(&mut node, login, found);
    pipeline::prepare(&mut node, &agent, found);
    let user_data = target::UserData::assemble(&node, &agent, request, found)?;
    if matches!(user_data, target::UserData::Verbatim(..)) {
        let message = "this template needs the node's own data, so nothing can be added to it";
        found.error(Code::Template, &node.at, message, "use a config directory");
    }
    found.take(user_data.text())
}

/// The keys that Proxmox's own drive would carry.
fn add_login(
    node: &mut Node,
    Login { user, has_keys, password, salt, at }: &Login<'_>,
    found: &mut Diagnostics,
) {
    let mut own: Vec<(&str, Value)> = Vec::new();
    node.defaults.set("manage_etc_hosts", Yaml::new(true, at));
    let drops_default =
        node.settings.get("users").filter(|_| !users::keeps_default(&node.settings));
    if let Some(list) =
        drops_default.filter(|_| user.is_none() && (*has_keys || password.is_some()))
    {
        let message =
            format!("this leaves out the default user, whom the keys and password at {at} are for");
        found.error(
            Code::UnknownAccount,
            &list.at,
            message,
            "add `default` here, or `ci-user` there",
        );
    }
    if let Some(user) = *user {
        own.push(("user", Yaml::map([("name", user.into())], at).into()));
        node.defaults.set("disable_root", Yaml::new(user != "root", at));
    }
    if let Some(text) = *password {
        let hash = if password::is_hash(text) {
            Some(text.to_owned())
        } else {
            password::hash(text, salt)
        };
        own.extend(
            found
                .take(hash.ok_or_else(|| password::too_long(at)))
                .map(|hash| ("password", hash.into())),
        );
        node.defaults.set("chpasswd", Yaml::map([("expire", false.into())], at));
    }
    for (key, value) in own {
        match node.settings.get(key) {
            Some(theirs) => found.error(
                Code::MergeConflict,
                &theirs.at,
                format!("`{key}` is also set by the cloud-init data at {at}"),
                "keep one of the two",
            ),
            None => node.settings.set(key, Yaml::new(value, at)),
        }
    }
}
