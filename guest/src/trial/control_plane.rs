//! The real control plane, in the guest's own network, for a guest that has to get its key.

pub struct ControlPlane {
    /// The path of `pilotlight`.
    pub program: String,
    /// On the guest's loopback.
    pub address: String,
    pub seal_key: String,
}

impl ControlPlane {
    /// Starts the server, and then boots. Its database lies beside the guest's root, so that it lasts
    /// from one boot to the next, and goes with the guest.
    pub fn wrapper(&self) -> Vec<&str> {
        let script = include_str!("../shell/control-plane.sh");
        vec!["sh", "-c", script, "sh", &self.program, &self.address, &self.seal_key]
    }
}
