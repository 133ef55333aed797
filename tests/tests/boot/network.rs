//! Netplan files are tried, checked, and kept or rolled back. VLANs are in the QEMU tests.

use super::{BAKED, REPORT, guest_for, scripts};
use pilotlight_source::location::Location;
use pilotlight_source::netplan::Network;
use pilotlight_tests::guest::{Guest, Observed};
use pilotlight_tests::project::Project;
use pilotlight_tests::{assert_contains, assert_lacks};
use std::collections::BTreeMap;

const STATE: (&str, &str) = (
    "state",
    "ip -4 -br address | grep -v ^lo | xargs; ip route | cut -d' ' -f1-3 | xargs; cat /sys/class/net/uplink7/mtu; ls /etc/netplan /run/netplan 2>/dev/null | grep yaml",
);
const AS_BEFORE: &str = "uplink7@deadend UP 192.0.2.2/24 192.0.2.53/24\ndefault via 192.0.2.1 192.0.2.0/24 dev uplink7\n1500\n50-guest.yaml";
const BRIDGE: &str = "network:
  version: 2
  bridges:
    br7:
      mtu: 1400
      addresses: [198.51.100.1/24]
      routes: [{to: 203.0.113.0/24, via: 198.51.100.9, metric: 50}]
";
const NO_DEFAULT_ROUTE: &str = "network:
  version: 2
  ethernets: {uplink7: {mtu: 1300, addresses: [198.51.100.2/24]}}
  bridges: {br7: {}}
";

fn project(name: &str, netplan: &str) -> Project {
    let project = scripts(&[("after", "ip -4 -br address >/opt/seen", "")]);
    project.write(&format!("config/write_files/etc/netplan/{name}"), netplan);
    project.write(&format!("config/write_files/etc/netplan/{name}.stat"), "permissions: 600");
    project
}

fn debian(project: &Project, arguments: &[&str]) -> Guest {
    let guest = guest_for(project, &[BAKED, arguments].concat());
    // A container has no udev for `netplan apply` to reload.
    guest.put("/usr/local/sbin/udevadm", "#!/bin/sh\n", 0o755);
    guest
}

fn flatcar(project: &Project) -> Guest {
    let guest = Guest::flatcar(&project.build(&["--target", "ignition", "--agent", "baked"]));
    guest.bake_agent("/opt/bin");
    guest
}

#[track_caller]
fn failure(seen: &Observed) -> String {
    let report = seen.json("report");
    assert_eq!(report["verdict"], "failed");
    let step =
        report["steps"].as_array().unwrap().iter().find(|step| step["name"] == "network").unwrap();
    step["reason"].as_str().unwrap().to_owned()
}

#[test]
fn a_sound_network_is_up_before_the_scripts_and_lasts() {
    let project = project("60-bridge.yaml", BRIDGE);
    for guest in [debian(&project, &[]), flatcar(&project)] {
        for _ in 0..2 {
            let seen = guest.boot(&[REPORT, STATE, ("mtu", "cat /sys/class/net/br7/mtu")]);
            assert_eq!(
                (&seen.json("report")["verdict"], &*seen["mtu"]),
                (&"succeeded".into(), "1400")
            );
            assert_contains(&seen["state"], "203.0.113.0/24 via 198.51.100.9");
        }
        assert_contains(&guest.text("/opt/seen"), "198.51.100.1/24");
        assert_eq!(guest.text("/etc/netplan/60-bridge.yaml"), BRIDGE);
    }
}

#[test]
fn losing_the_default_route_is_rolled_back() {
    let guest = debian(&project("50-guest.yaml", NO_DEFAULT_ROUTE), &[]);
    let original = guest.text("/etc/netplan/50-guest.yaml");
    let seen = guest.boot(&[REPORT, STATE]);
    assert_eq!(
        failure(&seen),
        "the IPv4 default route is gone; rolled back to the earlier files and network"
    );
    assert_eq!((&*seen["state"], guest.text("/etc/netplan/50-guest.yaml")), (AS_BEFORE, original));
}

