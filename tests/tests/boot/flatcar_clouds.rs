//! The stand-in for Flatcar, with what a cloud adds: its metadata, and services that start early.

use super::flatcar::convert;
use pilotlight_tests::assert_contains;
use pilotlight_tests::guest::Guest;

/// What Afterburn 5.10 writes, and the host name, id, private and public address that follow. `own` is
/// the guest's own value, and `-` a value that the node must refuse to guess.
#[rustfmt::skip]
const PLATFORMS: &[(&str, &str, &str)] = &[
    ("AKAMAI", "INSTANCE_ID=7 INSTANCE_LABEL=x PRIVATE_IPV4_0=10.0.0.1/32 PUBLIC_IPV4_0=198.51.100.1/32", "own 7 10.0.0.1 198.51.100.1"),
    ("ALIYUN", "EIPV4=198.51.100.1 HOSTNAME=h INSTANCE_ID=7 IPV4_PRIVATE=10.0.0.1", "h 7 10.0.0.1 198.51.100.1"),
    ("AWS", "PUBLIC_HOSTNAME=x HOSTNAME=h INSTANCE_ID=7 IPV4_LOCAL=10.0.0.1 IPV4_PUBLIC=198.51.100.1", "h 7 10.0.0.1 198.51.100.1"),
    ("AWS", "HOSTNAME=h INSTANCE_ID=7 IPV4_LOCAL=10.0.0.1", "h 7 10.0.0.1 -"),
    ("AZURE", "IPV4_DYNAMIC=10.0.0.1 IPV4_VIRTUAL=198.51.100.1 VMSIZE=x", "own - 10.0.0.1 198.51.100.1"),
    ("CLOUDSTACK", "INSTANCE_ID=7 IPV4_LOCAL=10.0.0.1 IPV4_PUBLIC=198.51.100.1 PUBLIC_HOSTNAME=x LOCAL_HOSTNAME=h", "h 7 10.0.0.1 198.51.100.1"),
    ("DIGITALOCEAN", "HOSTNAME=h IPV4_ANCHOR_0=10.9.9.9 IPV4_PRIVATE_0=10.0.0.1 IPV4_PUBLIC_0=198.51.100.1", "h - 10.0.0.1 198.51.100.1"),
    ("EXOSCALE", "INSTANCE_ID=7 LOCAL_HOSTNAME=h LOCAL_IPV4=10.0.0.1 PUBLIC_IPV4=198.51.100.1", "h 7 10.0.0.1 198.51.100.1"),
    ("GCP", "HOSTNAME=h IP_EXTERNAL_0=198.51.100.1 IP_LOCAL_0=10.0.0.1", "h - 10.0.0.1 198.51.100.1"),
    ("HETZNER", "HOSTNAME=h INSTANCE_ID=7 PRIVATE_IPV4_0=10.0.0.1 PUBLIC_IPV4=198.51.100.1", "h 7 10.0.0.1 198.51.100.1"),
    ("IBMCLOUD", "INSTANCE_ID=7 LOCAL_HOSTNAME=h", "h 7 own -"),
    ("IBMCLOUD_CLASSIC", "INSTANCE_ID=7 LOCAL_HOSTNAME=h", "h 7 own -"),
    ("KUBEVIRT", "HOSTNAME=h INSTANCE_ID=7 IPV4=10.0.0.1", "h 7 10.0.0.1 10.0.0.1"),
    ("OPENSTACK", "HOSTNAME=h INSTANCE_ID=x INSTANCE_UUID=7 IPV4_LOCAL=10.0.0.1 IPV4_PUBLIC=198.51.100.1", "h 7 10.0.0.1 198.51.100.1"),
    ("ORACLECLOUD", "HOSTNAME=h INSTANCE_ID=7", "h 7 own -"),
    ("PACKET", "HOSTNAME=h IPV4_PRIVATE_0=10.0.0.1 IPV4_PUBLIC_GATEWAY_0=10.9.9.9 IPV4_PUBLIC_0=198.51.100.1", "h - 10.0.0.1 198.51.100.1"),
    ("POWERVS", "INSTANCE_ID=7 LOCAL_HOSTNAME=h", "h 7 own -"),
    ("PROXMOXVE", "HOSTNAME=h INSTANCE_ID=7", "h 7 own own"),
    ("SCALEWAY", "HOSTNAME=h INSTANCE_ID=7 IPV4_PRIVATE=10.0.0.1 IPV4_PUBLIC=198.51.100.1", "h 7 10.0.0.1 198.51.100.1"),
    ("UPCLOUD", "HOSTNAME=h INSTANCE_ID=7", "h 7 own -"),
    ("VULTR", "HOSTNAME=h INSTANCE_ID=7", "h 7 own -"),
];

