//! What each image has before its first boot, as data.

pub mod afterburn;
pub mod debian;
pub mod flatcar;

pub struct Image {
    pub name: &'static str,
    /// Who gets the cloud's keys. On all but Flatcar, cloud-init creates this user.
    pub default_user: &'static str,
    pub users: &'static [&'static str],
    pub groups: &'static [&'static str],
}

/// The images with cloud-init that we know. A node may well run another.
pub const WITH_CLOUD_INIT: &[Image] = &[debian::DEBIAN, debian::UBUNTU];

/// The users and groups that most Debian-like and Red Hat-like images have from the start.
#[rustfmt::skip]
const USUAL_ACCOUNTS: &[&str] = &[
    "_apt", "adm", "audio", "backup", "bin", "daemon", "dialout", "disk", "kvm", "lp", "mail", "man", "netdev", "nobody",
    "nogroup", "operator", "root", "shadow", "sshd", "staff", "sudo", "sys", "syslog", "tty", "users", "utmp", "video", "wheel", "www-data",
];

/// What images and clouds call their default user.
#[rustfmt::skip]
pub const DEFAULT_USERS: &[&str] = &[
    "admin", "almalinux", "azureuser", "cloud-user", "debian", "ec2-user", "fedora", "rocky", "ubuntu",
];

/// cloud-init runs the files beneath this directory by itself.
pub const CLOUD_INIT_SCRIPTS: &str = "/var/lib/cloud/scripts";

/// Directories in which each file is started directly, with no shell to read it.
#[rustfmt::skip]
pub const RUN_PARTS: &[&str] = &[
    CLOUD_INIT_SCRIPTS, "/etc/cron.hourly", "/etc/cron.daily", "/etc/cron.weekly", "/etc/cron.monthly", "/etc/update-motd.d",
];

pub fn is_usual_account(name: &str) -> bool {
    USUAL_ACCOUNTS.contains(&name) || name.starts_with("systemd-")
}

/// Whether any image that we know has this user already.
pub fn any_has_user(name: &str) -> bool {
    flatcar::has_user(name) || WITH_CLOUD_INIT.iter().any(|image| image.users.contains(&name))
}

pub fn all_have_user(name: &str) -> bool {
    WITH_CLOUD_INIT.iter().all(|image| image.users.contains(&name))
}

pub fn any_has_group(name: &str) -> bool {
    is_usual_account(name)
        || DEFAULT_USERS.contains(&name)
        || WITH_CLOUD_INIT.iter().any(|image| image.groups.contains(&name))
}
