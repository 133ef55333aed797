//! A way out for the guest, through slirp4netns. This machine's own network is not touched.

use crate::{Error, Guest, host};

pub const TOOLS: host::Tools = &[("slirp4netns", "slirp4netns")];
/// Holds the boot until slirp4netns has made its link.
pub const WRAPPER: &[&str] = &[
    "sh",
    "-c",
    "until ip link show outside >/dev/null 2>&1; do sleep 0.02; done; exec \"$@\"",
    "sh",
];

/// If this machine is in a cloud, its metadata address stays out of reach.
const NETWORK: &str =
    "[Match]\nName=outside\n[Network]\nAddress=10.0.2.100/24\nDNS=10.0.2.3\nLinkLocalAddressing=no
[Route]\nDestination=0.0.0.0/1\nGateway=10.0.2.2\n[Route]\nDestination=128.0.0.0/1\nGateway=10.0.2.2
[Route]\nDestination=169.254.0.0/16\nType=unreachable\n";

pub fn configure(guest: &Guest) -> Result<(), Error> {
    let sources = std::fs::read(guest.directory().join("image/opt/sources.list"));
    guest.put(
        "/etc/apt/sources.list",
        sources.map_err(Error::doing("read the guest's image"))?,
        0o644,
    )?;
    guest.put("/usr/lib/systemd/network/00-outside.network", NETWORK, 0o644)
}

/// Whether the output suggests that a step failed for lack of a network.
pub fn was_missed(output: &str) -> bool {
    [
        "package_update_upgrade_install",
        "resolve host",
        "resolving",
        "name resolution",
        "No route to host",
        "unreachable",
    ]
    .iter()
    .any(|words| output.contains(words))
}
