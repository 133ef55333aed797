//! `try --image`, as an ordinary user, on images that boot through their own GRUB.

use pilotlight_tests::guest::write_cloud_image;
use pilotlight_tests::programs::{self, output_of};
use pilotlight_tests::project::Run;
use pilotlight_tests::{assert_contains, assert_lacks};
use serde_json::Value;
use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use tempfile::TempDir;

const NOBODY: u32 = 65534;
const WITH_A_DISK: &str = "#cloud-config
fs_setup: [{device: DISK, filesystem: ext4, label: data, partition: none}]
mounts: [[DISK, /srv/data]]
runcmd: [echo ran >>/srv/data/runs]
";
const PROOF: &str = "test \"$(findmnt -no LABEL /srv/data)\" = data
test \"$(cat /srv/data/runs)\" = ran
command -v curl
curl -sm 5 10.0.2.2:PORT || true
echo proved
";

/// A directory that anyone may read, with the programs in it.
fn workplace() -> TempDir {
    let directory = tempfile::tempdir_in("/var/tmp").unwrap();
    fs::set_permissions(&directory, PermissionsExt::from_mode(0o755)).unwrap();
    for program in [programs::pilotlight(), programs::agent()] {
        fs::copy(&program, directory.path().join(program.file_name().unwrap())).unwrap();
    }
    fs::write(directory.path().join("proof"), PROOF).unwrap();
    directory
}

fn try_as_nobody(directory: &TempDir, config: &str, arguments: &str) -> Run {
    fs::write(directory.path().join("node.yaml"), config).unwrap();
    let mut command = Command::new(directory.path().join("pilotlight"));
    command.args(["try", "node.yaml", "--json"]).args(arguments.split(' '));
    command.current_dir(directory).env_clear().env("PATH", "/usr/bin:/bin");
    command.env("PILOTLIGHT_GUEST_MEMORY", "1G").uid(NOBODY).gid(NOBODY).output().unwrap().into()
}

#[track_caller]
fn assert_verdict(tried: &Run, code: i32, verdict: &str) -> Value {
    assert_eq!(tried.code, Some(code), "{}", tried.all());
    let report: Value = serde_json::from_slice(&tried.stdout).expect(&tried.stderr);
    assert_eq!(report["verdict"], verdict, "{report:#}");
    report
}

fn assert_true_verdicts(directory: &TempDir, image: &str, disk: &str, options: &str) {
    let digest = || output_of(Command::new("sha256sum").arg(image).current_dir(directory));
    // Even a user who could write to the image leaves it as it is.
    fs::set_permissions(directory.path().join(image), PermissionsExt::from_mode(0o666)).unwrap();
    let before = digest();
    let options = format!("--image {image} {options}");
    // With a way out, QEMU would lead 10.0.2.2 to this listener.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    fs::write(directory.path().join("proof"), PROOF.replace("PORT", &port)).unwrap();

    let arguments = format!("{options} --disk 1G --assert proof --reboot --strict");
    let tried = try_as_nobody(directory, &WITH_A_DISK.replace("DISK", disk), &arguments);
    assert_verdict(&tried, 0, "succeeded");
    assert_eq!(tried.stderr.matches("  | proved\ntry: the assertions passed").count(), 2);
    assert_contains(&tried.stderr, "pilotlight: running runcmd");
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);

    let broken = "#cloud-config\nruncmd: [ls /absent, 'true']\npower_state: {mode: reboot}\n";
    let tried = try_as_nobody(directory, broken, &options);
    assert_contains(
        &assert_verdict(&tried, 1, "failed")["steps"].to_string(),
        "cannot access '/absent'",
    );
    assert_contains(&tried.stderr, "try: the guest has rebooted");
    assert_eq!(digest(), before);
}

#[test]
fn cloud_init_on_a_qcow2_image_for_bios() {
    let directory = workplace();
    write_cloud_image(&directory.path().join("raw"), "bios", false);
    let convert = ["convert", "-O", "qcow2", "raw", "a,b.qcow2"];
    output_of(Command::new("qemu-img").args(convert).current_dir(&directory));
    assert_true_verdicts(&directory, "a,b.qcow2", "/dev/vdb", "--target cloud-config");

    let tried = try_as_nobody(&directory, "#cloud-config\nruncmd: [poweroff]\n", "--image raw");
    assert_contains(&tried.stderr, "the guest powers itself off");
    assert_contains(std::str::from_utf8(&tried.stdout).unwrap(), "\"verdict\"");
}

#[test]
fn ignition_on_a_raw_image_for_uefi() {
    let directory = workplace();
    write_cloud_image(&directory.path().join("raw"), "uefi", true);
    let disk = "/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_disk1";
    assert_true_verdicts(&directory, "raw", disk, "--target ignition --disk-bus scsi");

    // This image has no cloud-init.
    let tried =
        try_as_nobody(&directory, "#cloud-config\nruncmd: [a=1]", "--image raw --timeout 30s");
    assert_eq!((tried.code, tried.stdout.len()), (Some(1), 0));
    assert_contains(&tried.stderr, "Check that --target suits the image");
    assert_contains(
        tried.stderr.split_once("Its console ends:").unwrap().1,
        "\nBdsDxe: starting Boot",
    );
}

#[test]
fn what_is_no_disk_is_refused_at_once() {
    let directory = workplace();
    for (image, problem) in [("proof", "is no bootable disk"), ("absent", "cannot read absent")] {
        let tried =
            try_as_nobody(&directory, "#cloud-config\nruncmd: [a=1]", &format!("--image {image}"));
        assert_eq!(tried.code, Some(1));
        assert_contains(&tried.stderr, problem);
        assert_lacks(&tried.stderr, "needs root");
    }
}
