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
