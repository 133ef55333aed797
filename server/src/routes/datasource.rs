//! The NoCloud datasource.

use super::caller::Caller;
use super::{Refusal, Shared};
use crate::app::App;
use crate::store::Sighting;
use crate::{log, snippets};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use pilotlight_protocol::snippet;
use pilotlight_source::inventory::Machine;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Charset, Yaml};
use std::io::ErrorKind;

const NO_OP: &str = "#cloud-config\n{}\n";
const FALLBACK_ID: &str = "nico-discovery";

pub async fn user_data(
    State(app): Shared,
    Path(profile): Path<String>,
    caller: Caller,
) -> Result<String, Refusal> {
    let directory = directory(&profile, &app)?;
    // A fetch of user-data alone says nothing new the second time.
    if app.store.is_some() && app.sightings.add(&caller.address.to_string(), 1) == 1 {
        note_sighting(&caller, app.inventory.current().at(caller.address), false, &app);
    }
    // One small directory, read in microseconds: a thread of its own would cost more.
    let scan = directory.as_deref().map_or(Err(ErrorKind::NotFound.into()), snippets::scan);
    let (has_directory, reason) = match &scan {
        Ok(names) => (true, if names.is_empty() { "instructions_empty" } else { "ok" }),
        Err(error) if error.kind() == ErrorKind::NotFound => (false, "instructions_empty"),
        Err(error) => {
            log::event(
                "pxe_snippet_directory_unreadable",
                format_args!("{}: {error}", directory.clone().unwrap_or_default().display()),
            );
            (true, "snippet_directory_unreadable")
        }
    };
    let counted_as = app.metrics.count_boot(&profile, has_directory, reason);
    // A site with no profiles at all is as it should be. Beside others, this may be a typo.
    let profiles = directory.as_deref().and_then(|directory| directory.parent());
    if !has_directory && profiles.is_some_and(|profiles| profiles.is_dir()) {
        log::event("unknown_profile", format_args!("{counted_as}: its nodes get no snippets"));
    }
    let Some(names) = scan.ok().filter(|names| !names.is_empty()) else {
        return Ok(NO_OP.to_owned());
    };
    let start = format!("{}/public/{}/{profile}/", base_url(&caller, &app)?, snippet::DIRECTORY);
    Ok(names.iter().fold("#include\n".to_owned(), |list, name| list + &start + name + "\n"))
}

pub async fn meta_data(
    State(app): Shared,
    Path(profile): Path<String>,
    caller: Caller,
) -> Result<String, Refusal> {
    let has_directory = directory(&profile, &app)?.is_some_and(|directory| directory.is_dir());
    let machines = app.inventory.current();
    let machine = machines.at(caller.address);
    if machine.is_none() && app.options.refuse_unknown {
        log::event("unknown_caller", caller.address);
        return Err(Refusal(StatusCode::FORBIDDEN, "this address is not in the inventory"));
    }
    note_sighting(&caller, machine, true, &app);
    app.metrics.count_boot(&profile, has_directory, "ok");
    let id = machine
        .and_then(|machine| machine.instance_id.as_deref().or(machine.interface_id.as_deref()))
        .unwrap_or(FALLBACK_ID);
    let hostname = machine
        .and_then(|machine| machine.hostname.as_deref())
        .map(|name| ("local-hostname", name.into()));
    let document = Yaml::map(
        [("instance-id", id.into())].into_iter().chain(hostname),
        &Location::new("meta-data"),
    );
    yaml::write(&document, Charset::Utf8)
        .map_err(|_| Refusal(StatusCode::INTERNAL_SERVER_ERROR, "cannot write meta-data"))
}

fn directory(profile: &str, app: &App) -> Result<Option<std::path::PathBuf>, Refusal> {
    if !snippet::is_valid_name(profile) || profile.len() > 255 {
        return Err(Refusal::NOT_FOUND);
    }
    Ok(app.options.static_dir.as_ref().map(|root| root.join(snippet::DIRECTORY).join(profile)))
}

fn base_url(caller: &Caller, app: &App) -> Result<String, Refusal> {
    if let Some(url) = &app.options.public_url {
        return Ok(url.trim_end_matches('/').to_owned());
    }
    let host = caller.header("host").filter(|host| {
        !host.is_empty()
            && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-:[]".contains(&byte))
    });
    let host =
        host.ok_or(Refusal(StatusCode::BAD_REQUEST, "the Host header is missing or invalid"))?;
    Ok(format!("{}://{host}", if caller.is_https { "https" } else { "http" }))
}

/// From now on, this machine is due to report.
pub fn note_sighting(caller: &Caller, machine: Option<&Machine>, is_boot: bool, app: &App) {
    if let Some(store) =
        app.store.as_ref().filter(|_| machine.is_some() || !app.options.refuse_unknown)
    {
        store.note(Sighting {
            address: caller.address.to_string(),
            name: machine.and_then(|machine| machine.hostname.clone()).unwrap_or_default(),
            is_boot,
        });
    }
}
