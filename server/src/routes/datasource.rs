//! The NoCloud datasource.

use super::caller::Caller;
use super::{Refusal, Shared};
use crate::app::App;
use crate::machines::Machine;
use crate::records::{Change, Fetch, Stage};
use crate::snippets::is_profile_name;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use pilotlight_protocol::snippet;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Charset, Yaml};
use pilotlight_system::clock::now;
use std::io::ErrorKind;
use tracing::{error, warn};

const NO_OP: &str = "#cloud-config\n{}\n";
const FALLBACK_ID: &str = "nico-discovery";

/// The profile's snippets
#[utoipa::path(
    get,
    path = "/api/v0/cloud-init/{profile}/user-data",
    params(("profile" = String, Path)),
    responses((status = 200, description = "An #include list, or a cloud-config that does nothing")),
)]
pub async fn user_data(
    State(app): Shared,
    Path(profile): Path<String>,
    caller: Caller,
) -> Result<String, Refusal> {
    check_name(&profile)?;
    // One small directory, read in microseconds: a thread of its own would cost more.
    let snippets = app.profiles.snippets(&profile);
    let (has_directory, reason) = match &snippets {
        Ok(names) => (true, if names.is_empty() { "instructions_empty" } else { "ok" }),
        Err(error) if error.kind() == ErrorKind::NotFound => (false, "instructions_empty"),
        Err(error) => {
            let directory = app.profiles.directory(&profile).unwrap_or_default();
            error!(event = "pxe_snippet_directory_unreadable", "{}: {error}", directory.display());
            (true, "snippet_directory_unreadable")
        }
    };
    let counted_as = app.metrics.count_boot(&profile, has_directory, reason);
    let is_unknown = !has_directory && app.profiles.has_any();
    if is_unknown {
        warn!(event = "unknown_profile", "{counted_as}: its nodes get no snippets");
    }
    // A fetch of user-data alone says nothing new the second time.
    let got_none = is_unknown || (has_directory && snippets.is_err());
    if app.store.is_some() && app.user_data_fetches.add((caller.address, got_none)) == 1 {
        let unknown_profile = got_none.then(|| profile.clone());
        let fetch = Fetch { at: now(), is_boot: false, unknown_profile, stage: Stage::Seed };
        note(fetch, &caller, app.inventory.soon().await.at(caller.address), &app);
    }

    let Some(names) = snippets.ok().filter(|names| !names.is_empty()) else {
        return Ok(NO_OP.to_owned());
    };
    let base = caller.base_url(&app)?;
    let mut list = String::with_capacity(1024);
    list.push_str("#include\n");
    for name in names.iter() {
        list.extend([&base, "/public/", snippet::DIRECTORY, "/", &profile, "/", name, "\n"]);
    }
    Ok(list)
}

/// The caller's identity, by its address
#[utoipa::path(
    get,
    path = "/api/v0/cloud-init/{profile}/meta-data",
    params(("profile" = String, Path)),
    responses(
        (status = 200, description = "instance-id, and local-hostname if there is one"),
        (status = 403, description = "Not in the inventory, under --refuse-unknown"),
    ),
)]
pub async fn meta_data(
    State(app): Shared,
    Path(profile): Path<String>,
    caller: Caller,
) -> Result<String, Refusal> {
    check_name(&profile)?;
    let machines = app.inventory.soon().await;
    let machine = machines.at(caller.address);
    if machine.is_none() && app.options.refuse_unknown {
        warn!(event = "unknown_caller", "{}", caller.address);
        return Err(Refusal(StatusCode::FORBIDDEN, "this address is not in the inventory"));
    }
    let unknown_profile = app.profiles.is_unknown(&profile).then(|| profile.clone());
    note(Fetch { unknown_profile, ..Fetch::boot(now(), Stage::Seed) }, &caller, machine, &app);
    let has_directory =
        app.profiles.directory(&profile).is_some_and(|directory| directory.is_dir());
    app.metrics.count_boot(&profile, has_directory, "ok");

    let id = machine.and_then(|machine| machine.id.as_deref()).unwrap_or(FALLBACK_ID);
    write_meta_data(id, machine.and_then(|machine| machine.hostname.as_deref()))
}

pub fn write_meta_data(id: &str, hostname: Option<&str>) -> Result<String, Refusal> {
    let mut fields = vec![("instance-id", id.into())];
    if let Some(name) = hostname {
        fields.push(("local-hostname", name.into()));
    }
    yaml::write(&Yaml::map(fields, &Location::new("meta-data")), Charset::Utf8)
        .map_err(|_| Refusal(StatusCode::INTERNAL_SERVER_ERROR, "cannot write meta-data"))
}

/// Nothing, since a 404 would cost each boot ten seconds of retries
#[utoipa::path(
    get,
    path = "/api/v0/cloud-init/{profile}/vendor-data",
    params(("profile" = String, Path)),
    responses((status = 200, description = "Empty")),
)]
pub async fn vendor_data() -> &'static str {
    ""
}

/// Nothing, since a 404 would cost each boot ten seconds of retries
#[utoipa::path(
    get,
    path = "/api/v0/cloud-init/{profile}/network-config",
    params(("profile" = String, Path)),
    responses((status = 200, description = "Empty")),
)]
pub async fn network_config() -> &'static str {
    ""
}

fn check_name(profile: &str) -> Result<(), Refusal> {
    if is_profile_name(profile) { Ok(()) } else { Err(Refusal::NOT_FOUND) }
}

/// From now on, this machine is due to report.
pub fn note(fetch: Fetch, caller: &Caller, machine: Option<&Machine>, app: &App) {
    if let Some(store) = &app.store
        && (machine.is_some() || !app.options.refuse_unknown)
    {
        let name = machine.and_then(|machine| machine.hostname.as_deref()).map(str::to_owned);
        store.note(Change::Fetch { address: caller.address.to_string(), name, fetch });
    }
}
