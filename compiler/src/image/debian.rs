//! What Debian's and Ubuntu's cloud images hold. A boot test holds Debian's lists against a guest.

use super::Image;

#[rustfmt::skip]
pub const DEBIAN: Image = Image {
    name: "Debian",
    default_user: "debian",
    users: &[
        "_apt", "backup", "bin", "daemon", "games", "irc", "list", "lp", "mail", "man", "messagebus", "news", "nobody",
        "proxy", "root", "sshd", "sync", "sys", "uucp", "www-data",
    ],
    groups: &[
        "adm", "audio", "backup", "bin", "cdrom", "daemon", "dialout", "dip", "disk", "fax", "floppy", "games", "input",
        "irc", "kmem", "kvm", "list", "lp", "mail", "man", "messagebus", "news", "nogroup", "operator", "plugdev", "proxy",
        "render", "root", "sasl", "shadow", "src", "staff", "sudo", "sys", "tape", "tty", "users", "utmp", "uucp", "video",
        "voice", "www-data",
    ],
};

#[rustfmt::skip]
pub const UBUNTU: Image = Image {
    name: "Ubuntu",
    default_user: "ubuntu",
    users: &[
        "_apt", "backup", "bin", "daemon", "games", "irc", "landscape", "list", "lp", "mail", "man", "messagebus", "news",
        "nobody", "proxy", "root", "sshd", "sync", "sys", "syslog", "uucp", "www-data",
    ],
    groups: &[
        "adm", "admin", "audio", "backup", "bin", "cdrom", "daemon", "dialout", "dip", "disk", "fax", "floppy", "games",
        "input", "irc", "kmem", "kvm", "landscape", "list", "lp", "lxd", "mail", "man", "messagebus", "netdev", "news",
        "nogroup", "operator", "plugdev", "proxy", "render", "root", "sasl", "shadow", "src", "staff", "sudo", "sys",
        "syslog", "tape", "tty", "users", "utmp", "uucp", "video", "voice", "www-data",
    ],
};

/// The system accounts that have the same id on each Debian and Ubuntu, apart from root.
pub const FIXED_USER_IDS: &[u32] = &[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 13, 33, 34, 38, 65534];

/// Up to Debian 12. Later releases take longer ones.
pub const LONGEST_USER_NAME: usize = 32;

/// The rule of Debian 13's `useradd`. Earlier releases took more.
pub fn takes_user_name(name: &str) -> bool {
    let stem = name.strip_suffix('$').unwrap_or(name);
    stem.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
        && !name.chars().all(|c| c.is_ascii_digit())
        && ![".", ".."].contains(&name)
}
