//! A stand-in for Flatcar: Debian without cloud-init and netplan, with a `core` user, a read-only
//! `/usr` and a noexec `/etc`, provisioned by the real Ignition.

use super::Guest;
use crate::project::Run;

const PREPARE: &str = "
touch /etc/cloud/cloud-init.disabled
rm -rf /etc/netplan /usr/bin/cloud-init* /usr/sbin/netplan /usr/lib/systemd/system-generators/{netplan,cloud-init-generator}
groupadd -r docker; groupadd -r wheel
useradd -m -u 500 -G docker,wheel -s /bin/bash core
systemctl -q enable systemd-networkd
";

const IGNITE: &str = "
export PATH=/usr/lib/selinux-stub/usr/sbin:$PATH IGNITION_CONFIG_FILE=/config.ign IGNITION_SYSTEM_CONFIG_DIR=/run
mkdir /run/sysroot; mount --bind / /run/sysroot
for stage in fetch-offline files; do
  /opt/ignition/usr/lib/dracut/modules.d/30ignition/ignition -platform file -stage $stage -root /run/sysroot \
    -log-to-stdout -config-cache /run/cache -state-file /run/state -neednet /run/neednet >/run/log || { grep CRITICAL /run/log; exit 1; }
done
rm /config.ign
";

impl Guest {
    /// `network` is the link's name and its `[Network]` settings.
    pub(super) fn become_flatcar(&mut self, network: (&str, &str)) {
        let (link, settings) = network;
        self.put(
            "/usr/lib/systemd/network/zz-default.network",
            format!("[Match]\nName={link}\n[Network]\n{settings}"),
            0o644,
        );
        self.shell(PREPARE);
        self.is_flatcar = true;
    }

    /// Units are enabled only on what systemd takes for a first boot.
    pub(super) fn forget_machine_id(&self) {
        self.put("/etc/machine-id", "uninitialized\n", 0o444);
    }

    /// Validates the config, and runs Ignition's files stage with it.
    #[track_caller]
    pub fn flatcar(built: &Run) -> Self {
        built.ignition();
        let mut guest = Self::container();
        guest.become_flatcar((
            "uplink7",
            "Address=192.0.2.2/24\nGateway=192.0.2.1\nLinkLocalAddressing=no\n",
        ));
        guest.put("/config.ign", built.bytes(), 0o600).shell(IGNITE);
        guest.forget_machine_id();
        guest
    }

    /// Stands in for Afterburn.
    pub fn metadata(&self, lines: &str) -> &Self {
        let unit = "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=install -D /metadata /run/metadata/flatcar\n";
        self.put("/metadata", lines, 0o644).put(
            "/usr/lib/systemd/system/coreos-metadata.service",
            unit,
            0o644,
        )
    }
}
