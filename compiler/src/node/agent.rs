//! How the agent gets onto the node.

pub enum Agent {
    /// The Plan runs as shell.
    None,
    Baked,
    Embedded(Binary),
    Download {
        url: String,
        binary: Binary,
    },
}

pub struct Binary {
    pub bytes: Vec<u8>,
    /// As `uname -m` prints it.
    pub architecture: &'static str,
}
