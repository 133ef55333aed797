//! From a blank disk to a verified node, through real dnsmasq, iPXE and firmware.

use pilotlight_tests::guest::Vm;
use pilotlight_tests::project::Project;
use pilotlight_tests::server::{ADMIN, SEAL_KEY, Server, make_certificates};
use pilotlight_tests::{assert_contains, assert_lacks};
use std::fs;

const AWKWARD: &str = r"a && shell || b ; #c d\ e=f";
/// Stands in for an installed system: it writes `ON DISK` to the serial port, and halts.
const BOOT_SECTOR: &[u8] =
    b"\xba\xf8\x03\xb0O\xee\xb0N\xee\xb0 \xee\xb0D\xee\xb0I\xee\xb0S\xee\xb0K\xee\xf4\xeb\xfd";
const GATE: &str = "pilotlight status --url https://192.0.2.1:8443 --ca-file ca.pem --wait --expect w1 --timeout 9m";

fn rack() -> Project {
    let inventory = format!(
        "config: config
seal: true
agent: baked
report-url: https://192.0.2.1:8443
report-ca: ca.pem
boots:
  install:
    kernel: vmlinuz
    initrd: test-initrd.img
    args: [root=LABEL=medium rw console=ttyS0 mitigations=off, '{AWKWARD}']
    once: true
machines: [{{hostname: w1, macs: [52:54:00:00:00:01], serial: S 1, boot: install}}]"
    );
    let config = "pilotlight: {edition: 2, checks: [{run: 'grep -q Zq7x /etc/token'}]}
write_files: [{path: /etc/token, content: '${CLOUD_ENV_TOKEN}'}]
runcmd: [dd if=/opt/boot-sector of=/dev/disk/by-id/virtio-blank conv=fsync]";
    let mut sector = BOOT_SECTOR.to_vec();
    sector.resize(510, 0);
    let project = Project::new(&[("cloud-config.yaml", config)])
        .env("PILOTLIGHT_SEAL_KEY", SEAL_KEY)
        .env("CLOUD_ENV_TOKEN", "Zq7x-s3cret");
    let serve = format!(
        "export PILOTLIGHT_SEAL_KEY={SEAL_KEY} PILOTLIGHT_ADMIN_TOKEN={ADMIN}
        exec pilotlight serve --listen 192.0.2.1:8443 --tls-cert server.pem --tls-key server.key \
          --boot-listen 192.0.2.1:8080 --static-dir static --inventory inventory.yaml --artefacts out"
    );
    project.write("inventory.yaml", inventory).write("serve", serve);
    make_certificates(
        project.write("config/write_files/opt/boot-sector", [&sector, &b"\x55\xaa"[..]].concat()),
    );
    project.run(&["build", "inventory.yaml", "--all-servers", "-o", "out"]).bytes();
    project
}

fn until_it_says(pattern: &str) -> String {
    format!("until grep -aqE '{pattern}' \"$CONSOLE\"; do sleep 0.5; done")
}

fn reinstall(project: &Project) {
    Server::start(project, &["--inventory", "inventory.yaml"])
        .run(project, &["reinstall", "w1"])
        .bytes();
}

#[test]
fn under_bios_a_blank_machine_is_installed_once_and_again_on_request() {
    let (project, vm) = (rack(), Vm::bare());
    let gate = format!("PILOTLIGHT_ADMIN_TOKEN={ADMIN} {GATE}");
    let either = until_it_says("ON DISK|Kernel command line");
    let said = vm.boot_from_network(&project, "bios", &gate);
    assert_contains(
        &said,
        &format!("{AWKWARD} ds=nocloud;s=http://192.0.2.1:8080/api/v1/machines/w1/ "),
    );
    assert_contains(&said, "\n1 succeeded\n");
    assert_contains(&vm.boot_from_network(&project, "bios", &either), "ON DISK");

    // The same build, so the same ticket.
    reinstall(&project);
    let said = vm.boot_from_network(&project, "bios", &gate);
    assert_contains(&said, "key_handed_out: w1");
    assert_contains(&said, "\n1 succeeded\n");

    for file in ["pilotlight.db", "pilotlight.db-wal", "pilotlight.db-shm"] {
        let _ = fs::remove_file(project.path(file));
    }
    assert_contains(&vm.boot_from_network(&project, "bios", &either), "ON DISK");
}

#[test]
fn under_uefi_a_machine_reaches_the_kernel_and_the_disk() {
    let (project, vm) = (rack(), Vm::bare());
    // The firmware names each entry that it tries.
    let either =
        until_it_says("Boot[0-9A-F]{4} .UEFI Misc Device|Trying to unpack rootfs|Kernel panic");
    let said = vm.boot_from_network(&project, "uefi", &either);
    assert_contains(&said, "boot_held_back: w1 boots from its disk");
    assert_lacks(&said, "Kernel command line");

    reinstall(&project);
    let said = vm.boot_from_network(&project, "uefi", &either);
    for part in ["sent /usr/lib/ipxe/snponly.efi", AWKWARD, "Trying to unpack rootfs"] {
        assert_contains(&said, part);
    }

    let server = Server::start(&project, &["--inventory", "inventory.yaml"]);
    assert_eq!(server.request("POST /api/v1/machines/w1/installed", &[]).0, 204);
    drop(server);
    let said = vm.boot_from_network(&project, "uefi", &either);
    assert_contains(&said, "UEFI Misc Device");
    assert_lacks(&said, "Kernel command line");
}
