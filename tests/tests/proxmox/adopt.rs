//! Manifests from live VMs.

use super::*;
use pilotlight_tests::project::parse_yaml;
use pilotlight_tests::sops::KEYS;
use serde_json::json;

fn fleet() -> Site {
    let site = Site::new("");
    let mut cluster = site.proxmox.cluster();
    cluster.add(8000, &clones::template()).set("tags", "golden");
    let full = format!(
        "name: web\nmemory: 3000\ncpu: host,flags=+aes\ncores: 4\nsockets: 2\nmachine: pc-q35-9.2\nbios: ovmf\nagent: 1,fstrim_cloned_disks=1
        efidisk0: fast:vm-120-disk-0,efitype=4m,size=528K\nscsi0: fast:vm-120-disk-1,cache=none,discard=on,size=2252M\nscsihw: virtio-scsi-pci
        scsi5: /dev/disk/by-id/ata-1,size=100G\nide0: local:iso/a.iso,media=cdrom\n{DRIVE}boot: order=scsi0;net0\nhotplug: 1\nostype: l26
        net0: virtio=BC:24:11:00:00:02,bridge=vmbr0,mtu=9000,rate=12.5,tag=5\nhostpci0: mapping=gpu\ndescription: no: 'yes' # é\nciuser: 007
        sshkeys: {}\nnameserver: 192.0.2.53\nsearchdomain: a.test,b.test\nipconfig0: ip=dhcp,ip6=auto\nciupgrade: 0\nstartup: order=1,up=30",
        encoded(&[1, 2])
    );
    cluster.add(120, &full).is_running = true;
    cluster.add(
        121,
        &format!(
            "name: twin\nscsi1: fast:vm-121-cloudinit,media=cdrom\nsshkeys: {}",
            encoded(&[1, 3])
        ),
    );
    cluster.add(122, "name: twin\nboot: cdn");
    cluster.add(123, "").node = "n2".into();
    cluster.add(200, "").is_container = true;
    drop(cluster);
    site
}

fn adopted(site: &Site, file: &str) -> Value {
    parse_yaml(&std::fs::read_to_string(site.project.path(&format!("out/{file}.yaml"))).unwrap())
}

#[test]
fn adopt_then_plan_shows_only_the_tag() {
    let site = fleet();
    let run = site.run(&["adopt"]);
    site.assert_untouched();
    assert_lacks(&run.all(), "AAAA");
    site.want(run.text());
    let plan = site.plan_json();
    assert_eq!(plan["summary"]["to_change"], 5);
    for vm in plan["vms"].as_array().unwrap() {
        let (from, to) = if vm["vmid"] == 8000 {
            (json!("golden"), "golden;proxops")
        } else {
            (Value::Null, "proxops")
        };
        assert_eq!(
            vm["actions"],
            json!([{"action": "configure", "changes": [{"key": "tags", "from": from, "to": to}]}])
        );
    }
    assert_lacks(&site.run(&["apply", "vms.yaml", "--take-over"]).stderr, "warning");
    site.assert_settled();
}

#[test]
fn keys_become_the_sentinel_and_gaps_are_reported() {
    let site = fleet();
    let run = site.run(&["adopt", "-o", "out"]);
    for gap in [
        "base (8000 on n1): gap: cipassword",
        "base (8000 on n1): gap: cicustom",
        "web (120 on n1): gap: ciupgrade",
        "web (120 on n1): gap: ide0, scsi5, searchdomain: not in the manifest",
        "200 on n1: gap: containers",
    ] {
        run.said(gap);
    }
    assert_eq!(
        adopted(&site, "vm/web")["spec"]["cloud-init-data"],
        json!({"ci-user": "007", "ssh-keys": ["*"], "nameservers": ["192.0.2.53"], "ipconfigs": [{"nic": 0, "ip": "dhcp", "ip6": "auto"}]})
    );
    let template = adopted(&site, "templatevm/base").to_string();
    for part in ["cipassword", "*****", "snippets"] {
        assert_lacks(&template, part);
    }
    assert_eq!(adopted(&site, "vm/twin-121")["spec"]["hardware"]["cloud-init"]["slot"], "scsi1");
    assert_lacks(site.run(&["plan", "out"]).text(), "the cloud-init drive is on");
}

