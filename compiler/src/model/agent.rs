//! Whether the node has the agent, and how it gets there.

use pilotlight_system::seal::SealKeys;

pub enum Agent {
    /// The Plan runs as shell.
    None,
    Present(Installation),
}

impl Agent {
    pub fn is_present(&self) -> bool {
        matches!(self, Self::Present(_))
    }

    pub fn has_setting(&self, variable: &str) -> bool {
        let Self::Present(installation) = self else { return false };
        installation.settings.iter().any(|setting| setting.variable == variable)
    }
}

pub struct Installation {
    pub delivery: Delivery,
    /// They may be secret.
    pub settings: Vec<Setting>,
    /// In PEM.
    pub report_ca: Option<String>,
    /// Only in a sealed build.
    pub seal_keys: Option<Box<SealKeys>>,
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
