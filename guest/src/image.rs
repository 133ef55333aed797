//! The root file systems that guests start from. Each is built once.

use crate::{Error, host};
use pilotlight_system::digest::sha256;
use std::path::PathBuf;

const RECIPE: &str = include_str!("shell/build-image.sh");
const CACHE: &str = "/var/cache/pilotlight-guests";

#[derive(Clone, Copy)]
pub enum Flavour {
    /// Debian 13, with cloud-init 25.1.
    Container,
    /// Debian 12, with cloud-init 22.4.
    Bookworm,
    /// Debian 13 with a kernel, for QEMU.
    Vm,
}

impl Flavour {
    fn name(self) -> &'static str {
        match self {
            Self::Container => "container",
            Self::Bookworm => "bookworm",
            Self::Vm => "vm",
        }
    }

    /// A change to the recipe gives a new image.
    fn path(self) -> PathBuf {
        let cache = std::env::var_os("PILOTLIGHT_GUEST_CACHE").filter(|path| !path.is_empty());
        let cache = std::path::absolute(cache.unwrap_or(CACHE.into())).unwrap_or(CACHE.into());
        cache.join(format!("{}-{:.12}", self.name(), sha256(RECIPE.as_bytes())))
    }

    pub(crate) fn tools(self) -> host::Tools {
        if self.path().is_dir() {
            &[]
        } else {
            &[("mmdebstrap", "mmdebstrap debian-archive-keyring")]
        }
    }

    /// A build shows its progress on stderr.
    pub(crate) fn ensure(self) -> Result<PathBuf, Error> {
        let path = self.path();
        if !path.is_dir() {
            let mut build = host::script("build-image", RECIPE);
            let status = build
                .arg(self.name())
                .arg(&path)
                .status()
                .map_err(Error::doing("build the guest"))?;
            if !status.success() {
                let fix = "check that a Debian mirror can be reached, or name one in PILOTLIGHT_GUEST_MIRROR";
                return Err(Error::Failed(format!("building the guest failed\n  fix: {fix}")));
            }
        }
        Ok(path)
    }
}
