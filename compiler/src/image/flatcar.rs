//! What Flatcar's image holds.

use super::Image;

pub const IMAGE: Image =
    Image { name: "Flatcar", default_user: "core", users: LOCAL_USERS, groups: LOCAL_GROUPS };

pub const CORE_UID: u32 = 500;

/// Copied to `/etc` before Ignition runs, so its `useradd` sees them.
pub const LOCAL_USERS: &[&str] = &["root", "core"];
pub const LOCAL_GROUPS: &[&str] = &["root", "core", "docker", "sudo", "wheel", "systemd-journal"];

/// These live in `/usr/share/baselayout`. The booted node knows them, and Ignition's `useradd` doesn't.
#[rustfmt::skip]
pub const SYSTEM_USERS: &[&str] = &[
    "adm", "bin", "daemon", "dhcp", "docker", "etcd", "halt", "lp", "man", "messagebus", "netperf", "news",
    "nobody", "ntp", "operator", "polkitd", "portage", "shutdown", "sshd", "sync", "syslog",
    "systemd-journal-remote", "systemd-network", "systemd-resolve", "tcpdump", "tlsdate", "tss", "uucp",
];
#[rustfmt::skip]
pub const SYSTEM_GROUPS: &[&str] = &[
    "adm", "audio", "bin", "cdrom", "cdrw", "console", "daemon", "dhcp", "dialout", "disk", "etcd", "floppy",
    "input", "kmem", "kvm", "lock", "lp", "man", "mem", "messagebus", "netperf", "news", "nobody", "nogroup",
    "ntp", "polkitd", "portage", "render", "sgx", "sshd", "sys", "syslog", "systemd-journal-remote",
    "systemd-network", "systemd-resolve", "tape", "tcpdump", "tlsdate", "tss", "tty", "usb", "users", "utmp",
    "uucp", "video",
];

pub const SHELLS: &[&str] = &["bash", "sh", "nologin", "false", "true", "toolbox", "git-shell"];

/// `/usr`, and the links into it.
pub const READ_ONLY: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib64"];
/// Mounted over after Ignition has written there.
pub const VIRTUAL: &[&str] = &["/dev", "/proc", "/sys", "/media", "/var/lock"];

/// Ignition would delete a directory, and all in it, to put a file in its place.
#[rustfmt::skip]
pub const DIRECTORIES: &[&str] = &[
    "/boot", "/etc", "/etc/extensions", "/etc/flatcar", "/etc/modprobe.d", "/etc/modules-load.d", "/etc/pam.d",
    "/etc/profile.d", "/etc/security", "/etc/ssh", "/etc/ssh/sshd_config.d", "/etc/ssl", "/etc/ssl/certs",
    "/etc/sudoers.d", "/etc/sysctl.d", "/etc/systemd", "/etc/systemd/network", "/etc/systemd/system",
    "/etc/tmpfiles.d", "/etc/udev", "/etc/udev/rules.d", "/home", "/home/core/.ssh", "/mnt", "/oem", "/opt",
    "/opt/bin", "/run", "/run/lock", "/run/systemd", "/srv", "/tmp", "/var", "/var/cache", "/var/lib",
    "/var/lib/containerd", "/var/lib/docker", "/var/log", "/var/run", "/var/tmp",
];

/// Ignition fails the boot if it is told to append to a symlink.
#[rustfmt::skip]
pub const SYMLINKS: &[&str] = &[
    "/etc/chrony/chrony.conf", "/etc/environment", "/etc/profile.d/flatcar-profile.sh",
    "/etc/inputrc", "/etc/issue", "/etc/lsb-release", "/etc/motd", "/etc/nsswitch.conf", "/etc/ntp.conf",
    "/etc/os-release", "/etc/profile", "/etc/resolv.conf", "/etc/shells", "/etc/ssh/ssh_config",
    "/etc/ssh/sshd_config", "/etc/sudo.conf", "/etc/vim/vimrc", "/home/core/.bash_logout",
    "/home/core/.bash_profile", "/home/core/.bashrc",
];

/// A symlink too, and made anew from the certificates beside it.
pub const CA_BUNDLE: &str = "/etc/ssl/certs/ca-certificates.crt";

