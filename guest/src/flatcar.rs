//! A stand-in for Flatcar: Debian without cloud-init and netplan, with a `core` user, a read-only
//! `/usr` and a noexec `/etc`, provisioned by the real Ignition.

use crate::{Error, Guest};

const BECOME: &str = include_str!("shell/become-flatcar.sh");

impl Guest {
    /// `settings` are the link's, for `[Network]`. `then` runs in the guest afterwards.
    pub fn become_flatcar(&mut self, link: &str, settings: &str, then: &str) -> Result<(), Error> {
        let network = format!("[Match]\nName={link}\n[Network]\n{settings}");
        self.put("/usr/lib/systemd/network/zz-default.network", network, 0o644)?;
        self.shell(&format!("{BECOME}{then}"))?;
        self.is_flatcar = true;
        // Units are enabled only on what systemd takes for a first boot.
        self.put("/etc/machine-id", "uninitialized\n", 0o444)
    }

    /// Runs Ignition's files stage. Its disks stage needs a VM.
    pub fn ignite(&mut self, config: &[u8]) -> Result<(), Error> {
        self.put("/config.ign", config, 0o600)?;
        let settings = "Address=192.0.2.2/24\nGateway=192.0.2.1\nLinkLocalAddressing=no\n";
        self.become_flatcar("uplink7", settings, include_str!("shell/ignite.sh"))
    }

    /// Stands in for Afterburn and its unit, which restarts until the cloud answers. The cloud is down
    /// for as many attempts as `/metadata-outage` has lines.
    pub fn metadata(&self, lines: &str) -> Result<(), Error> {
        let unit = "[Service]\nType=oneshot\nRemainAfterExit=yes\nRestart=on-failure\nRestartSec=2\n\
            ExecStart=sh -c 'if [ -s /metadata-outage ]; then sed -i 1d /metadata-outage; exit 1; fi'\n\
            ExecStart=install -D /metadata /run/metadata/flatcar\n\
            ExecStartPost=sed -i -e s/^AFTERBURN_/COREOS_/ -e s/_AWS_/_EC2_/ -e s/_GCP_/_GCE_/ /run/metadata/flatcar\n";
        self.put("/metadata", lines, 0o644)?;
        self.put("/usr/lib/systemd/system/coreos-metadata.service", unit, 0o644)
    }
}
