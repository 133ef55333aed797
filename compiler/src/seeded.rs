//! User-data for a VM whose hypervisor's manifest says who may log in.

use crate::emit::Artefact;
use crate::input::{self, Host};
use crate::model::template::Template;
use crate::model::users::Users;
use crate::model::{Document, hash};
use crate::pipeline::{self, Compiled};
use crate::request::{Request, Target};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::Yaml;
use std::path::PathBuf;

/// The place that the node's checks name for the login. The manifest's own name and line would
/// change the seed whenever an edit moved them.
pub const LOGIN_PLACE: &str = "cloud-init-data";

pub struct Login<'a> {
    pub user: Option<&'a str>,
    pub has_keys: bool,
    /// Plain, or a hash.
    pub password: Option<&'a str>,
    /// Stays the same for one VM, so that its password's hash does.
    pub salt: String,
    pub at: &'a Location,
}

#[derive(Default)]
pub struct Seeded {
    pub user_data: String,
    pub network_config: Option<String>,
    /// The name that the node reports under, if the config gives it one.
    pub name: Option<String>,
    /// Where it reports, if the config says so.
    pub report_url: Option<String>,
    pub report_ca: Option<PathBuf>,
    pub revision: Option<String>,
    pub is_sealed: bool,
}

/// Whoever runs it gets the same text: their own SSH keys and `CLOUD_USER` play no part.
pub fn user_data(
    request: &Request,
    login: &Login<'_>,
    host: &Host,
    found: &mut Diagnostics,
) -> Option<Seeded> {
    let host = host.impersonal();
    let request = &Request { target: Target::Nocloud, is_target_given: true, ..request.clone() };
    let mut loaded = input::load(request, &host, found).pop()?;
    add_login(&mut loaded.document, login, found);
    if matches!(loaded.document.template, Template::Unresolved { .. }) {
        let message = "this template needs the node's own data, so nothing can be added to it";
        found.error(Code::Template, &loaded.document.at, message, "use a config directory");
    }
    loaded.request.provider = None;
    let Compiled { server, request, node, artefact, .. } = pipeline::compile_loaded(loaded, found)?;
    let Artefact::Directory(files) = artefact else { return None };
    let text = |wanted: &str| {
        let (_, bytes) = files.iter().find(|(name, _)| *name == wanted)?;
        String::from_utf8(bytes.clone()).ok()
    };
    Some(Seeded {
        user_data: text("user-data")?,
        network_config: text("network-config"),
        name: server.or(node.names.host.map(|host| host.name)),
        is_sealed: request.seal,
        report_url: request.report_url.map(|url| url.0),
        report_ca: request.report_ca,
        revision: request.revision.map(|revision| revision.0),
    })
}

/// The keys that Proxmox's own drive would carry.
fn add_login(document: &mut Document, login: &Login<'_>, found: &mut Diagnostics) {
    let Login { user, has_keys, password, salt, at } = login;
    let place = &Location::new(LOGIN_PLACE);
    document.defaults.set("manage_etc_hosts", Yaml::new(true, place));
    if user.is_none()
        && (*has_keys || password.is_some())
        && let Some(list) = Users::in_settings(&document.settings, at).drops_default
    {
        let message =
            format!("this leaves out the default user, whom the keys and password at {at} are for");
        found.error(Code::UnknownAccount, &list, message, "add `default` here, or `ci-user` there");
    }
    if let Some(user) = *user {
        set(document, "user", Yaml::map([("name", user.into())], place), at, found);
        document.defaults.set("disable_root", Yaml::new(user != "root", place));
    }
    if let Some(text) = *password {
        let hash = if hash::is_hash(text) { Some(text.to_owned()) } else { hash::hash(text, salt) };
        if let Some(hash) = found.take(hash.ok_or_else(|| hash::too_long(at))) {
            set(document, "password", Yaml::new(hash, place), at, found);
        }
        document.defaults.set("chpasswd", Yaml::map([("expire", false.into())], place));
    }
}

fn set(document: &mut Document, key: &str, value: Yaml, at: &Location, found: &mut Diagnostics) {
    match document.settings.get(key) {
        Some(theirs) => {
            let message = format!("`{key}` is also set by the cloud-init data at {at}");
            found.error(Code::MergeConflict, &theirs.at, message, "keep one of the two");
        }
        None => document.settings.set(key, value),
    }
}
