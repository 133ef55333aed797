//! The seed that `pve apply` uploads, under real cloud-init.

use pilotlight_tests::guest::Guest;
use pilotlight_tests::programs::output_of;
use pilotlight_tests::project::{Project, ssh_key};
use pilotlight_tests::proxmox::Proxmox;
use std::process::Command;

const MANIFEST: &str = "apiVersion: proxops/v1alpha1\nkind: VM\nmetadata: {name: web}\nspec:
  node: n1\n  vmid: 120
  networks: [{bridge: vmbr0, mac: 'BC:24:11:00:00:20'}]
  config: {path: config, storage: local}
  cloud-init-data:
    ci-user: ops
    ssh-key-refs: [cloud-init.ssh-keys.one]
    ci-password-ref: cloud-init.passwords.web
    nameservers: [192.0.2.53]
    search-domains: [example.test]
    ipconfigs: [{nic: 0, ip: 192.0.2.20/24, gateway: 192.0.2.1, ip6: '2001:db8::20/64'}]
";
const SET_MAC: &str = "[Unit]\nDefaultDependencies=no\nBefore=cloud-init-local.service
[Service]\nType=oneshot\nExecStart=ip link set uplink7 address bc:24:11:00:00:20\n";
/// Without udev, networkd misses that cloud-init has renamed the link.
const RESTART: &str = "systemctl restart systemd-networkd; /usr/lib/systemd/systemd-networkd-wait-online -i eth0 --timeout 20";
const LOG_IN: &str =
    "perl -e '$hash = (getpwnam q(ops))[1]; print crypt(q(a b:c), $hash) eq $hash'";

fn deliver(proxmox: &Proxmox, project: &Project, guest: &Guest) {
    proxmox.run(project, &["apply", "vms.yaml", "--secrets", "secrets.yaml"]).text();
    insert_seed(proxmox, project, guest);
}

/// A container cannot mount the image, so its files go into the seed directory.
pub fn insert_seed(proxmox: &Proxmox, project: &Project, guest: &Guest) {
    let volume =
        proxmox.cluster().vm(120).get("ide2").unwrap().split(',').next().unwrap().to_owned();
    project.write("seed.iso", &proxmox.cluster().files[&volume]);
    let directory = guest.seed(b"").changed("/var/lib/cloud/seed/nocloud");
    output_of(
        Command::new("bsdtar").arg("-xf").arg(project.path("seed.iso")).arg("-C").arg(directory),
    );
}

#[test]
fn sops_the_seed_carries_config_login_and_network_and_provisions_once() {
    let project = super::scripts(&[("count.sh", "#!/bin/sh\necho ran >>/root/runs\n", "")]);
    let secrets =
        format!("cloud-init: {{ssh-keys: {{one: {}}}, passwords: {{web: 'a b:c'}}}}", ssh_key(1));
    project.write("vms.yaml", MANIFEST).encrypt("secrets.yaml", &secrets, &[]);
    let (proxmox, guest) = (Proxmox::start(), Guest::container());
    // netplan matches a link by its permanent MAC, which a container's link lacks.
    let networkd = "system_info: {network: {renderers: [networkd], activators: [networkd]}}";
    guest.put("/etc/cloud/cloud.cfg.d/99_network.cfg", networkd, 0o644);
    std::fs::remove_file(guest.changed("/etc/netplan/50-guest.yaml")).unwrap();
    guest.put("/etc/systemd/system/mac.service", SET_MAC, 0o644);
    guest.link("/etc/systemd/system/cloud-init-local.service.wants/mac.service", "../mac.service");

    deliver(&proxmox, &project, &guest);
    let seen = guest.boot(&[
        ("name", "hostname"),("restart", RESTART),
        ("keys", "cat ~ops/.ssh/authorized_keys; grep -c 'Please login as the user' /root/.ssh/authorized_keys"),
        ("password", LOG_IN),
        ("network", "ip -br addr show eth0 scope global | grep -o '[^ ]*20/[^ ]*'; ip route show default | cut -d' ' -f3"),
        ("dns", "grep -E '^(nameserver|search)' /run/systemd/resolve/resolv.conf"),
    ]);
    seen.assert_cloud_init_is_clean();
    assert_eq!([&seen["name"], &seen["password"]], ["web", "1"]);
    assert_eq!(seen["keys"], format!("{}\n1", ssh_key(1)));
    assert_eq!(seen["network"], "192.0.2.20/24\n2001:db8::20/64\n192.0.2.1");
    assert_eq!(seen["dns"], "nameserver 192.0.2.53\nsearch example.test");

    project.write("config/write_files/etc/later", "x");
    deliver(&proxmox, &project, &guest);
    assert_eq!(proxmox.cluster().files.len(), 2);
    assert_eq!(guest.boot(&[("runs", "cat /root/runs")])["runs"], "ran");
}
