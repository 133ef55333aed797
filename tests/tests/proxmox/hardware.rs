//! Creating VMs and templates; disks, NICs, power and `extra`.

use super::*;

#[test]
fn every_field_reaches_a_new_vm() {
    let site = Site::new(&web(
        "memory: 1.5GiB, cpu: {type: host, cores: 2}, pve-name: web.example.test, pve-description: \"a & b;\\nc=d+e\", tags: [Blue],
        disks: [{storage: fast, size: 10GiB, controller: virtio-scsi-single, iothread: true, discard: on, ssd: false, aio: native},
          {storage: slow, size: 513MiB, interface: virtio1}, {storage: fast, image: 'local:import/debian.qcow2', size: 20GiB}],
        networks: [{bridge: vmbr0, vlan: 7, rate-limit: 50, firewall: true, mac: 'bc:24:11:00:00:0a'}, {model: e1000, bridge: vmbr1, slot: net3}],
        hardware: {machine: i440fx, bios: ovmf, display: serial0, serial0: socket, sockets: 2, numa: true, cdrom: {iso: none},
          efi-disk: {storage: fast, size: 4MiB, template: 4m, secure-boot: enabled}, pci-devices: [{slot: hostpci0, mapping: gpu, pcie: true}]},
        options: {onboot: true, startup: order=2, protection: true, agent: true, acpi: true, tablet: false, hotplug: [disk, network], boot-order: [scsi0, net0]},
        extra: {ostype: l26, ciupgrade: false, balloon: 0, tpmstate0: 'fast:1,version=v2.0'}",
    ));
    site.proxmox.cluster().files.insert("local:import/debian.qcow2".into(), Vec::new());
    site.apply();
    assert_eq!(site.calls(), ["POST qemu", "PUT resize", "POST start"]);
    let config: String =
        site.vm(120).config.iter().map(|(key, value)| format!("{key}: {value}\n")).collect();
    let config = regex_lite::Regex::new(r"disk-\d+|AA:..:..").unwrap().replace_all(&config, "*");
    let expected = "acpi: 1\nagent: 1\nballoon: 0\nbios: ovmf\nboot: order=scsi0;net0\nciupgrade: 0\ncores: 2\ncpu: host
description: a & b;\nc=d+e\n\nefidisk0: fast:vm-120-*,efitype=4m,pre-enrolled-keys=1,size=1G\nhostpci0: mapping=gpu,pcie=1
hotplug: disk,network\nide2: none,media=cdrom\nmachine: pc\nmemory: 1536\nname: web.example.test
net0: virtio=bc:24:11:00:00:0a,bridge=vmbr0,firewall=1,rate=50,tag=7\nnet3: e1000=BC:24:11:*,bridge=vmbr1\nnuma: 1\nonboot: 1
ostype: l26\nprotection: 1\nscsi0: fast:vm-120-*,aio=native,discard=on,iothread=1,size=10G,ssd=0\nscsi2: fast:vm-120-*,size=20G
scsihw: virtio-scsi-single\nserial0: socket\nsmbios1: uuid=00000000-0000-4000-8000-000000000120\nsockets: 2\nstartup: order=2
tablet: 0\ntags: blue;proxops\ntpmstate0: fast:vm-120-*,size=1G,version=v2.0\nvga: serial0\nvirtio1: slow:120/vm-120-*.qcow2,size=516M\n";
    assert_eq!(config, expected);
    assert_lacks(&site.plan(), "anomaly");
}

#[test]
fn disks_are_added_and_grown_and_never_shrunk_moved_or_deleted() {
    let site = Site::with_web(
        "state: stopped, disks: [{storage: fast, size: 10GiB}, {storage: fast, size: 20GiB, discard: on}, {storage: fast, size: 5GiB},
         {storage: fast, size: 20GiB}, {storage: slow, size: 1GiB}]",
        "scsi0: fast:any-name,size=10240M\nscsi1: fast:vm-120-disk-1,cache=none,size=10G\nscsi2: fast:vm-120-disk-2,size=10G
         scsi3: slow:120/vm-120-disk-3.qcow2,size=10G\nsata0: fast:vm-120-disk-9,size=10G",
    );
    let before = site.vm(120);
    let said = site.apply();
    for anomaly in [
        "scsi2 has 10GiB, not 5GiB",
        "scsi3 holds slow:",
        "sata0 (fast:vm-120-disk-9) is not in the manifest",
        "3 anomalies",
    ] {
        assert_contains(&said, anomaly);
    }
    let after = site.vm(120);
    for slot in ["scsi0", "scsi2", "scsi3", "sata0", "unused0"] {
        assert_eq!(after.get(slot), before.get(slot));
    }
    assert_eq!(after.get("scsi1"), Some("fast:vm-120-disk-1,cache=none,discard=on,size=20G"));
    assert_eq!(site.sent("scsi4"), ["slow:1"]);
}

