//! Whether the node has the agent, and how it gets there.

pub enum Agent {
    /// The Plan runs as shell.
    None,
    Present(Installation),
}

impl Agent {
    pub fn is_present(&self) -> bool {
        matches!(self, Self::Present(_))
    }
}

pub struct Installation {
    pub delivery: Delivery,
    /// They may be secret.
    pub settings: Vec<Setting>,
    /// In PEM.
    pub report_ca: Option<String>,
}

pub struct Setting {
    pub variable: &'static str,
    pub value: String,
}

pub enum Delivery {
    Baked,
    Embedded(Binary),
    Download { url: String, binary: Binary },
}

pub struct Binary {
    pub bytes: Vec<u8>,
    pub sha256: String,
    /// As `uname -m` prints it.
    pub architecture: &'static str,
}
