//! How a node trades its ticket for the key to its sealed data.

use serde::{Deserialize, Serialize};

/// The ticket itself travels in the header of the join token.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct KeyRequest {
    /// Its host name. This counts only if the ticket names no machine.
    pub node: String,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct KeyAnswer {
    /// 32 bytes, in hexadecimal digits.
    pub key: String,
}
