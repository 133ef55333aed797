//! Why the server cannot go on.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Refused(String),
    #[error("cannot {0}: {1}")]
    Io(String, std::io::Error),
    #[error(transparent)]
    Inventory(#[from] pilotlight_source::inventory::InventoryError),
    #[error("database: {0}")]
    Database(#[from] sqlx::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Http(#[from] pilotlight_system::http::HttpError),
}
