//! The images that only the tests use.

use pilotlight_guest::Recipe;

/// Debian 12, with cloud-init 22.4, whose locale module fails in so small an image.
pub fn bookworm() -> Recipe {
    Recipe::debian("bookworm", "bookworm", &[])
        .then("echo 'locale: false' >>\"$ROOT/etc/cloud/cloud.cfg.d/99_pin.cfg\"")
}

/// Debian 13 with a kernel, for QEMU. It has nspawn, to run `try` on unified cgroups.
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
    ];
    Recipe::debian("vm", "trixie", &packages).then(include_str!("../../guest/initramfs.sh"))
}

/// Holds only `cloud-init.deb`.
pub fn cloud_init_package() -> Recipe {
    Recipe::new("cloud-init-package").then(include_str!("../../guest/download-cloud-init.sh"))
}
