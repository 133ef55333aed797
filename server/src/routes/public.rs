//! The static directory, for anyone. Nothing but the operator's own symlinks leads out of it.

use super::caller::Caller;
use super::{Refusal, Shared, boot, datasource};
use crate::records::{Fetch, Stage};
use axum::body::Body;
use axum::extract::{Path, RawQuery, State};
use axum::http::{HeaderName, header};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use pilotlight_system::clock::now;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use tracing::warn;

/// Each download holds about three of these.
const PIECE_BYTES: usize = 256 << 10;

/// Never a type that a browser would run beside the page and its token.
pub const AS_DATA: [(HeaderName, &str); 2] = [
    (header::CONTENT_TYPE, "application/octet-stream"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
];

/// A file of the static directory
#[utoipa::path(get, path = "/public/{path}", params(("path" = String, Path)), responses(
    (status = 200, description = "Its bytes"),
    (status = 404, description = "No such regular file, or a dotfile"),
))]
pub async fn file(
    State(app): Shared,
    Path(path): Path<String>,
    RawQuery(query): RawQuery,
    caller: Caller,
) -> Result<Response, Refusal> {
    // The path has been percent-decoded, so this covers `..` in any spelling.
    let is_plain = path.split('/').all(|part| !part.is_empty() && !part.starts_with('.'));
    let file =
        app.options.static_dir.as_ref().filter(|_| is_plain).ok_or(Refusal::NOT_FOUND)?.join(&path);
    let open = move || {
        // Opening a FIFO would never return.
        let file =
            std::fs::metadata(&file).ok().filter(|metadata| metadata.is_file()).and_then(|_| {
                File::open(&file)
                    .inspect_err(|error| {
                        warn!(event = "static_file_unreadable", "{}: {error}", file.display());
                    })
                    .ok()
            })?;
        Some((file.metadata().ok()?.len(), file))
    };
    let (length, file) =
        tokio::task::spawn_blocking(open).await.ok().flatten().ok_or(Refusal::NOT_FOUND)?;
    if path.ends_with(".ign") {
        let fetch = Fetch::boot(now(), Stage::Seed);
        datasource::note(fetch, &caller, app.inventory.soon().await.at(caller.address), &app);
    }
    // A boot script adds this to its kernel's URL.
    if let Some(name) = query.as_deref().and_then(|query| query.strip_prefix("machine=")) {
        let is_listed = app.inventory.soon().await.named(name).is_some();
        boot::note(is_listed.then_some(name), Stage::Kernel, false, &caller, &app);
    }
    Ok((AS_DATA, [(header::CONTENT_LENGTH, length.to_string())], body(file, length))
        .into_response())
}

/// The next piece is read while one is sent. A file that has become shorter cuts the connection.
fn body(file: File, length: u64) -> Body {
    let file = Arc::new(file);
    let read = move |start: u64| {
        let file = file.clone();
        let piece = tokio::task::spawn_blocking(move || {
            let mut bytes =
                vec![0; usize::try_from(length - start).unwrap_or(PIECE_BYTES).min(PIECE_BYTES)];
            file.read_exact_at(&mut bytes, start).map(|()| bytes)
        });
        async { piece.await? }
    };
    Body::from_stream(stream::iter((0..length).step_by(PIECE_BYTES)).map(read).buffered(2))
}
