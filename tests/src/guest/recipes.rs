//! The images that only the tests use.

use pilotlight_guest::Recipe;

/// Debian 12, with cloud-init 22.4, whose locale module fails in so small an image.
pub fn bookworm() -> Recipe {
    Recipe::debian("bookworm", "bookworm", &[])
        .then("echo 'locale: false' >>\"$ROOT/etc/cloud/cloud.cfg.d/99_pin.cfg\"")
}

/// Debian 11, with cloud-init 20.4.
pub fn bullseye() -> Recipe {
    other_release("bullseye", "ifupdown")
}

/// Debian's testing release, with cloud-init 26.2.
pub fn forky() -> Recipe {
    other_release("forky", "netplan.io")
}

fn other_release(suite: &'static str, more_packages: &str) -> Recipe {
    Recipe::new(suite)
        .then(&format!("SUITE={suite} MORE_PACKAGES={more_packages}"))
        .then(include_str!("../../guest/other-release.sh"))
}

/// Debian 13 with a kernel, for QEMU. It has nspawn, to run `try` on unified cgroups, and GRUB, to
/// be made into a cloud image.
pub fn vm() -> Recipe {
    let packages = [
        "linux-image-amd64",
        "dracut",
        "dracut-network",
        "ignition",
        "gdisk",
        "parted",
        "cloud-guest-utils",
        "xfsprogs",
        "systemd-container",
        "grub-pc-bin",
        "grub-efi-amd64-bin",
        "mtools",
    ];
    Recipe::debian("vm", "trixie", &packages).then(include_str!("../../guest/initramfs.sh"))
}

/// Holds only `cloud-init.deb`.
pub fn cloud_init_package() -> Recipe {
    Recipe::new("cloud-init-package").then(include_str!("../../guest/download-cloud-init.sh"))
}

/// A stand-in for Rocky and its kin: Debian's testing release, with real dnf and NetworkManager, and
/// with cloud-init told that it is on Rocky.
pub fn like_rocky() -> Recipe {
    Recipe::new("like-rocky")
        .then("SUITE=forky MORE_PACKAGES=dnf,rpm,createrepo-c,network-manager")
        .then(include_str!("../../guest/other-release.sh"))
        .then(include_str!("../../guest/like-rocky.sh"))
}
