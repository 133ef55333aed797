//! Boot scripts for iPXE, under Matchbox's names.

use super::caller::Caller;
use super::{Refusal, Shared};
use crate::app::App;
use crate::machines::Claim;
use crate::netboot::{self, Decision, Urls, ipxe};
use crate::records::{Change, Fetch, Newcomer, Stage};
use axum::Json;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use pilotlight_protocol::terminal::printable_line;
use pilotlight_source::inventory;
use pilotlight_system::clock::now;
use serde::{Deserialize, Serialize};
use std::net::IpAddr;
use tracing::warn;
use utoipa::{IntoParams, ToSchema};

const FACT_CHARACTERS: usize = 100;
const USUAL_NEWCOMERS: usize = 50;

/// A script that chains to `ipxe`, with what the machine knows of itself
#[utoipa::path(get, path = "/boot.ipxe", responses((status = 200, description = "Also as /boot.ipxe.0")))]
pub async fn first_script() -> &'static str {
    ipxe::FIRST_SCRIPT
}

/// The machine's own boot script
#[utoipa::path(
    get,
    path = "/ipxe",
    params(("mac" = Option<String>, Query), ("uuid" = Option<String>, Query), ("serial" = Option<String>, Query)),
    responses(
        (status = 200, description = "It boots from the network, or from the disk"),
        (status = 409, description = "Its MAC, UUID, serial and address are not those of one machine"),
    ),
)]
pub async fn script(
    State(app): Shared,
    caller: Caller,
    Query(parameters): Query<Vec<(String, String)>>,
) -> Result<String, Refusal> {
    let facts = facts(&parameters, &caller);
    let who = format!("{} at {}", facts.id(), facts.address);
    // A machine that was just added must not be taken for a newcomer.
    let machines = app.inventory.latest().await;
    let machine = machines.find(&claim(&facts, Some(caller.address))).map_err(|contradiction| {
        warn!(event = "boot_refused", "{who}: {contradiction}");
        Refusal(
            StatusCode::CONFLICT,
            "this machine contradicts the inventory; the server's log says how",
        )
    })?;
    let urls = Urls { base: caller.base_url(&app)?, reports: caller.report_url(&app)? };
    let mut decision = match machine {
        Some(machine) => netboot::for_machine(machine, &machines, &urls, &app).await,
        None => netboot::for_newcomer(&machines, &urls, &app),
    };
    if matches!(decision, Ok(Decision::NetworkIfBlank(_)))
        && facts.platform.as_deref() == Some("efi")
    {
        decision = Err("nothing is on record for it, and under UEFI only `pilotlight reinstall` shows that its disks may be wiped".to_owned());
    }
    let (script, stage) = match decision {
        Ok(Decision::Network(boot)) => (boot.script(), Stage::Script),
        Ok(Decision::NetworkIfBlank(boot)) => (boot.script_for_blank_disks(), Stage::Script),
        Ok(Decision::Disk) => (ipxe::DISK.to_owned(), Stage::Disk),
        Err(obstacle) => {
            let name = machine.map_or(who.as_str(), |machine| machine.label());
            warn!(event = "boot_held_back", "{name} boots from its disk, since {obstacle}");
            (ipxe::DISK.to_owned(), Stage::HeldBack(obstacle))
        }
    };
    match (machine, &app.store) {
        (Some(machine), _) => {
            // Anything else is a person who looks at the script.
            let is_boot = stage == Stage::Script && caller.is_program("iPXE");
            note(machine.hostname.as_deref(), stage, is_boot, &caller, &app);
        }
        (None, Some(store)) => store.note(Change::Newcomer(Box::new(facts))),
        (None, None) => {}
    }
    Ok(script)
}

/// For a machine of the inventory.
pub fn note(name: Option<&str>, stage: Stage, is_boot: bool, caller: &Caller, app: &App) {
    if let (Some(name), Some(store)) = (name, &app.store) {
        let fetch = Fetch { is_boot, ..Fetch::boot(now(), stage) };
        let (address, name) = (caller.address.to_string(), Some(name.to_owned()));
        store.note(Change::Fetch { address, name, fetch });
    }
}

/// As in Matchbox, the first of repeated parameters counts, and a MAC that is none is dropped.
fn facts(parameters: &[(String, String)], caller: &Caller) -> Newcomer {
    let get = |wanted: &str| {
        let (_, value) = parameters.iter().find(|(name, _)| name == wanted)?;
        let value = printable_line(&format!("{:.FACT_CHARACTERS$}", value.trim()));
        (!value.is_empty()).then_some(value)
    };
    // Firmware that has no UUID gives all zeros or all ones.
    let is_set =
        |uuid: &String| ["0-", "f-"].iter().all(|filler| uuid.contains(|c| !filler.contains(c)));
    Newcomer {
        mac: get("mac").and_then(|mac| inventory::mac(&mac)),
        uuid: get("uuid").map(|uuid| uuid.to_ascii_lowercase()).filter(is_set),
        serial: get("serial"),
        manufacturer: get("manufacturer"),
        product: get("product"),
        platform: get("platform"),
        hostname: get("hostname"),
        address: caller.address.to_string(),
        seen_at: now(),
    }
}

fn claim(facts: &Newcomer, address: Option<IpAddr>) -> Claim<'_> {
    Claim {
        mac: facts.mac.as_deref(),
        uuid: facts.uuid.as_deref(),
        serial: facts.serial.as_deref(),
        address,
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Page {
    /// At most this many. The default is 50.
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub struct Newcomers {
    /// The last to be seen comes first.
    newcomers: Vec<Newcomer>,
    total: usize,
}

/// The machines that have asked for a boot script, and are not in the inventory
#[utoipa::path(
    get,
    path = "/api/v1/newcomers",
    params(Page),
    security(("admin" = [])),
    responses(
        (status = 200, description = "Of the last 1,000", body = Newcomers),
        (status = 401, description = "No valid admin token"),
    ),
)]
pub async fn newcomers(
    State(app): Shared,
    caller: Caller,
    Query(page): Query<Page>,
) -> Result<Json<Newcomers>, Refusal> {
    let mut newcomers = caller.store_for_admin(&app)?.newcomers().await?;
    let machines = app.inventory.latest().await;
    newcomers.retain(|facts| {
        !matches!(machines.find(&claim(facts, facts.address.parse().ok())), Ok(Some(_)))
    });
    let total = newcomers.len();
    newcomers.truncate(page.limit.unwrap_or(USUAL_NEWCOMERS));
    Ok(Json(Newcomers { newcomers, total }))
}