/// Here no daemon manages the link, so nothing but the agent can bring its address back.
#[test]
fn networkd_is_rolled_back_too_with_what_was_set_by_hand() {
    let project = project("60-bad.yaml", NO_DEFAULT_ROUTE);
    let by_hand = "bootcmd: ['ip link set uplink7 up; ip address add 192.0.2.2/24 dev uplink7; ip route add default via 192.0.2.1']";
    let guest = flatcar(project.write("config/cloud-config.yaml", by_hand));
    guest
        .put("/usr/lib/systemd/network/zz-default.network", "", 0o644)
        .link("/etc/systemd/system/systemd-networkd-wait-online.service", "/dev/null");
    let seen =
        guest.boot(&[REPORT, STATE, ("files", "ls /{etc,run}/systemd/network | grep netplan")]);
    assert_eq!(
        failure(&seen),
        "the IPv4 default route is gone; rolled back to the earlier files and network"
    );
    assert_eq!(
        (&*seen["state"], &*seen["files"]),
        (
            "uplink7@deadend UP 192.0.2.2/24\ndefault via 192.0.2.1 192.0.2.0/24 dev uplink7\n1500",
            ""
        )
    );
}

/// The stand-in listens on the guest's own second address, which the new file drops.
#[test]
fn losing_the_control_plane_is_rolled_back() {
    let netplan = "network:\n  ethernets: {uplink7: {addresses: [192.0.2.2/24], routes: [{to: default, via: 192.0.2.1}]}}\n";
    let guest =
        debian(&project("50-guest.yaml", netplan), &["--report-url", "http://192.0.2.53:22"]);
    let wait = "until pilotlight-agent status --json 2>/dev/null | grep -q 'rolled back'; do sleep 1; done";
    let seen = guest.boot(&[("wait", wait), REPORT, STATE]);
    assert_contains(
        &failure(&seen),
        "the control plane at 192.0.2.53:22 is no longer reachable; rolled back",
    );
    assert_eq!(seen["state"], AS_BEFORE);
}

#[test]
fn a_crash_in_the_middle_is_rolled_back() {
    let once_applied = "until ip -4 address | grep -q 198.51.100.2; do sleep 0.1; done";
    let killed = format!(
        "{once_applied}; pkill -KILL -f 'pilotlight-agent apply'; while pgrep -x pilotlight-agen >/dev/null; do sleep 0.1; done"
    );
    let guest = || debian(&project("50-guest.yaml", NO_DEFAULT_ROUTE), &[]);
    let after_kill = guest().boot(&[("wait", &killed), REPORT, STATE]);
    let cut = guest();
    cut.boot(&[("wait", &format!("{once_applied}; systemctl poweroff -ff"))]);
    for seen in [after_kill, cut.boot(&[REPORT, STATE])] {
        assert_eq!(
            failure(&seen),
            "interrupted by a reboot, a power cut or a kill; rolled back to the earlier files and network"
        );
        assert_eq!(seen["state"], AS_BEFORE);
    }
}

#[test]
fn an_invalid_file_changes_nothing_and_shows_no_secret() {
    let project =
        project("60-bad.yaml", "echo 'network: {ethernets: {uplink7: {pasword: hunter2}}}'");
    project.write("config/write_files/etc/netplan/60-bad.yaml.stat", "execute: remote");
    for guest in [debian(&project, &[]), flatcar(&project)] {
        let seen = guest.boot(&[REPORT, STATE]);
        assert_contains(&failure(&seen), "60-bad.yaml:1:");
        assert_contains(&failure(&seen), "pasword");
        assert_lacks(&format!("{}{}", seen["report"], seen["journal"]), "hunter2");
        assert_lacks(&seen["state"], "60-bad.yaml");
        assert_contains(&seen["state"], "default via 192.0.2.1");
    }
}

