//! A key that the table calls converted has an effect: without it, the target's output is another.

use pilotlight_tests::project::Project;

/// The last key of each is the one on trial. The keys before it are those that it needs.
#[rustfmt::skip]
const USES: &[&[&str]] = &[
    &["write_files: [{path: /etc/a}]"],
    &["bootcmd: [a]"],
    &["runcmd: [a]"],
    &["final_message: a"],
    &["power_state: {mode: reboot}"],
    &["users: [ann]"],
    &["user: ann"],
    &["groups: [ops]"],
    &["password: a"],
    &["chpasswd: {users: [{name: root, type: RANDOM}]}"],
    &["ssh_pwauth: true"],
    &["ssh_authorized_keys: [KEY]"],
    &["users: [{name: ann, ssh_authorized_keys: [KEY]}]", "disable_root: true"],
    &["ssh_keys: {ed25519_private: a, ed25519_public: b}"],
    &["disk_setup: {/dev/sdb: {table_type: gpt, layout: true}}"],
    &["fs_setup: [{device: /dev/sdb1, filesystem: ext4}]"],
    &["mounts: [[data, /data]]", "device_aliases: {data: /dev/sdb1}"],
    &["mounts: [[/dev/sdb1, /data]]"],
    &["mounts: [[/dev/sdb1, /data]]", "mount_default_fields: [null, null, xfs, ro, '0', '2']"],
    &["swap: {filename: /swap, size: 1G}"],
    &["growpart: {mode: auto}"],
    &["resize_rootfs: true"],
    &["packages: [curl]"],
    &["package_update: true"],
    &["package_upgrade: true"],
    &["package_upgrade: true", "package_reboot_if_required: true"],
    &["apt: {sources: {a: {source: 'deb http://192.0.2.1/ a b'}}}"],
    &["hostname: a"],
    &["fqdn: a.test"],
    &["hostname: a", "fqdn: b.test", "prefer_fqdn_over_hostname: true"],
    &["hostname: a", "preserve_hostname: true"],
    &["hostname: a", "create_hostname_file: false"],
    &["manage_etc_hosts: true"],
    &["resolv_conf: {nameservers: [192.0.2.53]}", "manage_resolv_conf: true"],
    &["manage_resolv_conf: true", "resolv_conf: {nameservers: [192.0.2.53]}"],
    &["timezone: CET"],
    &["ntp: {servers: [a.test]}"],
    &["locale: C"],
    &["random_seed: {data: a}"],
    &["ca_certs: {trusted: ['-----BEGIN CERTIFICATE-----']}"],
    &["ca-certs: {trusted: ['-----BEGIN CERTIFICATE-----']}"],
    &["pilotlight: {checks: [{port: 22}]}"],
    &["coreos: {update: {group: beta}}"],
];

const KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";

/// The manual's table is written from the compiler's, and a test there keeps the two the same.
fn converted_in_column(column: usize) -> Vec<&'static str> {
    let mut keys = Vec::new();
    for row in include_str!("../../../docs/keys.md").lines() {
        let cells: Vec<&str> = row.split('|').map(str::trim).collect();
        if cells.get(column).is_some_and(|cell| cell.starts_with("Converted")) {
            keys.push(cells[1].trim_matches('`'));
        }
    }
    keys
}

#[test]
fn each_converted_key_changes_the_output_or_gets_a_word() {
    let project = Project::new(&[]);
    for (target, column) in [("ignition", 4), ("script", 5)] {
        let build = |lines: &[&str]| {
            let user_data = format!("#cloud-config\n{}\n", lines.join("\n")).replace("KEY", KEY);
            let arguments = ["build", "-", "--target", target, "--agent", "baked"];
            project.run_with_input(&arguments, user_data.as_bytes())
        };
        let keys = converted_in_column(column);
        assert!(keys.contains(&"runcmd"), "the table has moved");
        for key in keys {
            let lines = USES
                .iter()
                .find(|lines| lines.last().unwrap().starts_with(&format!("{key}:")))
                .unwrap_or_else(|| panic!("add a use of `{key}` to this test"));
            let (with, without) = (build(lines), build(&lines[..lines.len() - 1]));
            let has_effect = with.code == Some(0) && with.stdout != without.stdout;
            let is_named = with.stderr.contains(&format!("stdin:{}:", lines.len() + 1));
            assert!(has_effect || is_named, "{target} drops `{key}`: {}", with.stderr);
        }
    }
}
