//! What a machine of the inventory fetches and says while it is installed. None of it needs a token, since
//! a bare machine has none.

use super::caller::Caller;
use super::{Refusal, Shared, boot, datasource, public};
use crate::records::{Change, Stage};
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use tracing::info;

const WITHHELD: Refusal = Refusal(
    StatusCode::FORBIDDEN,
    "this config has a secret in the clear; build it with --seal, or pass --allow-clear-secrets to serve",
);

/// A machine's config, or a file of its NoCloud seed
#[utoipa::path(
    get,
    path = "/api/v1/machines/{name}/{file}",
    params(
        ("name" = String, Path),
        ("file" = String, Path, description = "config, user-data, meta-data, vendor-data or network-config"),
    ),
    responses(
        (status = 200, description = "From the latest build"),
        (status = 403, description = "It has a secret in the clear"),
        (status = 404, description = "The inventory or the build has no such machine, or its target has no seed"),
    ),
)]
pub async fn file(
    State(app): Shared,
    Path((name, file)): Path<(String, String)>,
    caller: Caller,
) -> Result<Response, Refusal> {
    let machines = app.inventory.latest().await;
    let machine = machines.named(&name).ok_or(Refusal::NOT_FOUND)?;
    let artefacts = app.artefacts.as_ref().ok_or(Refusal::NOT_FOUND)?;
    let artefact = artefacts.get(&name).await.ok_or(Refusal::NOT_FOUND)?;
    if artefact.is_withheld {
        return Err(WITHHELD);
    }
    let note = |is_boot| boot::note(Some(&name), Stage::Config, is_boot, &caller, &app);
    let built = artefact.seed.get(&file).cloned();
    let bytes = match file.as_str() {
        "config" => {
            note(caller.is_program("Ignition"));
            artefact.config.clone()
        }
        _ if !artefact.is_user_data() => return Err(Refusal::NOT_FOUND),
        "user-data" => {
            note(false);
            artefact.config.clone()
        }
        "meta-data" => {
            note(caller.is_program("Cloud-Init"));
            // With the same id in each build, a new one does not provision a running machine again.
            let id = machine.id.as_deref();
            match built.filter(|_| id.is_none()) {
                Some(built) => built,
                None => Bytes::from(datasource::write_meta_data(id.unwrap_or(&name), Some(&name))?),
            }
        }
        // A 404 would cost each boot ten seconds of retries.
        "vendor-data" | "network-config" => built.unwrap_or_default(),
        _ => return Err(Refusal::NOT_FOUND),
    };
    Ok((public::AS_DATA, bytes).into_response())
}

/// For an installer: the disk is written, so the next boot is from there
#[utoipa::path(
    post,
    path = "/api/v1/machines/{name}/installed",
    params(("name" = String, Path)),
    responses(
        (status = 204, description = "It is on record"),
        (status = 404, description = "The inventory has no such machine"),
        (status = 503, description = "The database is unavailable"),
    ),
)]
pub async fn installed(
    State(app): Shared,
    Path(node): Path<String>,
    caller: Caller,
) -> Result<StatusCode, Refusal> {
    app.inventory.latest().await.named(&node).ok_or(Refusal::NOT_FOUND)?;
    app.store.as_ref().ok_or(Refusal::NOT_FOUND)?.apply(Change::Installed(node.clone())).await?;
    info!(event = "installed", node, address = %caller.address, "{node}, says {}", caller.address);
    Ok(StatusCode::NO_CONTENT)
}