#[test]
fn an_edited_manifest_is_not_overwritten() {
    let site = fleet();
    site.project.write("out/vm/web.yaml", "edited: true");
    assert_eq!(
        site.run(&["adopt", "-o", "out"])
            .said("web.yaml exists and differs")
            .said("4 adopted, 1 failed")
            .code,
        Some(1)
    );
    assert_eq!(adopted(&site, "vm/web"), json!({"edited": true}));
    assert_eq!(site.run(&["adopt", "--vmid", "555"]).said("there is no VM 555").code, Some(1));
}

#[test]
fn sops_keys_become_refs_only_if_all_are_known() {
    let site = fleet().with_secrets();
    let before = std::fs::read(site.project.path("secrets.yaml")).unwrap();
    site.run(&["adopt", "-o", "out"]).text();
    let data = |file: &str| adopted(&site, file)["spec"]["cloud-init-data"].clone();
    assert_eq!(
        data("vm/web")["ssh-key-refs"],
        json!(["cloud-init.ssh-keys.one", "cloud-init.ssh-keys.two"])
    );
    assert_eq!(data("vm/twin-121"), json!({"ssh-keys": ["*"]}));
    assert_eq!(std::fs::read(site.project.path("secrets.yaml")).unwrap(), before);
}

#[test]
fn sops_reads_what_adopt_secrets_wrote_with_each_recipient() {
    let site = fleet();
    let one = ssh_key(1);
    for (file, plain, rule) in [
        (
            "a.yaml",
            format!(
                "# top\ncloud-init:\n  ssh-keys:\n    # about one\n    one: {one}\n  passwords: {{web: c0rrect}}\nlist: [1, true]"
            ),
            "",
        ),
        ("b.yaml", "secrets: {token: c0rrect}".to_owned(), "--mac-only-encrypted"),
        (
            "c.yaml",
            "cloud-init: {passwords: {web: c0rrect}}".to_owned(),
            "--encrypted-regex=^passwords$",
        ),
        ("d.yaml", "cloud-init: {ssh-keys: {}}\nz: 1".to_owned(), ""),
        ("e.json", r#"{"cloud-init": {"passwords": {"web": "c0rrect"}}, "n": 1.5}"#.to_owned(), ""),
    ] {
        let recipients = [KEYS, "second.txt"].map(|key| site.project.age_key(key)).join(",");
        let arguments = ["--encrypt", "--in-place", "--age", &recipients, rule, file];
        site.project
            .write(file, &plain)
            .sops(KEYS, &Vec::from_iter(arguments.into_iter().filter(|word| !word.is_empty())));
        let decrypted = |key: &str| -> Value {
            serde_json::from_str(
                &site.project.sops(key, &["decrypt", "--output-type", "json", file]),
            )
            .unwrap()
        };
        let mut expected = decrypted(KEYS);

        let run = site.run(&["adopt", "--adopt-secrets", "--secrets", file]);
        assert_lacks(run.text(), "*");
        for seed in [1, 2, 3, 9].into_iter().filter(|seed| !plain.contains(&ssh_key(*seed))) {
            let key = ssh_key(seed);
            let hashed =
                format!("sshpki\0{}", key.split(' ').take(2).collect::<Vec<_>>().join("\0"));
            expected["cloud-init"]["ssh-keys"]
                [format!("adopted-{:.16}", pilotlight_system::digest::sha256(hashed.as_bytes()))] =
                key.into();
        }
        assert_eq!(
            [decrypted(KEYS), decrypted("second.txt")],
            [expected.clone(), expected],
            "{file}"
        );

        assert_eq!(
            site.project.sops(KEYS, &["decrypt", file]).contains("# about one"),
            file == "a.yaml"
        );

        let once = std::fs::read(site.project.path(file)).unwrap();
        assert_eq!(site.run(&["adopt", "--adopt-secrets", "--secrets", file]).text(), run.text());
        assert_eq!(std::fs::read(site.project.path(file)).unwrap(), once);
    }
}
