//! The built-in `ceph-osd` module.

use pilotlight_tests::assert_contains;
use pilotlight_tests::guest::Vm;
use pilotlight_tests::project::Project;

/// Lays out a disk, puts data on its first partition, and runs the module twice.
fn scenario(disk: &str, layout: &str, before: &str) -> String {
    format!(
        r#"disk=$(readlink -f /dev/disk/by-id/virtio-{disk})
printf '{layout}' | sfdisk -q "$disk"; udevadm settle
mkfs.ext4 -q -d /etc/cloud "$disk"1; {before}
sum() {{ head -c 8M "$disk"1 | md5sum; }}
data=$(sum)
for run in 1 2; do
  CEPH_OSD_DEVICE=$disk CEPH_OSD_ROOT_GIB=5 /opt/lok8s/ceph-osd-partition.sh >"/out/{disk}-log-$run" 2>&1
  echo "exit $?"; tables+=("$(sfdisk -d "$disk")")
done
[ "${{tables[0]}}" = "${{tables[1]}}" ] && [ "$data" = "$(sum)" ] && echo intact
partx -gro NR,START,NAME "$disk" | xargs"#
    )
}

#[test]
fn carves_each_kind_of_disk_and_keeps_data() {
    let project =
        Project::new(&[("cloud-config.yaml", "package_update: false\npackage_upgrade: false\n")]);
    let built = project.build(&[
        "--modules",
        "ceph-osd",
        "--env",
        "CEPH_OSD_ROOT_GIB=5",
        "--skip",
        "packages",
    ]);
    let mut vm = Vm::default();
    vm.guest.seed(built.bytes());

    let bluestore = r#"printf 'bluestore block device\n' | dd of="$disk"2 status=none conv=fsync"#;
    let cases = [
        (
            "metal",
            r"label: gpt\n,3G\n,3G\n",
            "",
            "exit 0\nexit 0\nintact\n1 2048 2 6293504 3 12584960 rook-osd",
        ),
        ("full", r"label: gpt\n,3G\n,\n", "", "exit 1\nexit 1\nintact\n1 2048 2 6293504"),
        ("osd", r"label: gpt\n,3G\n,1G\n", bluestore, "exit 0\nexit 0\nintact\n1 2048 2 6293504"),
        ("mbr", r"label: dos\n,3G\n", "", "exit 0\nexit 0\nintact\n1 2048 2 6293504 5 6295552"),
        (
            "logical",
            r"label: dos\n,1G\n,2G,5\n2101248,1G\n",
            "",
            "exit 0\nexit 0\nintact\n1 2048 2 2099200 5 2101248 6 4200448",
        ),
    ];
    let scripts = cases.map(|(disk, layout, before, _)| (disk, scenario(disk, layout, before)));
    let mut probes: Vec<(&str, &str)> =
        scripts.iter().map(|(disk, script)| (*disk, script.as_str())).collect();
    for disk in cases.map(|(disk, ..)| disk).into_iter().chain(["bare"]) {
        vm.add_disk(disk, 8 << 30);
    }
    let root = "CEPH_OSD_ROOT_GIB=5 /opt/lok8s/ceph-osd-partition.sh >/out/root-log 2>&1; echo \"exit $?\"
        partx -gro NR,START,END,NAME /dev/vda | xargs; df -BG --output=size / | tail -n 1 | xargs; blkid -p -s TYPE /dev/vda2";
    let bare = "export CEPH_OSD_DEVICE=/dev/disk/by-id/virtio-bare; mkfs.ext4 -q $CEPH_OSD_DEVICE
        /opt/lok8s/ceph-osd-partition.sh; blkid -p -o value -s TYPE $CEPH_OSD_DEVICE";
    probes.extend([("root", root), ("bare", bare)]);

    let seen = vm.boot(&probes);
    seen.assert_cloud_init_is_clean();
    assert_eq!(seen["root"], "exit 0\n1 2048 10485759 2 10485760 16775168 rook-osd\n5G");
    for (disk, .., expected) in cases {
        assert_eq!(seen[disk], expected, "{disk}");
    }
    assert_contains(&seen["bare"], "holds data outside any partition; skipping\next4");
    assert_contains(&seen["osd-log-1"], "is an OSD already");
    assert_contains(&seen["full-log-1"], "less than 1 GiB free");
}
