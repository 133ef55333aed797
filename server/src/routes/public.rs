//! The static directory, for anyone. Nothing but the operator's own symlinks leads out of it.

use super::caller::Caller;
use super::{Refusal, Shared, datasource};
use crate::records::Fetch;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use pilotlight_system::clock::now;
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;
use tracing::warn;

/// A file of the static directory
#[utoipa::path(get, path = "/public/{path}", params(("path" = String, Path)), responses(
    (status = 200, description = "Its bytes"),
    (status = 404, description = "No such regular file, or a dotfile"),
))]
pub async fn file(
    State(app): Shared,
    Path(path): Path<String>,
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
                std::fs::File::open(&file)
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
        let fetch = Fetch { at: now(), is_boot: true, unknown_profile: None };
        datasource::note(fetch, &caller, app.inventory.soon().await.at(caller.address), &app);
    }
    // Never a type that a browser would run beside the page and its token.
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned()),
        (header::CONTENT_LENGTH, length.to_string()),
    ];
    let capacity = usize::try_from(length.clamp(1, 64 << 10)).unwrap_or(4096);
    Ok((
        headers,
        Body::from_stream(ReaderStream::with_capacity(
            tokio::fs::File::from_std(file).take(length),
            capacity,
        )),
    )
        .into_response())
}