#[test]
fn each_platforms_metadata_gives_the_right_values() {
    let config = "## template: jinja\n#cloud-config\nwrite_files:\n\
        - {path: /opt/1, content: '{{ ds.meta_data.hostname }}'}\n\
        - {path: /opt/2, content: '{{ instance_id }}'}\n\
        - {path: /opt/3, content: '{{ ds.meta_data.local_ipv4 }}'}\n\
        - {path: /opt/4, content: '{{ ds.meta_data.public_ipv4 }}'}\n";
    let guest = Guest::flatcar(&convert(config, &[]));
    guest.metadata("");
    let mut expected = Vec::new();
    for (index, (platform, lines, values)) in PLATFORMS.iter().enumerate() {
        let lines = lines.split(' ').map(|line| format!("AFTERBURN_{platform}_{line}\n"));
        guest.put(&format!("/platforms/{index:02}"), lines.collect::<String>(), 0o644);
        expected.push(values.to_string());
    }
    // The step runs again for each platform, with one file at a time holding its token.
    let probe = r#"for platform in /platforms/*; do
      cp "$platform" /metadata; systemctl reset-failed; systemctl restart coreos-metadata
      n=0
      for name in ds_meta_data_hostname instance_id ds_meta_data_local_ipv4 ds_meta_data_public_ipv4; do
        n=$((n + 1))
        echo "__PILOTLIGHT_${name}__" >/opt/$n
        sh /var/lib/pilotlight/steps/placeholders.sh 2>/dev/null || echo - >/opt/$n
      done
      cat /opt/[1-4] | sed -E 's/^(guest|192\.0\.2\.2)$/own/' | xargs
    done"#;
    let seen = guest.boot(&[("values", probe)]);
    assert_eq!(seen["values"].lines().collect::<Vec<_>>(), expected);
}

#[test]
fn a_metadata_service_that_is_down_at_first_is_waited_for() {
    let config = "## template: jinja\n#cloud-config\n\
        bootcmd: ['echo $INSTANCE_ID >/opt/id']\n\
        runcmd: ['echo $public_ipv4 {{ ds.meta_data.local_hostname.split(\".\")[0] }} >/opt/seen']\n";
    let guest = Guest::flatcar(&convert(config, &[]));
    guest.metadata(
        "AFTERBURN_GCP_HOSTNAME=w1.c.shop.internal\nAFTERBURN_GCP_IP_EXTERNAL_0=198.51.100.1\n",
    );
    guest.put("/metadata-outage", "1\n2\n3\n", 0o644);
    let seen = guest.boot(&[("machine", "cat /etc/machine-id")]);
    assert_eq!(seen["failed-units"], "");
    assert_eq!(guest.text("/opt/seen"), "198.51.100.1 w1\n");
    // GCE names no instance id.
    assert_eq!(guest.text("/opt/id").trim(), seen["machine"]);
}

#[test]
fn a_service_keeps_its_state_on_the_mount_beneath_it() {
    // Like Flatcar's, it waits for `network.target` alone, and its client waits for it.
    let service = "[Unit]\nAfter=network.target\n[Service]\n\
        ExecStartPre=sh -c 'mkdir -p /var/lib/containerd; echo up >>/var/lib/containerd/state'\n\
        ExecStart=sleep infinity\n";
    for bootcmd in ["[]", "[sleep 1]", "['docker pull x']"] {
        let config = format!(
            "#cloud-config\nbootcmd: {bootcmd}\nmounts: [[tmpfs, /var/lib/containerd, tmpfs, nofail]]\n"
        );
        let guest = Guest::flatcar(&convert(&config, &[]));
        guest.put("/usr/lib/systemd/system/containerd.service", service, 0o644);
        let wanted = "[Unit]\nWants=containerd.service\n";
        guest.put("/usr/lib/systemd/system/multi-user.target.d/containerd.conf", wanted, 0o644);
        guest.put("/usr/bin/docker", "#!/bin/sh\nexec systemctl start containerd\n", 0o755);
        for _ in 0..2 {
            let seen = guest.boot(&[
                ("state", "systemctl start containerd; cat /var/lib/containerd/state"),
                ("type", "findmnt -no FSTYPE /var/lib/containerd"),
            ]);
            assert_eq!((&*seen["failed-units"], &*seen["state"]), ("", "up"), "{bootcmd}");
            assert_contains(&seen["type"], "tmpfs");
        }
        let has_written_beneath = guest.changed("/var/lib/containerd/state").exists();
        assert_eq!(has_written_beneath, bootcmd.contains("docker"), "{bootcmd}");
    }
}
