//! Whether the node has the agent, and how it gets there.

pub enum Agent {
    /// The Plan runs as shell.
    None,
    Present(Installation),
}

pub struct Installation {
    pub delivery: Delivery,
    /// The agent's settings, by variable. They may be secret.
    pub settings: Vec<(&'static str, String)>,
    /// In PEM.
    pub report_ca: Option<String>,
}

pub enum Delivery {
    Baked,
    Embedded(Binary),
    Download { url: String, binary: Binary },
}

pub struct Binary {
    pub bytes: Vec<u8>,
    /// As `uname -m` prints it.
    pub architecture: &'static str,
}