/// Debian's and Fedora's names for what is installed. `docs/flatcar.md` repeats this list.
#[rustfmt::skip]
pub const PACKAGES: &[&str] = &[
    "acl", "attr", "bash", "bind-utils", "bridge-utils", "btrfs-progs", "bzip2", "ca-certificates", "cifs-utils",
    "conntrack", "conntrack-tools", "containerd", "containerd.io", "coreutils", "cri-tools", "cryptsetup", "curl",
    "dbus", "diffutils", "dnsutils", "docker", "docker-ce", "docker-ce-cli", "docker.io", "dosfstools",
    "e2fsprogs", "ebtables", "ethtool", "fdisk", "findutils", "gawk", "gdisk", "gettext-base", "git", "gnupg",
    "gnupg2", "gpg", "grep", "gzip", "iproute2", "ipset", "iptables", "iputils-ping", "ipvsadm", "jq", "less",
    "lshw", "lsof", "lsscsi", "lvm2", "lz4", "mdadm", "multipath-tools", "net-tools", "netcat-openbsd",
    "nfs-common", "nfs-utils", "nftables", "nvme-cli", "open-iscsi", "openssh-client", "openssh-server", "openssl",
    "parted", "pciutils", "pigz", "procps", "qemu-guest-agent", "rsync", "runc", "sed", "socat", "strace", "sudo",
    "systemd", "tar", "tcpdump", "traceroute", "tzdata", "unzip", "usbutils", "util-linux", "vim", "wget", "whois",
    "wireguard-tools", "xfsprogs", "xz-utils", "zip", "zstd",
];

/// What scripts for other systems often call.
#[rustfmt::skip]
pub const ABSENT_PROGRAMS: &[&str] = &[
    "add-apt-repository", "apk", "apt", "apt-get", "apt-key", "cloud-init", "dnf", "dpkg", "netplan", "perl",
    "pip", "pip3", "python", "python3", "rpm", "snap", "ufw", "yum", "zypper",
];

/// Files that are there besides the symlinks, so that no directory can take their place.
pub const FILES: &[&str] = &["/etc/hosts", "/etc/passwd", "/etc/group", "/etc/shadow"];

/// The locales that there is data for.
pub const LOCALES: &[&str] = &["C", "C.UTF-8", "C.utf8", "POSIX"];

/// The file systems that it has a `mkfs` for.
pub const FILESYSTEMS: &[&str] = &["ext4", "xfs", "btrfs", "vfat", "swap", "ext3", "ext2"];

/// Where services of the image, and of the usual Kubernetes extensions, keep their state.
pub const STATE_DIRECTORIES: &[(&str, &str)] = &[
    ("containerd.service", "/var/lib/containerd"),
    ("docker.service", "/var/lib/docker"),
    ("etcd-member.service", "/var/lib/etcd"),
    ("k3s-agent.service", "/var/lib/rancher"),
    ("k3s.service", "/var/lib/rancher"),
    ("kubelet.service", "/etc/kubernetes"),
    ("kubelet.service", "/var/lib/etcd"),
    ("kubelet.service", "/var/lib/kubelet"),
    ("rke2-agent.service", "/var/lib/rancher"),
    ("rke2-server.service", "/var/lib/rancher"),
];

/// Files that may move a service's state elsewhere.
pub const SETTINGS_FILES: &[(&str, &str)] = &[
    ("containerd.service", "/etc/containerd/config.toml"),
    ("docker.service", "/etc/docker/daemon.json"),
];

/// Services that it no longer ships.
pub const RETIRED_SERVICES: &[&str] = &["etcd", "etcd2", "fleet"];

pub fn has_user(name: &str) -> bool {
    LOCAL_USERS.contains(&name) || SYSTEM_USERS.contains(&name)
}

pub fn has_group(name: &str) -> bool {
    LOCAL_GROUPS.contains(&name) || SYSTEM_GROUPS.contains(&name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_the_images_packages() {
        let manual = include_str!("../../../docs/flatcar.md");
        assert!(manual.contains(&format!("\n{}.\n", PACKAGES.join(", "))));
    }
}
