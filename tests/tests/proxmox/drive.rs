//! The cloud-init drive, and the CD-ROM beside it.

use super::*;

const WANTED: &str = "state: stopped, hardware: {cloud-init: {enabled: true, storage: fast}}";

#[test]
fn is_written_into_an_empty_ide2_once() {
    for (storage, volume) in
        [("fast", "fast:vm-120-cloudinit"), ("slow", "slow:120/vm-120-cloudinit.qcow2")]
    {
        let site = Site::with_web(&WANTED.replace("fast", storage), "");
        site.apply();
        site.apply();
        assert_eq!(site.sent("ide2"), [format!("{storage}:cloudinit")]);
        assert_eq!(site.vm(120).get("ide2").unwrap(), format!("{volume},media=cdrom"));
    }
}

#[test]
fn one_on_another_pool_or_bus_is_an_anomaly_and_stays() {
    for (live, anomaly) in [
        ("ide2: slow:120/vm-120-cloudinit.qcow2,media=cdrom", "is on `slow`, not `fast`"),
        ("scsi1: fast:vm-120-cloudinit,media=cdrom", "is on scsi1, not on IDE"),
        (
            "ide2: fast:vm-120-disk-0,size=8G",
            "ide2 holds fast:vm-120-disk-0, so the VM gets no cloud-init drive",
        ),
    ] {
        let site = Site::with_web(WANTED, live);
        assert_contains(&site.plan(), anomaly);
        assert_contains(&site.apply(), anomaly);
        assert_eq!(site.run(&["apply", "vms.yaml", "--strict"]).code, Some(1));
        site.assert_untouched();
    }
}

#[test]
fn a_storage_without_images_is_refused_beforehand() {
    Site::new(&web(&WANTED.replace("fast", "local")))
        .apply_refuses("`local` does not take `images`");
    Site::new(&web(&WANTED.replace("fast", "typo"))).apply_refuses("n1 has no storage `typo`");
}

#[test]
fn the_block_needs_enabled_and_storage() {
    Site::new(&web("hardware: {cloud-init: {enabled: true}}"))
        .apply_refuses("`spec.hardware.cloud-init.storage` is missing");
    Site::new(&web("hardware: {cloud-init: {storage: fast}}"))
        .apply_refuses("`spec.hardware.cloud-init.enabled` is missing");
    let site = Site::new(&web("hardware: {cloud-init: {enabled: false, storage: fast}}"));
    site.apply();
    assert_eq!(site.vm(120).get("ide2"), None);
}

#[test]
fn the_cdrom_is_in_ide2_or_beside_the_drive_in_ide3() {
    let iso = "---\napiVersion: proxops/v1alpha1\nkind: ISO\nmetadata: {name: tools}\nspec: {storage: local, filename: tools.iso}\n";
    for (drive, slot) in [("", "ide2"), ("cloud-init: {enabled: true, storage: fast}", "ide3")] {
        let site =
            Site::new(&(web(&format!("hardware: {{cdrom: {{iso: tools}}, {drive}}}")) + iso));
        site.apply_refuses("n1 has no volume local:iso/tools.iso");
        site.proxmox.cluster().files.insert("local:iso/tools.iso".into(), Vec::new());
        site.apply();
        assert_eq!(site.sent(slot), ["local:iso/tools.iso,media=cdrom"]);
        assert_eq!(site.sent("cdrom"), [""; 0]);
    }
}

#[test]
fn a_live_cdrom_moves_to_ide3_before_the_drive_is_written() {
    let site = Site::with_web(
        WANTED,
        "ide2: local:iso/a.iso,media=cdrom,size=366K\nscsi0: fast:vm-120-disk-0,size=8G\nboot: order=scsi0;ide2",
    );
    site.proxmox.cluster().files.insert("local:iso/a.iso".into(), Vec::new());
    site.apply();
    let vm = site.vm(120);
    assert_eq!(vm.get("ide3"), Some("local:iso/a.iso,media=cdrom,size=366K"));
    assert_eq!(vm.get("ide2"), Some("fast:vm-120-cloudinit,media=cdrom"));
    assert_eq!(vm.get("boot"), Some("order=scsi0;ide3"));
    assert_eq!(site.proxmox.cluster().writes()[0].form["delete"], "ide2");
}

#[test]
fn data_without_any_drive_is_an_anomaly() {
    assert_contains(
        &Site::with_web("cloud-init-data: {ci-user: ops}", "").plan(),
        "the guest never sees its cloud-init data",
    );
}