#[test]
fn nics_are_compared_on_model_bridge_and_what_is_pinned() {
    let live = "virtio=BC:24:11:00:00:01,bridge=vmbr0,firewall=1,mtu=9000,rate=10,tag=5";
    for (nic, from, to) in [
        ("bridge: vmbr0", "", ""),
        (
            "bridge: vmbr0, mac: 'bc:24:11:00:00:01', vlan: 5, rate-limit: 10.0, firewall: true",
            "",
            "",
        ),
        ("bridge: vmbr1", "vmbr0", "vmbr1"),
        ("bridge: vmbr0, model: e1000", "virtio", "e1000"),
        ("bridge: vmbr0, mac: 'BC:24:11:00:00:02'", ":01", ":02"),
        ("bridge: vmbr0, vlan: 6", "tag=5", "tag=6"),
        ("bridge: vmbr0, rate-limit: 20", "rate=10", "rate=20"),
        ("bridge: vmbr0, firewall: false", "firewall=1", "firewall=0"),
    ] {
        let site = Site::with_web(
            &format!("state: stopped, networks: [{{{nic}}}]"),
            &format!("net0: {live}"),
        );
        site.apply();
        assert_eq!(site.vm(120).get("net0").unwrap(), live.replace(from, to));
        assert_eq!(site.calls().is_empty(), from.is_empty());
    }
}

#[test]
fn power_is_apart_from_config() {
    let site = Site::with_web("", "");
    site.apply();
    site.want(&web("cpu: {cores: 4}"));
    site.apply();
    site.want(&web("cpu: {cores: 4}, state: stopped"));
    site.apply();
    assert_eq!(site.calls(), ["POST start", "POST config", "POST shutdown"]);
}

#[test]
fn defaults_pins_and_unowned_properties_are_no_drift() {
    Site::with_web(
        "state: stopped, memory: 2GiB, cpu: {type: host, cores: 1}, hardware: {machine: q35, bios: seabios}, options: {agent: true, acpi: true}",
        "memory: current=2048\ncpu: cputype=host,flags=+aes\nmachine: pc-q35-9.2\nagent: enabled=1,fstrim_cloned_disks=1\ntags: proxops;theirs",
    )
    .assert_settled();
}

#[test]
fn extra_is_passed_on_but_cannot_get_round_a_rule() {
    let site = Site::with_web("extra: {bootspeed: 1}", "");
    site.apply_fails("400: Parameter verification failed. bootspeed: property is not defined");
    assert!(!site.vm(120).is_running);
    for (extra, reason) in [
        ("delete: scsi0", "cannot be set here"),
        ("name: other", "is set by another field too"),
        ("scsi0: 'fast:vm-999-disk-0'", "could replace a volume"),
        ("cipassword: c0rrect", "would be a password in plain text"),
    ] {
        Site::with_web(&format!("extra: {{{extra}}}"), "").apply_refuses(reason);
    }
}

#[test]
fn a_vm_and_a_template_are_not_taken_for_each_other() {
    Site::with_web("", "template: 1").apply_refuses("this vmid is a template");
    let site = Site::new(&manifest("TemplateVM", "web", 120, ""));
    site.proxmox.cluster().add(120, OWNED).is_running = true;
    site.apply_refuses("this vmid is a running VM");
    Site::new(&manifest("TemplateVM", "base", 8000, "state: started"))
        .apply_refuses("a template cannot run");
}

#[test]
fn a_running_vms_disk_grows_while_an_option_is_pending() {
    let site = Site::with_web(
        "disks: [{storage: fast, size: 20GiB, discard: on}]",
        "scsi0: fast:vm-120-disk-0,size=10G",
    );
    site.proxmox.cluster().vm(120).is_running = true;
    site.apply();
    assert_eq!(site.vm(120).get("scsi0"), Some("fast:vm-120-disk-0,discard=on,size=20G"));
}

#[test]
fn an_efi_disk_is_never_relabelled() {
    let site = Site::with_web(
        "state: stopped, hardware: {efi-disk: {storage: fast, template: 4m}}",
        "efidisk0: fast:vm-120-disk-0,size=128K",
    );
    assert_contains(&site.apply(), "efidisk0 was made with another type");
    site.assert_untouched();
}

#[test]
fn a_pci_address_is_compared_but_cannot_be_written() {
    let spec =
        "state: stopped, hardware: {pci-devices: [{slot: hostpci0, device: '0000:0A:00.0'}]}";
    Site::with_web(spec, "hostpci0: 0000:0a:00.0,pcie=1").assert_settled();
    Site::with_web(spec, "").apply_refuses("make a resource mapping");
}

#[test]
fn a_start_under_ha_is_waited_for() {
    let site = Site::with_web("", "");
    site.proxmox.cluster().vm(120).is_under_ha = true;
    site.apply();
    assert_eq!(site.calls(), ["POST start"]);
}
