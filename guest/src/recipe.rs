//! How an image is built.

use pilotlight_system::digest::sha256;

/// What `pilotlight try` boots: Debian 13, with cloud-init 25.1.
pub fn container() -> Recipe {
    Recipe::debian("container", "trixie", &[])
}

/// A bash script that fills the directory `$ROOT`. apt's mirror is in `$MIRROR`, which may be empty.
pub struct Recipe {
    pub(crate) name: &'static str,
    pub(crate) script: String,
}

impl Recipe {
    /// The start of every recipe, which builds nothing yet.
    pub fn new(name: &'static str) -> Self {
        Self { name, script: include_str!("shell/build-image.sh").to_owned() }
    }

    /// Debian with systemd, cloud-init and Ignition.
    pub fn debian(name: &'static str, suite: &str, more_packages: &[&str]) -> Self {
        Self::new(name)
            .then(&format!("SUITE={suite} MORE_PACKAGES={}", more_packages.join(",")))
            .then(include_str!("shell/debian.sh"))
    }

    pub fn then(mut self, script: &str) -> Self {
        self.script.push_str(script);
        self.script.push('\n');
        self
    }

    /// How the directories of all the versions of this image begin.
    pub(crate) fn prefix(&self) -> String {
        format!("pilotlight-{}-", self.name)
    }

    /// A change to the script gives a new image.
    pub(crate) fn directory_name(&self) -> String {
        format!("{}{:.12}", self.prefix(), sha256(self.script.as_bytes()))
    }
}
