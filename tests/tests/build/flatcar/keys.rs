//! The other keys.

use super::convert;
use pilotlight_tests::project::Project;
use pilotlight_tests::{assert_contains, programs};
use serde_json::json;

#[test]
fn ntp_goes_to_the_client_that_the_platform_runs() {
    let config = "ntp: {servers: [a.example, '2001:db8::1'], pools: [p.example]}";
    let clients = [
        (
            "hetzner",
            "/etc/systemd/timesyncd.conf.d/60-butane-init.conf",
            "[Time]\nNTP=\nNTP=a.example 2001:db8::1 p.example\n",
        ),
        ("aws", "/etc/ntp.conf", "pool p.example iburst\n"),
        ("azure", "/etc/chrony/sources.d/60-pilotlight.sources", "server a.example iburst\n"),
    ];
    for (provider, path, content) in clients {
        let built = convert(config, &["--provider", provider]).ignition();
        assert_eq!(built.paths(), [path]);
        assert_contains(&built.content(path), content);
    }
    assert_eq!(convert(config, &[]).ignition().paths(), clients.map(|(_, path, _)| path));
    for nothing in ["{}", "{servers: }", "{enabled: false, servers: [a]}"] {
        assert!(convert(&format!("ntp: {nothing}"), &[]).ignition().paths().is_empty());
    }
}

#[test]
fn the_host_name_is_chosen_as_in_cloud_init() {
    let cases = [
        ("hostname: a.example", "a\n"),
        ("fqdn: b.example", "b\n"),
        ("hostname: a\nfqdn: b.example", "a\n"),
        ("hostname: a\nfqdn: b.example\nprefer_fqdn_over_hostname: true", "b.example\n"),
    ];
    for (config, name) in cases {
        assert_eq!(convert(config, &[]).ignition().content("/etc/hostname"), name);
    }
    assert!(convert("hostname: a\npreserve_hostname: true", &[]).ignition().paths().is_empty());
}

#[test]
fn mounts_are_units_and_format_nothing() {
    let built =
        convert("mounts: [[LABEL=a b, /var/lib/my-data], ['h:/x', /mnt/50%, nfs, ro, 0, 0]]", &[])
            .ignition();
    assert!(built.list("/storage/filesystems").is_empty());
    let unit = built.unit(r"var-lib-my\x2ddata.mount");
    assert_eq!(unit["enabled"], true);
    let expected = "What=/dev/disk/by-label/a\\x20b\nWhere=/var/lib/my-data\nType=auto\nOptions=defaults,nofail\n";
    assert_contains(unit["contents"].as_str().unwrap(), expected);
    assert_contains(
        built.unit(r"mnt-50\x25.mount")["contents"].as_str().unwrap(),
        "Where=/mnt/50%%\nType=nfs\nOptions=ro\n\n[Install]\nWantedBy=remote-fs",
    );
}

#[test]
fn ignition_wipes_only_an_exact_device_on_explicit_request() {
    let config = "fs_setup:
- {device: /dev/nvme0n1, partition: 2, filesystem: xfs, overwrite: true}
- {device: sdb, partition: none, filesystem: ext4, label: d}";
    let expected = json!({"filesystems": [
        {"device": "/dev/nvme0n1p2", "format": "xfs", "wipeFilesystem": true},
        {"device": "/dev/sdb", "format": "ext4", "label": "d"},
    ]});
    assert_eq!(convert(config, &[]).ignition().0["storage"], expected);
}

#[test]
fn coreos_keys_convert() {
    let built = convert(
        r#"users: [{name: ann, passwd: $6$A}]
write_files: [{path: /f, permissions: 600, content: '\$private_ipv4'}]
coreos:
  update: {reboot-strategy: off, group: beta}
  locksmith: {window_start: Thu 04:00, endpoint: 'http://a/%2F'}
  units:
  - {name: 10-a.network, content: "[Match]\nName=a\n"}
  - {name: a.service, enable: true, drop-ins: [{name: b.conf, content: "[Unit]\nAfter=c.service\n"}]}"#,
        &[],
    )
    .ignition();
    assert_eq!(
        json!([built.user("ann")["passwordHash"], built.file("/f")["mode"], built.content("/f")]),
        json!(["$6$A", 0o600, "$private_ipv4"])
    );
    assert_eq!(built.content("/etc/flatcar/update.conf"), "REBOOT_STRATEGY=off\nGROUP=beta\n");
    assert_eq!(built.content("/etc/systemd/network/10-a.network"), "[Match]\nName=a\n");
    let locksmith = built.unit("locksmithd.service");
    let environment = "[Service]\nEnvironment=\"LOCKSMITHD_ENDPOINT=http://a/%%2F\"\nEnvironment=\"REBOOT_WINDOW_START=Thu 04:00\"\n";
    assert_eq!(
        json!([locksmith["mask"], locksmith["dropins"][0]["contents"]]),
        json!([true, environment])
    );
    assert_eq!(built.unit("a.service")["dropins"][0]["name"], "b.conf");
}

#[test]
fn a_shell_variable_of_the_authors_own_is_no_placeholder() {
    let built = convert("runcmd: [private_ipv4=x, echo $private_ipv4]", &[]).ignition();
    assert_contains(&built.content("/var/lib/pilotlight/steps/runcmd.sh"), "echo $private_ipv4\n");
}

#[test]
fn packages_and_package_managers_are_judged() {
    convert("packages: [curl, docker.io]\npackage_update: true", &[])
        .said("provides curl, docker.io")
        .ignition();
    convert("packages: [curl, nginx, htop]", &[])
        .refused("stdin:1:11", "unsupported")
        .said("lacks nginx, htop")
        .said("--skip packages");
    let run = convert(
        "runcmd:\n- echo apt\n- true && sudo DEBIAN_FRONTEND=x apt-get install a\n- [snap, install, b]",
        &[],
    );
    run.warned("stdin:3:3", "missing-program").warned("stdin:4:3", "missing-program");
    assert_eq!(run.stderr.matches("warning").count(), 2);
    convert(
        "coreos: {fleet: {a: b}, units: [{name: fleet.service, command: start}]}",
        &["--skip", "coreos.fleet"],
    )
    .ignition();
}

#[test]
fn the_agent_is_embedded_or_pinned_and_must_be_static() {
    let agent = std::fs::read(programs::agent()).unwrap();
    let pinned = convert("runcmd: [a]", &["--agent", "https://a.example/agent"]).ignition();
    assert_contains(
        &pinned.content("/var/lib/pilotlight/agent.sh"),
        &pilotlight_system::digest::sha256(&agent),
    );
    let project = Project::new(&[("script", "#!/bin/sh\n")]);
    for (binary, problem) in [
        ("/bin/sh", "dynamically linked"),
        ("config/script", "no Linux program"),
        ("absent", "no agent here"),
    ] {
        project
            .build(&["--agent", "embed", "--agent-binary", binary])
            .refused(binary, "bad-agent")
            .said(problem);
    }
}
