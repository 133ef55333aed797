//! A VLAN on a link that no netplan file defines by name, and the ISO seed.

use pilotlight_tests::guest::Vm;
use pilotlight_tests::project::Project;

const GENERATOR: &str = r#"#!/bin/bash
set -euo pipefail
uplink=$(ip -o route get 203.0.113.1 | sed 's/.* dev \([^ ]*\).*/\1/')
cat <<END
network:
  version: 2
  vlans:
    $uplink.4001: {id: 4001, link: $uplink, mtu: 1400, addresses: [10.0.1.10/24]}
END
"#;

fn project() -> Project {
    Project::new(&[
        ("write_files/etc/netplan/60-vswitch.yaml", GENERATOR),
        ("write_files/etc/netplan/60-vswitch.yaml.stat", "execute: remote\npermissions: 600\n"),
        ("cloud-config.yaml", "package_update: false\npackage_upgrade: false\n"),
    ])
}

/// The second look, after the VLAN is deleted and networkd restarted, shows that the files in `/etc` are enough.
fn assert_vlan_is_up(vm: &Vm) {
    let look = "ip -d link show type vlan | grep -owE 'mtu [0-9]+|id 4001'; ip -4 -o address | awk '$2 != \"lo\" {print $4}'; ip route show default | cut -d' ' -f3 | uniq";
    let again = format!(
        "ip link delete $(ls /sys/class/net | grep 4001); systemctl daemon-reload; systemctl restart systemd-networkd; sleep 15; {look}"
    );
    let seen = vm.boot(&[
        ("report", "/opt/bin/pilotlight-agent status --json"),
        ("network", look),
        ("again", &again),
    ]);
    assert_eq!(seen.json("report")["verdict"], "succeeded");
    assert_eq!(seen["network"], "mtu 1400\nid 4001\n10.0.2.15/24\n10.0.1.10/24\n10.0.2.2");
    assert_eq!(seen["again"], seen["network"]);
}

#[test]
fn through_netplan_from_an_iso_seed() {
    let (project, mut vm) = (project(), Vm::default());
    project.build(&["--target", "nocloud", "--agent", "baked", "-o", "seed.iso"]).bytes();
    std::fs::copy(project.path("seed.iso"), vm.add_disk("seed", 0)).unwrap();
    vm.guest.bake_agent("/opt/bin");
    assert_vlan_is_up(&vm);
}

/// Like Flatcar's, the stand-in's one network file lives in `/usr` and serves any link.
#[test]
fn through_networkd() {
    let vm = Vm::flatcar(&project().build(&["--target", "ignition", "--agent", "baked"]));
    vm.guest.bake_agent("/opt/bin");
    assert_vlan_is_up(&vm);
}
