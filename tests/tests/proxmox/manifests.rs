//! Manifests as people keep them.

use super::*;

#[test]
fn every_saved_form_gives_the_same_plan() {
    let text = clones::manifests("memory: 2GiB");
    let site = Site::new(&text);
    let expected = site.plan();
    let utf16: Vec<u8> =
        [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let odd =
        format!("\u{feff}# ours\n\n{}---\n", text.replace("2GiB", "'2 gib'")).replace('\n', "\r\n");
    for bytes in [utf16, odd.into_bytes()] {
        site.project.write("vms.yaml", bytes);
        assert_eq!(site.plan(), expected);
    }
}

#[test]
fn a_directory_or_a_resources_file_names_the_manifests() {
    let site = Site::new("");
    site.project
        .write("fleet/vm/web.yaml", web(""))
        .write("fleet/vm/site/cloud-config.yaml", "packages: [git]");
    site.project
        .write("fleet/clusters/a/resources.yaml", "resources: [../../vm/web.yaml]")
        .write("fleet/.sops.yaml", "a: b");
    for path in ["fleet", "fleet/clusters/a/resources.yaml"] {
        assert_contains(site.run(&["plan", path]).text(), "1 to change, 0 unchanged");
    }
    site.apply_refuses("there is no VM or TemplateVM here");
}

#[test]
fn what_is_not_managed_is_named() {
    let container = "---\napiVersion: proxops/v1alpha1\nkind: LXC\n";
    let site = Site::new(
        &(web("replication: {}, hardware: {tpm: {version: v2.0}}, cpu: {flags: [aes]}")
            + container),
    );
    let run = site.run(&["plan", "vms.yaml"]);
    run.warned("vms.yaml:5:29", "unmanaged")
        .said("`spec.replication` is not managed")
        .said("`spec.hardware.tpm`");
    run.said("`spec.cpu.flags`").said("this LXC is not managed");
    assert_eq!(site.run(&["apply", "vms.yaml", "--strict"]).code, Some(1));
    site.assert_untouched();
}

#[test]
fn all_mistakes_come_at_once() {
    let site = Site::new(
        &(web("memory: 2048, cloud-init-data: {ssh-key: x}, networks: [{}]")
            + &manifest("VM", "web", 120, "node: n1")),
    );
    let run = site.run(&["apply", "vms.yaml"]);
    run.refused("vms.yaml:5:37", "bad-value")
        .said("give a size with its unit")
        .said("did you mean `ssh-keys`?");
    run.said("`spec.networks.bridge` is missing")
        .said("vmid 120 is also claimed")
        .said("`web` is also the name")
        .said("[duplicate-key]");
    Site::new(&web("").replace("n1", "../../access")).apply_refuses("`spec.node` is malformed");
}

#[test]
fn the_example_converges() {
    let site = Site::new("");
    site.proxmox
        .cluster()
        .files
        .insert("local:import/debian-13-genericcloud-amd64.qcow2".into(), Vec::new());
    let example = pilotlight_tests::repository("examples/proxmox.yaml");
    for arguments in [["apply", "--strict"], ["plan", "--detailed-exit-code"]] {
        site.run(&[&arguments[..], &[example.to_str().unwrap()]].concat()).text();
    }
    assert_eq!(site.proxmox.cluster().starts.len(), 2);
}
