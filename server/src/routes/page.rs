//! The fleet page's files, which are part of the program.

use crate::app::App;
use axum::Router;
use axum::http::header;
use axum::routing::get;
use include_dir::{Dir, include_dir};
use std::sync::Arc;

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/web");
const POLICY: &str = "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub fn routes() -> Router<Arc<App>> {
    let mut router = Router::new();
    for file in FILES.files() {
        let name = file.path().to_string_lossy();
        let (path, kind) = match name.rsplit('.').next() {
            Some("html") => ("/".to_owned(), "text/html; charset=utf-8"),
            Some("css") => (format!("/{name}"), "text/css; charset=utf-8"),
            Some("js") => (format!("/{name}"), "text/javascript; charset=utf-8"),
            _ => continue,
        };
        let headers = [
            (header::CONTENT_TYPE, kind),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::CACHE_CONTROL, "no-cache"),
        ];
        router = router.route(&path, get((headers, file.contents())));
    }
    router
}