const EVERYTHING: &str = "network:
  version: 2
  renderer: networkd
  ethernets:
    a: {}
    b: {mtu: 9000, optional: true}
    c: {dhcp4: yes, accept-ra: no, link-local: []}
    d: {dhcp4: true, dhcp6: true, match: {macaddress: '02:00:00:00:00:01'}, link-local: [ipv4, ipv6]}
    e: {match: {name: 'enp*', driver: virtio_net}, gateway4: 192.0.2.1, addresses: [192.0.2.2/24, '2001:db8::2/64'], accept-ra: yes}
    f: {}
  bonds:
    bond0:
      interfaces: [a, b]
      macaddress: '02:00:00:00:00:02'
      parameters: {mode: active-backup, primary: a, mii-monitor-interval: 100, up-delay: 1s, down-delay: 200, min-links: 1,
        lacp-rate: fast, transmit-hash-policy: layer3+4, ad-select: stable, fail-over-mac-policy: none, gratuitous-arp: 2,
        primary-reselect-policy: better}
  bridges:
    br0: {interfaces: [f], parameters: {forward-delay: 4, priority: 7, ageing-time: 50, hello-time: 2s, max-age: 9}}
    br1: {parameters: {stp: false}}
    br2: {dhcp6: true}
  vlans:
    bond0.7:
      id: 7
      link: bond0
      mtu: 1400
      addresses: [10.0.1.10/24]
      nameservers: {addresses: [10.0.1.53, '2001:db8::53'], search: [a.example, b.example]}
      routes:
      - {to: default, via: 10.0.1.1, metric: 200, on-link: true}
      - {to: default, via: '2001:db8::1'}
      - {to: 10.1.0.0/16, table: 7, from: 10.0.1.10, mtu: 1300}
      - {to: 10.2.0.0/16, type: blackhole}
      - {to: 10.3.0.0/16, via: 10.0.1.2, scope: global}
";

/// Each section's settings, in no particular order. netplan 1.1 expresses `optional` in a drop-in
/// for the wait-online unit, and we do in the link's own file.
fn sections(text: &str) -> Vec<Vec<String>> {
    let settings = |section: &str| {
        let mut lines: Vec<String> = section
            .lines()
            .filter(|line| !line.is_empty() && *line != "RequiredForOnline=no")
            .map(|line| line.trim_start_matches('[').to_owned())
            .collect();
        lines.sort();
        lines
    };
    text.split("\n[").map(settings).collect()
}

#[test]
fn the_translation_is_what_netplan_generates() {
    let guest = Guest::container();
    guest
        .put("/scratch/etc/netplan/a.yaml", EVERYTHING, 0o600)
        .shell("netplan generate --root-dir /scratch");
    let generated = guest
        .changed("/scratch/run/systemd/network")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap());
    // A .link file acts only when udev first sees a device; its MTU is in the .network file too.
    let theirs: BTreeMap<_, _> = generated
        .filter(|entry| entry.path().extension().unwrap() != "link")
        .map(|entry| {
            (
                entry.file_name().into_string().unwrap(),
                sections(&std::fs::read_to_string(entry.path()).unwrap()),
            )
        })
        .collect();
    let network =
        Network::read([pilotlight_source::yaml::read(EVERYTHING, &Location::new("test"))
            .unwrap()
            .root]);
    assert!(network.untranslatable.is_empty(), "{:?}", network.untranslatable);
    let ours: BTreeMap<_, _> =
        network.networkd_files().into_iter().map(|(name, text)| (name, sections(&text))).collect();
    assert_eq!(ours.keys().collect::<Vec<_>>(), theirs.keys().collect::<Vec<_>>());
    let differences: Vec<_> =
        ours.values().zip(theirs.values()).filter(|(ours, theirs)| ours != theirs).collect();
    assert!(differences.is_empty(), "ours, and netplan's: {differences:?}");
}
