//! A config directory, delivered as a seed image. `boot/proxmox.rs` boots one.

use super::*;
use pilotlight_tests::proxmox::Fault;

const SPEC: &str =
    "networks: [{bridge: vmbr0}], config: {path: config, storage: local, env: {ROLE: web}},
    cloud-init-data: {ci-user: ops, ipconfigs: [{nic: 0, ip: 192.0.2.20/24}]}";

#[test]
fn only_a_changed_config_changes_the_seed_and_the_instance_id_stays() {
    let site = Site::new(&web(SPEC));
    site.project.write("config/packages", "first-package\n");
    site.apply();
    assert_eq!(site.calls(), ["POST qemu", "POST upload", "POST config", "POST start"]);
    let (first, image) = site.attached_seed();
    let mac = site.vm(120).get("net0").unwrap()[7..24].to_lowercase();
    for part in [
        "CIDATA",
        "first-package",
        "name: ops",
        "192.0.2.20/24",
        &mac,
        "\"instance-id\": \"pilotlight-pve-120\"",
    ] {
        assert!(image.contains(part), "{part}");
    }
    assert_eq!(site.vm(120).get("ciuser"), None);

    site.project.write("home/.ssh/mine.pub", ssh_key(5));
    site.assert_settled();

    site.project.write("config/packages", "second-package\n");
    let said = site.apply();
    assert_contains(&said, "the instance id stays");
    assert_lacks(&said, "restart from Proxmox");
    let (second, image) = site.attached_seed();
    assert_ne!(first, second);
    assert!(
        image.contains("second-package")
            && image.contains("\"instance-id\": \"pilotlight-pve-120\"")
    );

    site.proxmox.cluster().files.clear();
    site.apply();
    assert_eq!(site.attached_seed(), (second, image));
}

#[test]
fn sops_the_password_travels_as_a_hash() {
    let site =
        Site::new(&web(&SPEC.replace("ci-user: ops", "ci-password-ref: cloud-init.passwords.web")))
            .with_secrets();
    site.apply();
    let (_, image) = site.attached_seed();
    assert!(image.contains("$6$") && !image.contains("c0rrect"));
    assert_eq!(site.sent("cipassword"), [""; 0]);
}

#[test]
fn it_is_refused_beside_proxmoxs_own_drive() {
    let reason = "cloud-init reads only one seed";
    Site::new(&web(&format!("{SPEC}, hardware: {{cloud-init: {{enabled: true, storage: fast}}}}")))
        .apply_refuses(reason);
    Site::with_web(SPEC, "scsi1: fast:vm-120-cloudinit,media=cdrom").apply_refuses(reason);
    let clone = Site::new(
        &(web(&format!("clone: base, {SPEC}")) + &manifest("TemplateVM", "base", 8000, "")),
    );
    clone.proxmox.cluster().add(8000, &clones::template());
    clone.apply_refuses(reason);
}

#[test]
fn a_clone_does_not_start_without_its_seed() {
    let site = Site::new(
        &(web(&format!("clone: base, {SPEC}")) + &manifest("TemplateVM", "base", 8000, "")),
    );
    site.proxmox
        .cluster()
        .add(8000, &clones::template())
        .set("ide2", "local:iso/pilotlight-8000-0123.iso,media=cdrom");
    site.proxmox.cluster().inject("/upload", Fault::TaskFails);
    site.apply_fails("injected");
    assert!(!site.vm(120).is_running);
    site.apply();
    assert_contains(&site.proxmox.cluster().starts[0].1["ide2"], "local:iso/pilotlight-120-");
}

#[test]
fn going_back_to_the_drive_detaches_the_seed() {
    let site = Site::with_web(
        "hardware: {cloud-init: {enabled: true, storage: fast}}",
        "ide2: local:iso/pilotlight-120-0123.iso,media=cdrom",
    );
    site.apply();
    assert_eq!(
        [site.vm(120).get("ide2"), site.vm(120).get("ide3")],
        [Some("fast:vm-120-cloudinit,media=cdrom"), None]
    );
}

#[test]
fn a_broken_config_or_storage_stops_it_beforehand() {
    Site::new(&web(&SPEC.replace("local", "fast"))).apply_refuses("`fast` does not take `iso`");
    let site = Site::new(&web(SPEC));
    site.project
        .write("config/nameservers", "not-an-address\n")
        .write("config/cloud-config.yaml", "user: {name: other}\n");
    site.apply_refuses("config/nameservers:1:1: error[bad-nameserver]");
    site.apply_refuses("`user` is also set by the cloud-init data");
}

#[test]
fn a_boot_order_may_name_the_seed() {
    let site = Site::new(&web(&format!("{SPEC}, options: {{boot-order: [net0, ide2]}}")));
    site.apply();
    assert_eq!(site.vm(120).get("boot"), Some("order=net0;ide2"));
}

#[test]
fn keys_that_would_reach_no_user_are_refused() {
    let site =
        Site::new(&web(&SPEC.replace("ci-user: ops", &format!("ssh-keys: ['{}']", ssh_key(1)))));
    site.project.write("config/cloud-config.yaml", "users: [{name: app}]\n");
    site.apply_refuses("this leaves out the default user");
}

#[test]
fn a_vm_that_would_never_report_is_refused() {
    for fields in ["report-url: ''", "report-ca: ca.pem"] {
        let spec = SPEC.replace("env:", &format!("agent: baked, {fields}, env:"));
        Site::new(&web(&spec)).apply_refuses("would never report");
    }
}

#[test]
fn the_seed_does_not_depend_on_where_the_manifest_stands() {
    let spec = SPEC.replace("env:", "agent: baked, env:");
    let site = Site::new(&web(
        &spec.replace("ci-user: ops", &format!("ci-user: ops, ssh-keys: ['{}']", ssh_key(1)))
    ));
    let said = site.apply();
    let revision = said.split_once("with revision ").unwrap().1.lines().next().unwrap();
    assert_contains(&site.attached_seed().1, &format!("\"revision\":\"{revision}\""));
    let manifest = std::fs::read_to_string(site.project.path("vms.yaml")).unwrap();
    site.project.write("moved.yaml", format!("# A comment.\n\n{manifest}"));
    site.run(&["plan", "moved.yaml", "--detailed-exit-code"]).text();
}

#[test]
fn a_mistake_in_the_options_or_the_login_is_shown_in_the_manifest() {
    let site = Site::new(&web(&SPEC.replace("env:", "report-url: 'https://a.test', env:")));
    site.apply_refuses("vms.yaml:");
    site.apply_refuses("report-url: only the agent can report");
    site.apply_refuses("the key `agent` of `config`");
    let site = Site::new(&web(&SPEC.replace("ci-user: ops", "ci-user: '1234'")));
    assert_contains(&site.run(&["plan", "vms.yaml"]).all(), "vms.yaml:");
}
