//! A seed and its files, and the answers for Ubuntu's installer.

use super::*;
use pilotlight_tests::contents::NETWORK_CONFIG;

#[test]
fn network_config_of_both_versions() {
    for content in NETWORK_CONFIG.valid {
        assert_eq!(judge_named("network-config", content, &[]), "", "{content}");
        assert_eq!(judge_named("by-its-content.yaml", content, &[]), "", "{content}");
    }
    for (contents, severity) in
        [(NETWORK_CONFIG.invalid, "1 error "), (NETWORK_CONFIG.unknown, "1 warning ")]
    {
        for content in contents {
            let found = judge_named("network-config", content, &[]);
            assert!(found.starts_with(severity) && !found.contains(','), "{content}: {found}");
        }
    }
    assert_eq!(
        judge_named("network-config", "ethernets: {eth0: {dhcp4: true}}", &[]),
        "1 error missing-key"
    );
    assert_eq!(judge_named("network-config", "network: {config: disabled}", &[]), "");
}

#[test]
fn meta_data_and_vendor_data() {
    for (name, content, expected) in [
        ("meta-data", "", ""),
        ("meta-data", "{\"instance-id\": \"a\", \"rack\": 7}", ""),
        ("any.yaml", "instance-id: a\nlocal-hostname: b\n", ""),
        ("meta-data", "instance_id: a", "1 warning unknown-key"),
        ("meta-data", "instance-id=a", "1 error bad-value"),
        ("vendor-data", "", ""),
        ("vendor-data", "#cloud-config\nusers: [ann]\ntimezon: UTC", "3 error unknown-key"),
    ] {
        assert_eq!(judge_named(name, content, &[]), expected, "{name}: {content}");
    }
}

#[test]
fn a_config_directorys_network_config_goes_into_its_seed_which_is_checked_whole() {
    let network = "version: 2\nethernets: {eth0: {addresses: [192.0.2.1]}}\n";
    let project = Project::new(&[("packages", "git"), ("network-config", network)]);
    let wrong = ["network-config:2 error bad-syntax"];
    assert_eq!(findings(&project, &["config", "--target", "nocloud"]), wrong);
    project.build(&[]).warned("config/network-config", "ignored");
    for output in ["seed", "seed.iso"] {
        project.build(&["--target", "nocloud", "-o", output]).bytes();
    }
    assert_eq!(std::fs::read_to_string(project.path("seed/network-config")).unwrap(), network);
    assert_eq!(findings(&project, &["seed"]), wrong);
    assert_eq!(findings(&project, &["seed.iso"]), ["seed.iso (network-config):2 error bad-syntax"]);

    std::fs::remove_file(project.path("seed/network-config")).unwrap();
    std::fs::rename(project.path("seed/meta-data"), project.path("seed/metadata")).unwrap();
    assert_eq!(
        findings(&project, &["seed"]),
        ["seed:0 error missing-path", "metadata:0 error ignored"]
    );
}

#[test]
fn autoinstall_has_its_own_keys_and_a_cloud_config_within() {
    let config = |rest: &str| {
        format!(
            "autoinstall:\n  version: 1\n  identity: {{hostname: a, username: b, password: $6$c$d}}\n  {rest}"
        )
    };
    passes(&config("user-data: {runcmd: [a], users: [ann]}"));
    finds(&config("runcmd: [a]"), "5 error misplaced-key");
    finds(&config("late_commands: [a]"), "5 error unknown-key");
    finds(
        &config("late-commands: [echo a: b, \"echo 'c\"]"),
        "5 error command-is-map, 5 error shell-syntax",
    );
    finds(&config("user-data: {timezon: UTC}"), "5 error unknown-key");
    finds(&config("network: {version: 2, ethernets: {a: {dhcp4: maybe}}}"), "5 error bad-syntax");
    finds(
        "autoinstall: {identity: {hostname: a, username: b, password: hunter22}}",
        "2 error missing-key, 2 error plain-password",
    );
    assert_eq!(judge_named("autoinstall.yaml", config("locale: C"), &[]), "");
}

#[test]
fn a_patch_port_of_open_vswitch_is_a_link() {
    let bridging = |name: &str| {
        let config = format!(
            "version: 2\nopenvswitch: {{ports: [[left, right]]}}\nbridges: {{br0: {{interfaces: [{name}]}}}}\n"
        );
        judge_named("network-config", config, &[])
    };
    assert_eq!(bridging("right"), "");
    assert_eq!(bridging("middle"), "3 error bad-syntax");
}
