//! Disks under the whole of Ignition, with the agent and without.

use pilotlight_tests::assert_contains;
use pilotlight_tests::guest::Vm;
use pilotlight_tests::programs::output_of;
use pilotlight_tests::project::Project;
use std::process::Command;

fn vm(config: &str, agent: &str) -> Vm {
    let config = config.replace("DISK-", "/dev/disk/by-id/virtio-");
    Vm::flatcar(&Project::new(&[]).run_with_input(
        &["build", "-", "--target", "ignition", "--agent", agent],
        config.as_bytes(),
    ))
}

/// A disk with an ext4 file system that holds the file `precious`, in a partition or not.
fn add_used_disk(vm: &mut Vm, name: &str, partitioned: bool) {
    let (image, data) = (vm.add_disk(name, 1 << 30), Project::new(&[("precious", name)]));
    let script = match partitioned {
        true => {
            "echo ,500M | sfdisk -q --label gpt \"$0\" && mkfs.ext4 -qF -L old -d \"$1\" -E offset=1048576 \"$0\" 500M"
        }
        false => "mkfs.ext4 -qF -L old -d \"$1\" \"$0\"",
    };
    output_of(Command::new("sh").args(["-c", script]).arg(image).arg(data.path("config")));
}

#[test]
fn the_agent_prepares_blank_disks_and_keeps_data() {
    let config = "#cloud-config
disk_setup:
  DISK-blank: {table_type: gpt, layout: [75, [25, 82]]}
  DISK-kept: {table_type: gpt, layout: true, overwrite: true}
  DISK-whole: {layout: true}
  DISK-reused: {table_type: mbr, layout: [50, 50], overwrite: true}
fs_setup:
- {device: DISK-blank, filesystem: xfs, label: fresh}
- {device: DISK-blank, partition: 2, filesystem: swap, label: paging}
- {device: DISK-kept, filesystem: ext4, label: other}
- {device: DISK-whole, partition: none, filesystem: xfs}
mounts:
- [LABEL=fresh, /var/lib/my-data]
- [LABEL=paging, none, swap]
- [DISK-kept, /mnt/kept]
- [DISK-whole, /mnt/whole]
swap: {filename: /var/swap.img, size: 16M}
runcmd: ['findmnt -no FSTYPE /var/lib/my-data >/opt/seen']
";
    let mut vm = vm(config, "embed");
    vm.add_disk("blank", 1 << 30);
    for (name, partitioned) in [("kept", true), ("whole", false), ("reused", true)] {
        add_used_disk(&mut vm, name, partitioned);
    }
    let seen = vm.boot(&[
        ("layout", "for disk in blank reused; do lsblk -rno SIZE,PTTYPE,FSTYPE /dev/disk/by-id/virtio-$disk | xargs; done"),
        ("data", "awk 1 /opt/seen /mnt/{kept,whole}/precious"),
        ("swap", "swapon --show=NAME --noheadings | sort | xargs"),
        ("report", "/opt/bin/pilotlight-agent status --json"),
    ]);
    assert_eq!(seen["layout"], "1G gpt 768M gpt xfs 254M gpt swap\n1G dos 512M dos 511M dos");
    assert_eq!(seen["data"], "xfs\nkept\nwhole");
    assert_eq!(seen["swap"], "/dev/vdc2 /var/swap.img");
    let report = seen.json("report");
    let failed: Vec<_> = report["steps"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|step| step["outcome"] != "succeeded")
        .collect();
    assert_eq!((failed.len(), &report["verdict"]), (1, &"failed".into()));
    assert_contains(
        failed[0]["reason"].as_str().unwrap(),
        "holds other data (ext4), which is kept",
    );
}

#[test]
fn ignition_alone_formats_a_blank_disk_and_keeps_a_matching_one() {
    let config = "#cloud-config
fs_setup:
- {device: DISK-blank, partition: none, filesystem: ext4, label: fresh}
- {device: DISK-kept, partition: 1, filesystem: ext4, label: old}
mounts: [[LABEL=fresh, /mnt/fresh], [LABEL=old, /mnt/kept]]
";
    let mut vm = vm(config, "none");
    vm.add_disk("blank", 1 << 30);
    add_used_disk(&mut vm, "kept", true);
    let seen = vm.boot(&[("data", "findmnt -no FSTYPE /mnt/fresh; cat /mnt/kept/precious")]);
    assert_eq!((&*seen["failed-units"], &*seen["data"]), ("", "ext4\nkept"));
}
