//! A clone never starts with its template's identity.

use super::*;
use pilotlight_tests::proxmox::Fault;

pub fn template() -> String {
    format!(
        "name: base\ntemplate: 1\ntags: golden;proxops\ndescription: the base\nscsi0: fast:base-8000-disk-0,size=10G
        ide2: fast:vm-8000-cloudinit,media=cdrom\nnet0: virtio=BC:24:11:00:00:01,bridge=vmbr0\nciuser: template
        sshkeys: {}\nnameserver: 198.51.100.53\nsearchdomain: template.test\nipconfig0: ip=198.51.100.9/24
        ipconfig1: ip=dhcp\ncipassword: template\ncicustom: user=local:snippets/template.yaml",
        encoded(&[9])
    )
}

pub fn manifests(spec: &str) -> String {
    let base = manifest("TemplateVM", "base", 8000, "disks: [{storage: fast, size: 10GiB}]");
    web(&format!("clone: base, hardware: {{cloud-init: {{enabled: true, storage: fast}}}}, {spec}"))
        + &base
}

fn site(spec: &str) -> Site {
    let site = Site::new(&manifests(spec));
    site.proxmox.cluster().add(8000, &template());
    site
}

#[test]
fn declared_keys_are_overwritten_and_the_rest_cleared_before_the_start() {
    let site = site("cloud-init-data: {ci-user: ops, ipconfigs: [{nic: 0, ip: dhcp}]}");
    let plan = site.plan();
    for line in [
        "clone base (8000) in full",
        "~ ciuser: template -> ops",
        "- searchdomain: template.test",
        "- cipassword: (hidden)",
    ] {
        assert_contains(&plan, line);
    }
    site.apply();
    assert_eq!(site.calls(), ["POST clone", "POST config", "PUT config", "POST start"]);
    assert_contains(&site.sent("description")[0], "unfinished");
    assert_eq!(
        site.sent("delete"),
        ["cicustom,cipassword,ipconfig1,nameserver,searchdomain,sshkeys", "description"]
    );
    assert_eq!(site.sent("ide2"), [""; 0]);
    let (_, started) = site.proxmox.cluster().starts.remove(0);
    assert_eq!(
        Vec::from_iter(started.keys()),
        ["ciuser", "ide2", "ipconfig0", "name", "net0", "scsi0", "smbios1", "tags"]
    );
    assert_eq!([&started["name"], &started["ciuser"], &started["tags"]], ["web", "ops", "proxops"]);
    assert_contains(&started["scsi0"], "vm-120-disk");
}

#[test]
fn a_template_and_its_clone_are_made_in_one_apply() {
    let site = Site::new(&manifests("pve-description: ours"));
    assert_contains(&site.plan(), "2 to change");
    site.apply();
    assert_eq!(site.vm(8000).get("template"), Some("1"));
    assert_eq!(site.sent("ide2"), ["fast:cloudinit"]);
    assert_eq!(site.vm(120).get("description"), Some("ours\n"));
    assert!(site.vm(120).is_running && !site.vm(8000).is_running);
}

#[test]
fn sops_a_half_made_clone_is_repaired_and_then_keeps_its_password() {
    let site = site("cloud-init-data: {ci-password-ref: cloud-init.passwords.web}").with_secrets();
    site.proxmox.cluster().inject("POST /nodes/n1/qemu/120/config", Fault::Partial(2));
    site.proxmox.cluster().inject("PUT /nodes/n1/qemu/120/config", Fault::Status(500));
    for _ in 0..2 {
        site.apply_fails("injected");
        assert_contains(site.vm(120).get("description").unwrap(), "unfinished");
        assert!(!site.vm(120).is_running);
    }
    site.apply();
    assert_eq!(site.proxmox.cluster().starts[0].1["cipassword"], format!("$5$salt${PASSWORD}"));
    assert_eq!(site.vm(120).get("cicustom"), None);

    site.proxmox
        .cluster()
        .vm(120)
        .set("cipassword", "changed by hand")
        .set("cicustom", "user=local:snippets/own.yaml");
    site.assert_settled();
}

#[test]
fn inherited_keys_are_cleared_on_the_drift_path_and_others_stay() {
    let site = site("state: stopped");
    let live = format!(
        "{OWNED}{DRIVE}searchdomain: template.test\nsshkeys: {}%0A\nciuser: by-hand\ncipassword: x",
        encoded(&[9])
    );
    site.proxmox.cluster().add(120, &live);
    site.apply();
    assert_eq!(site.calls(), ["POST config"]);
    assert_eq!(site.sent("delete"), ["searchdomain,sshkeys"]);
}

#[test]
fn the_sentinel_keeps_the_templates_keys_with_a_warning() {
    let site = site("cloud-init-data: {ssh-keys: ['*']}");
    assert_contains(&site.apply(), "warning: `\"*\"` keeps the template's SSH keys");
    assert_eq!(decoded(site.vm(120).get("sshkeys")), ssh_key(9));
    assert_contains(&site.plan(), "keeps the template's SSH keys");
}

#[test]
fn nothing_is_cloned_from_a_template_that_is_not_ours() {
    let site = site("");
    site.proxmox.cluster().vm(8000).set("tags", "theirs");
    site.apply_refuses("its template `base` is not ready");
}

#[test]
fn a_bad_clone_reference_is_refused() {
    Site::new(&web("clone: base")).apply_refuses("no TemplateVM is named `base`");
    Site::new(&manifests("").replacen("n1", "n2", 1))
        .apply_refuses("the template `base` is on n1, not n2");
    Site::new(&manifests("disks: [{storage: fast, size: 1GiB}]"))
        .apply_refuses("cannot stand beside `clone`");
}

#[test]
fn no_clone_is_made_that_could_not_get_its_drive() {
    for (key, value, reason) in [
        ("ide3", "none,media=cdrom", "would boot without its own identity"),
        ("protection", "1", "`protection` forbids"),
    ] {
        let site = site("");
        site.proxmox.cluster().vm(8000).set("ide2", "none,media=cdrom").set(key, value);
        site.apply_refuses(reason);
    }
}

#[test]
fn onboot_is_set_only_after_the_identity() {
    let site = site("options: {onboot: true}");
    site.apply();
    assert_eq!(
        Vec::from_iter(site.proxmox.cluster().writes()[2].form.keys()),
        ["digest", "onboot"]
    );
}
