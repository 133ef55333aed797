//! Guests under QEMU, for what a container cannot show: disks and VLANs.

use super::{Guest, Observed, probes, recipes};
use crate::programs::output_of;
use crate::project::{Project, Run};
use pilotlight_guest::{Limits, output};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const GIB: u64 = 1 << 30;
const NETPLAN: &str = "network:
  version: 2
  ethernets:
    wan:
      match: {name: \"en*\"}
      addresses: [10.0.2.15/24]
      routes: [{to: default, via: 10.0.2.2}]
";

/// The root disk has 8 GiB, of which one GPT partition takes the first 3, like a cloud image's.
pub struct Vm {
    pub guest: Guest,
    qemu_arguments: Vec<String>,
    kernel_arguments: String,
}

impl Default for Vm {
    fn default() -> Self {
        let limits = Limits::from_environment().unwrap();
        let guest = Guest::around(pilotlight_guest::Guest::new(&recipes::vm(), limits).unwrap());
        guest.put("/etc/netplan/50-guest.yaml", NETPLAN, 0o600);
        let kernel_arguments = "root=/dev/vda1 rw console=ttyS0 quiet mitigations=off".to_owned();
        let mut vm = Self { guest, qemu_arguments: Vec::new(), kernel_arguments };
        vm.add_disk("root", 8 * GIB);
        vm.add_disk("results", GIB / 16);
        vm
    }
}

impl Vm {
    /// The whole of Ignition runs in the initramfs, from QEMU's firmware config.
    #[track_caller]
    pub fn flatcar(built: &Run) -> Self {
        built.ignition();
        let mut vm = Self::default();
        vm.guest.inner.become_flatcar("en*", "DHCP=ipv4\nGateway=10.0.2.2\n", "").unwrap();
        fs::write(vm.guest.inner.directory().join("config.ign"), built.bytes()).unwrap();
        vm.kernel_arguments += " ignition.firstboot ignition.platform.id=qemu";
        vm.qemu_arguments
            .extend(["-fw_cfg", "name=opt/com.coreos/config,file=config.ign"].map(str::to_owned));
        vm
    }

    /// A blank disk, which the guest sees as `/dev/disk/by-id/virtio-NAME`. What is written to it
    /// counts towards the guest's limit.
    pub fn add_disk(&mut self, name: &str, bytes: u64) -> PathBuf {
        let path = self.guest.inner.directory().join(format!("{name}.img"));
        fs::File::create(&path).unwrap().set_len(bytes).unwrap();
        self.qemu_arguments.extend([
            "-drive".to_owned(),
            format!("file={name}.img,format=raw,if=none,id={name},cache=unsafe"),
            "-device".to_owned(),
            format!("virtio-blk-pci,drive={name},serial={name}"),
        ]);
        path
    }

    #[track_caller]
    pub fn boot(&self, probes: &[(&str, &str)]) -> Observed {
        let (guest, work) = (&self.guest, self.guest.inner.directory());
        probes::prepare(guest, probes);
        let make_root = "printf 'label: gpt\\n1MiB,3GiB\\n' | sfdisk -q root.img && mkfs.ext4 -q -F -d root -E offset=1048576 root.img 3G";
        let made = guest.run(guest.inner.with_root(120).args(["sh", "-c", make_root]));
        assert_eq!(made.code, Some(0), "{}", made.said);

        let mut qemu = guest.inner.with_root(600);
        // Software emulation needs no capability.
        qemu.args(["setpriv", "--inh-caps=-all", "--bounding-set=-all"]);
        qemu.args(
            "qemu-system-x86_64 -accel tcg -smp 1 -m 1024 -nodefaults -display none -no-reboot"
                .split(' '),
        );
        qemu.args(
            "-device virtio-rng-pci -netdev user,id=n,restrict=on -device virtio-net-pci,netdev=n"
                .split(' '),
        );
        qemu.args(["-kernel", "image/vmlinuz", "-initrd", "image/boot/test-initrd.img"]);
        qemu.args(["-serial", "file:console", "-append", &self.kernel_arguments])
            .args(&self.qemu_arguments);
        let finished = guest.run(&mut qemu);
        let console = output::read_end(&work.join("console")).unwrap_or_default();
        assert_eq!(
            finished.code,
            Some(0),
            "the guest did not power off:\n{console}{}",
            finished.said
        );
        unpack(&work.join("results.img"), &work.join("out"));
        Observed::read(&work.join("out"), console)
    }
}

/// A machine that boots from the network, in a rack that `guest/rack.sh` sets up.
impl Vm {
    /// Its first disk is blank. The system that its kernel finds is on the second, as on an installer's medium.
    pub fn bare() -> Self {
        let mut vm = Self::default();
        let netplan =
            "network: {version: 2, ethernets: {wan: {match: {name: 'en*'}, dhcp4: true}}}";
        vm.guest.put("/etc/netplan/50-guest.yaml", netplan, 0o600).bake_agent("/usr/bin");
        vm.guest.link("/etc/systemd/system/probe.service", "/dev/null");
        // Under emulation, an RSA host key can take minutes.
        vm.guest.put("/etc/cloud/cloud.cfg.d/keys.cfg", "ssh_genkeytypes: [ed25519]\n", 0o644);
        vm.add_disk("blank", GIB / 16);
        vm
    }

    /// Switches it on, and off again once the shell line `until` has ended. Returns the console and the logs.
    #[track_caller]
    pub fn boot_from_network(&self, project: &Project, firmware: &str, until: &str) -> String {
        let mut rack = self.guest.inner.with_root(900);
        rack.args(["bash", "-c", include_str!("../../guest/rack.sh"), "rack", firmware]);
        rack.args([project.path("."), crate::repository("packaging/dnsmasq.conf")]);
        let finished = self.guest.run(rack.arg(project.as_reader()).arg(until));
        let said = finished.said.replace('\r', "");
        assert_eq!(finished.code, Some(0), "{said}");
        said
    }
}

fn unpack(archive: &Path, directory: &Path) {
    fs::create_dir(directory).unwrap();
    output_of(Command::new("tar").arg("-xf").arg(archive).arg("-C").arg(directory));
}

/// Writes a Debian image that boots through its own GRUB. With `uefi`, it has no boot sector.
pub fn write_cloud_image(path: &Path, firmware: &str, is_like_flatcar: bool) {
    let limits = Limits::from_environment().unwrap();
    let mut inner = pilotlight_guest::Guest::new(&recipes::vm(), limits).unwrap();
    // Under emulation, an RSA host key can take minutes.
    inner.put("/etc/cloud/cloud.cfg.d/keys.cfg", "ssh_genkeytypes: [ed25519]\n", 0o644).unwrap();
    inner.shell(include_str!("../../guest/boot-loader.sh")).unwrap();
    if is_like_flatcar {
        inner.become_flatcar("en*", "DHCP=ipv4\n", "touch /boot/first-boot").unwrap();
    }
    let mut pack = inner.with_root(300);
    pack.args(["bash", "-c", include_str!("../../guest/cloud-image.sh"), "cloud-image"]);
    let output = inner.output_of(pack.arg(path).arg(firmware)).unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
