//! Cases in which Proxmox's own source says what has to happen.

use super::*;
use pilotlight_tests::proxmox::Fault;

const NIC: &str = "net0: e1000=BC:24:11:00:00:01,bridge=vmbr0\n";

#[test]
fn a_running_guest_keeps_its_nic_unless_the_manifest_replaces_it() {
    let site = Site::with_web("networks: [{bridge: vmbr1}, {bridge: vmbr0}]", NIC);
    site.proxmox.cluster().vm(120).is_running = true;
    assert_lacks(&site.apply(), "another model");
    assert_eq!(site.vm(120).unplugged, [""; 0]);
    assert_contains(site.vm(120).get("net1").unwrap(), "virtio=");
    for change in ["model: virtio", "mac: 'BC:24:11:00:00:02'"] {
        site.want(&web(&format!("networks: [{{bridge: vmbr1, {change}}}]")));
        assert_eq!(site.plan_json()["vms"][0]["consequences"][0]["code"], "nic-replaced");
    }
}

#[test]
fn the_drive_or_seed_can_leave_ide_which_ovmf_guests_may_miss() {
    let specs = [
        "hardware: {bios: ovmf, cdrom: {iso: none}, cloud-init: {enabled: true, storage: fast SLOT}}",
        "hardware: {bios: ovmf, cdrom: {iso: none}}, config: {path: config, storage: shared SLOT}",
    ];
    for spec in specs {
        assert_contains(&Site::new(&web(&spec.replace("SLOT", ""))).plan(), "warning: under OVMF");
        let site = Site::new(&web(&spec.replace("SLOT", ", slot: scsi1")));
        let said = site.apply() + &site.plan();
        assert_lacks(&said, "warning");
        assert_lacks(&said, "anomaly");
        assert_contains(site.vm(120).get("scsi1").unwrap(), "media=cdrom");
        assert_eq!(site.vm(120).get("ide2"), Some("none,media=cdrom"));
    }
}

#[test]
fn the_drive_and_the_cdrom_never_share_a_slot() {
    let hardware = "cdrom: {iso: none}, cloud-init: {enabled: true, storage: fast, slot: ide3}";
    let spec = format!(
        "disks: [{{storage: fast, size: 1GiB, interface: ide2}}], hardware: {{{hardware}}}"
    );
    Site::new(&web(&spec)).apply_refuses("the CD-ROM needs ide3 too");
}

#[test]
fn a_new_vm_hears_of_migration_and_not_of_its_host_keys() {
    let spec = web("config: {path: config, storage: local}");
    let said = Site::new(&spec).apply();
    assert_contains(&said, "so the VM cannot migrate");
    assert_lacks(&said, "host keys");
    let single = Site::new(&spec);
    single.proxmox.cluster().nodes = vec!["n1"];
    assert_lacks(&single.apply(), "migrate");
}

#[test]
fn a_busy_cluster_is_asked_again() {
    let messages = [
        "cfs-lock 'storage-fast' error: got lock request timeout",
        "got timeout",
        "got no worker upid - start worker failed",
    ];
    for message in messages {
        let site = Site::new(&web(""));
        site.proxmox.cluster().inject("POST /nodes/n1/qemu", Fault::Says(message));
        site.proxmox.cluster().inject("status/start", Fault::Says(message));
        assert_contains(&site.apply(), "looking again");
    }
}

#[test]
fn an_error_without_json_keeps_its_reason() {
    let cases = [
        (Fault::Bare(500, "No space left on device\n"), "500: No space left on device"),
        (Fault::Bare(403, ""), "needs Datastore.AllocateTemplate on /storage/local"),
    ];
    for (fault, reason) in cases {
        let site = Site::new(&web("config: {path: config, storage: local}"));
        site.proxmox.cluster().inject("upload", fault);
        assert_lacks(&site.apply_fails(reason).stderr, "before 2025");
    }
}

#[test]
fn a_stopped_vm_is_adopted_as_stopped_during_its_backup() {
    let site = Site::with_web("", "lock: backup");
    assert_contains(site.run(&["adopt"]).text(), "state: stopped");
}

#[test]
fn plan_knows_what_no_token_may_do() {
    let cases = [
        ("extra: {args: -x}", "", "no token may write args"),
        ("extra: {hookscript: 'local:snippets/x'}", "", "no token may write hookscript"),
        ("extra: {affinity: 0-3}", "", "no token may write affinity"),
        ("extra: {usb0: 'host=1234:5678'}", "", "no token may write usb0"),
        ("hardware: {serial0: /dev/ttyS0}", "", "no token may write serial0"),
        (
            "hardware: {pci-devices: [{slot: 0, mapping: gpu}]}",
            "hostpci0: 0000:01:00",
            "holds a device of the host",
        ),
        ("disks: [{storage: fast, image: 'local:iso/x.img'}]", "", "content of the type `iso`"),
    ];
    for (spec, live, reason) in cases {
        let site = Site::with_web(spec, live);
        site.proxmox.cluster().files.insert("local:iso/x.img".to_owned(), Vec::new());
        let run = site.run(&["plan", "vms.yaml"]);
        assert_eq!(run.code, Some(1), "{spec}");
        assert_contains(&run.all(), reason);
    }
    Site::with_web("extra: {args: -x}", "args: -x").apply();
}

#[test]
fn secure_boot_is_changed_in_place_with_a_warning() {
    let disk = "fast:vm-120-disk-1,efitype=4m,ms-cert=2023k,pre-enrolled-keys=1,size=4M";
    let site = Site::with_web(
        "hardware: {efi-disk: {storage: fast, secure-boot: disabled}}",
        &format!("efidisk0: {disk}"),
    );
    assert_contains(&site.apply(), "warning: only the setting changes");
    assert_eq!(site.vm(120).get("efidisk0"), Some(&*disk.replace("keys=1", "keys=0")));
}
