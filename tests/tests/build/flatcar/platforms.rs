//! Where Flatcar, or a cloud under it, differs from what a cloud-config takes for granted.

use super::convert;
use pilotlight_tests::{assert_contains, assert_lacks};

#[test]
fn only_the_whole_word_asks_for_an_instance_id() {
    let built = convert("bootcmd: [echo $MY_INSTANCE_ID_2]", &[]).ignition();
    assert!(!built.paths().contains(&"/var/lib/pilotlight/steps/placeholders.sh"));
}

#[test]
fn an_instance_id_is_refused_where_the_cloud_names_none() {
    let config = "## template: jinja\n#cloud-config\nwrite_files:\n- {path: /opt/a, content: '{{ v1.instance_id }}'}";
    for provider in ["azure", "gce", "digitalocean"] {
        convert(config, &["--provider", provider]).refused("", "template").said("no instance id");
        convert("bootcmd: [echo $INSTANCE_ID]", &["--provider", provider]).bytes();
    }
    for provider in ["aws", "hetzner", "openstack"] {
        convert(config, &["--provider", provider]).bytes();
    }
}

#[test]
fn the_sudo_group_is_a_warning_unless_a_rule_decides() {
    convert("users: [{name: ann, groups: [sudo]}]", &[])
        .warned("", "differs")
        .said("ALL=(ALL) ALL");
    convert("groups: [{sudo: [ann]}]\nusers: [ann]", &[]).warned("", "differs");
    for fields in ["primary_group: sudo", "groups: [sudo], sudo: 'ALL=(postgres) ALL'"] {
        convert(&format!("users: [{{name: ann, {fields}}}]"), &[]).warned("", "differs");
    }
    for rule in ["ALL=(ALL) ALL", "ALL=(ALL) NOPASSWD:ALL"] {
        let config = format!("users: [{{name: ann, groups: [sudo], sudo: '{rule}'}}]");
        assert_lacks(&convert(&config, &[]).stderr, "warning");
    }
}

#[test]
fn files_that_flatcar_overrules_are_named() {
    let file = |path: &str| format!("write_files: [{{path: {path}, content: '#', append: true}}]");
    let bundle = file("/etc/ssl/certs/ca-certificates.crt");
    convert(&bundle, &[]).refused("", "unwritable-path").said("`ca_certs`");
    convert(&file("/etc/sudoers"), &[]).refused("", "unwritable-path").said("/etc/sudoers.d");
    for hosts in [&file("/etc/hosts"), "manage_etc_hosts: localhost"] {
        convert(hosts, &["--provider", "gce"]).warned("", "differs").said("at each boot");
        assert_lacks(&convert(hosts, &["--provider", "aws"]).stderr, "GCE");
    }
    for symlink in ["/etc/environment", "/etc/chrony/chrony.conf"] {
        assert!(!convert(&file(symlink), &[]).ignition().paths().contains(&symlink));
    }
}

#[test]
fn beside_a_coreos_key_accounts_follow_coreos_cloudinit() {
    let users = "users: [{name: app, system: true}, {name: root, passwd: $6$A}]";
    let built = convert(&format!("coreos: {{update: {{group: beta}}}}\n{users}"), &[]).ignition();
    assert!(built.user("app")["noCreateHome"].is_null());
    assert_eq!(built.user("root")["passwordHash"], "$6$A");
    assert_eq!(convert(users, &[]).ignition().user("app")["noCreateHome"], true);
}

#[test]
fn a_service_of_the_authors_waits_for_the_mount_that_it_names() {
    let config = "mounts: [[/dev/sdb1, /srv/data, ext4]]\nwrite_files:\n\
        - {path: /etc/systemd/system/db.service, content: \"[Service]\\nExecStart=/opt/db --dir=/srv/data/db\"}\n\
        - {path: /etc/systemd/system/web.service, content: \"[Service]\\nExecStart=/opt/web /srv/database\"}";
    let built = convert(config, &[]).ignition();
    let unit = built.unit("srv-data.mount")["contents"].as_str().unwrap();
    assert_contains(unit, "Before=db.service\n");
    assert_lacks(unit, "web.service");
}

#[test]
fn cluster_apis_disk_entries_convert() {
    let azure =
        "fs_setup: [{device: ephemeral0.1, filesystem: ext4, label: ephemeral0, replace_fs: ntfs}]";
    convert(azure, &[]).said("/mnt/resource").bytes();
    convert(azure, &["--provider", "aws"]).refused("", "bad-value");

    let gpt = "disk_setup: {/dev/sdb: {table_type: gpt, layout: [[10, 0c], [10, 85], [80, 8302]]}}";
    let plan =
        convert(gpt, &["--agent", "baked"]).ignition().content("/var/lib/pilotlight/plan.json");
    for guid in ["ebd0a0a2-b9e5", "5dfbf5f4-2848", "933ac7e1-2eb4"] {
        assert_contains(&plan, guid);
    }
    convert(&gpt.replace("gpt", "mbr"), &["--agent", "baked"]).refused("", "bad-value");
}

#[test]
fn a_service_that_comes_before_others_waits_for_its_mount_and_not_for_our_steps() {
    let cases = [
        ("[Service]\\nStateDirectory=pg", true),
        ("[Unit]\\nBefore=app.service\\n[Service]\\nWorkingDirectory=/var/lib/pg/data", false),
        (
            "[Service]\\nWorkingDirectory=/var/lib/pg/data\\n[Install]\\nWantedBy=network-online.target",
            false,
        ),
    ];
    for (unit, waits_for_steps) in cases {
        let config = format!(
            "mounts: [[/dev/sdb, /var/lib/pg/data, ext4]]\nwrite_files:\n\
            - {{path: /etc/systemd/system/pg.service, content: \"{unit}\"}}\n\
            - {{path: /etc/docker/daemon.json, content: '{{\"data-root\": \"/var/lib/pg/data/docker\"}}'}}"
        );
        let built = convert(&config, &[]).ignition();
        let text = |name: &str| built.unit(name)["contents"].as_str().unwrap();
        assert_contains(
            text("var-lib-pg-data.mount"),
            "Before=docker.service\nBefore=pg.service\n",
        );
        assert_eq!(
            text("pilotlight-early.service").contains("pg.service"),
            waits_for_steps,
            "{unit}"
        );
    }
}
