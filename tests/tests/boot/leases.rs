//! A link that declares DHCP has its lease before later steps run.

use super::{BAKED, REPORT, guest_for, scripts};
use pilotlight_tests::assert_contains;
use pilotlight_tests::guest::Observed;

/// networkd serves leases on the far end of the link, once that is up.
const SERVER: &str = "[Match]\nName=far9\n[Link]\nActivationPolicy=manual\nRequiredForOnline=no
[Network]\nAddress=198.51.100.1/24\nDHCPServer=yes\nLinkLocalAddressing=no\n[DHCPServer]\nEmitRouter=no\nPersistLeases=no\n";

fn boot(settings: &str, meanwhile: &str) -> Observed {
    let project = scripts(&[("after", "ip -4 -br address show lan9 >/opt/seen", "")]);
    let config = "package_update: false\npackage_upgrade: false\nbootcmd: [ip link add lan9 type veth peer name far9]";
    project.write("config/cloud-config.yaml", config);
    let netplan = format!("network: {{version: 2, ethernets: {{lan9: {{{settings}}}}}}}");
    project.write("config/write_files/etc/netplan/70-lan.yaml", netplan);
    project.write("config/write_files/etc/netplan/70-lan.yaml.stat", "permissions: 600");
    let guest = guest_for(&project, BAKED);
    guest.put("/usr/local/sbin/udevadm", "#!/bin/sh\n", 0o755);
    guest.put("/etc/systemd/network/10-far.network", SERVER, 0o644);
    let wait = format!("{meanwhile}\ncloud-init status --wait; pilotlight-agent wait");
    guest.boot(&[("wait", &wait), ("seen", "cat /opt/seen"), REPORT])
}

#[test]
fn later_steps_wait_for_a_lease_that_is_late() {
    let late = "until pilotlight-agent status | grep -q 'network.*running\\|running.*network'; do sleep 0.2; done
        sleep 4; ip link set far9 up";
    let seen = boot("dhcp4: true", late);
    assert_eq!(seen.json("report")["verdict"], "succeeded");
    assert_contains(&seen["seen"], "198.51.100.");
}

#[test]
fn no_lease_fails_the_node_unless_the_link_is_optional() {
    let no_server =
        "rm /etc/systemd/network/10-far.network; until ip link set far9 up; do sleep 0.1; done";
    let report = boot("dhcp4: true", no_server).json("report");
    assert_eq!(report["verdict"], "failed");
    assert_contains(&report["steps"].to_string(), "lan9 has no DHCP lease");
    assert_eq!(
        boot("dhcp4: true, optional: true", no_server).json("report")["verdict"],
        "succeeded"
    );
}
