//! The one table of top-level keys, as of cloud-init 26.2. Each target's refusals, `check`,
//! `explain` and `docs/keys.md` come from it.

use super::key::Stage::{Config, Final, Init};
use super::key::Support::{self, AlreadyTrue, Converted, Refused};
use super::key::{Key, Origin, key};
use super::other_shapes as other;
use super::shape::Shape::{Any, Dict, Either, Flag, Old, Text};
use super::shape::{SECRET, SET, TABLE};
use super::{
    apt, certificates, commands, disks, groups, growth, mounts, names, own, packages, passwords,
    power, ssh, swap, system, time, users, write_files,
};

const UPDATES_ITSELF: Support = AlreadyTrue("Flatcar updates itself as a whole");
const ABOUT_THE_DOCUMENT: Support = AlreadyTrue("it is about the document, and not the node");
const NO_HOST_KEYS: Support =
    AlreadyTrue("the image has no host keys, and nothing prints users' keys");
const NO_PACKAGES: Support = Refused("Flatcar has no package manager");
const NO_PROGRAM: Support = Refused("Flatcar lacks the program that it sets up");
const NOT_CONVERTED: Support =
    Refused("pilotlight does not convert it; `write_files` and `runcmd` can do the same");

#[rustfmt::skip]
pub static KEYS: &[Key] = &[
    // Files and commands
    key("write_files", write_files::SHAPE, "Files to write")
        .module("write_files", Init).flatcar(Converted("See [Files](flatcar.md#files).")).script(Converted("")),
    key("bootcmd", commands::BOOTCMD, "Commands that run early at each boot")
        .module("bootcmd", Init)
        .flatcar(Converted("See [Commands](flatcar.md#commands)."))
        .script(Converted("They run once."))
        .fillable(),
    key("runcmd", commands::RUNCMD, "Commands that run once, at the end of the first boot")
        .module("runcmd", Config).flatcar(Converted("See [Commands](flatcar.md#commands).")).script(Converted("")).fillable(),
    key("final_message", Text, "A line to log when provisioning ends")
        .module("final_message", Final).flatcar(Converted("It is one of the last steps.")).script(Converted("")).fillable(),
    key("power_state", power::SHAPE, "A reboot or shutdown after provisioning")
        .module("power_state_change", Final).flatcar(Converted("It is the last step.")),
    // Users, passwords and SSH
    key("users", users::USERS, "The users to create; `default` is the image's own")
        .module("users_groups", Init)
        .flatcar(Converted("See [Accounts](flatcar.md#accounts)."))
        .script(Converted("It takes the name, comment, home, shell, id, groups, password hash, sudo rules and keys.")),
    key("user", users::DEFAULT_USER, "Renames or adjusts the default user")
        .module("users_groups", Init).flatcar(Converted("See [Accounts](flatcar.md#accounts).")),
    key("groups", groups::SHAPE, "The groups to create, with their members")
        .module("users_groups", Init).flatcar(Converted("See [Accounts](flatcar.md#accounts).")).script(Converted("")),
    key("password", SECRET, "The default user's password")
        .module("set_passwords", Init).flatcar(Converted("See [Accounts](flatcar.md#accounts).")),
    key("chpasswd", passwords::CHPASSWD, "Passwords to set, and whether they expire")
        .module("set_passwords", Init).flatcar(Converted("See [Accounts](flatcar.md#accounts).")),
    key("ssh_pwauth", ssh::PASSWORD_LOGINS, "Whether sshd takes passwords")
        .module("set_passwords", Init).flatcar(Converted("See [Accounts](flatcar.md#accounts).")).script(Converted("")),
    key("ssh_authorized_keys", ssh::AUTHORIZED_KEYS, "Public keys for the default user")
        .module("ssh", Init).flatcar(Converted("See [Accounts](flatcar.md#accounts).")).script(Converted("They go to root.")),
    key("disable_root", Flag, "Whether root is kept from logging in over SSH")
        .module("ssh", Init).flatcar(Converted("See [Accounts](flatcar.md#accounts).")).script(Converted("")),
    key("ssh_keys", ssh::HOST_KEYS, "The node's own host keys")
        .module("ssh", Init).flatcar(Converted("It takes key pairs, and no certificates.")),
    key("ssh_import_id", ssh::IMPORT_IDS, "Launchpad or GitHub accounts whose keys the default user gets")
        .module("ssh_import_id", Config).flatcar(NO_PROGRAM),
    key("allow_public_ssh_keys", Flag, "Whether the cloud's keys are let in")
        .module("ssh", Init),
    key("disable_root_opts", Text, "The options with which root's keys are disabled")
        .module("ssh", Init),
    key("ssh_deletekeys", Flag, "Whether the image's host keys are replaced")
        .module("ssh", Init).flatcar(NO_HOST_KEYS),
    key("ssh_quiet_keygen", Flag, "Whether host keys are made without output")
        .module("ssh", Init).flatcar(NO_HOST_KEYS),
    key("ssh_genkeytypes", other::KEY_TYPES, "The types of host key to make")
        .module("ssh", Init),
    key("ssh_publish_hostkeys", other::PUBLISH_HOST_KEYS, "Whether the cloud is told the host keys")
        .module("ssh", Init),
    key("no_ssh_fingerprints", Flag, "Keeps users' fingerprints off the console")
        .module("ssh_authkey_fingerprints", Final).flatcar(NO_HOST_KEYS),
    key("authkey_hash", Text, "The hash for users' fingerprints on the console")
        .module("ssh_authkey_fingerprints", Final),
    key("ssh", other::CONSOLE_KEYS, "Whether host keys are shown on the console")
        .module("keys_to_console", Final),
    key("ssh_key_console_blacklist", SET, "Types of host key to keep off the console")
        .module("keys_to_console", Final),
    key("ssh_fp_console_blacklist", SET, "Types of fingerprint to keep off the console")
        .module("keys_to_console", Final),
    // Disks and mounts
    key("disk_setup", disks::DISK_SETUP, "Partition tables to write")
        .module("disk_setup", Init).flatcar(Converted("See [Disks](flatcar.md#disks).")),
    key("fs_setup", disks::FS_SETUP, "File systems to make")
        .module("disk_setup", Init).flatcar(Converted("See [Disks](flatcar.md#disks).")),
    key("device_aliases", Dict(&Text), "Other names for devices")
        .module("disk_setup", Init).flatcar(Converted("See [Disks](flatcar.md#disks).")),
    key("mounts", mounts::SHAPE, "Lines for `/etc/fstab`")
        .module("mounts", Init).flatcar(Converted("See [Disks](flatcar.md#disks).")).script(Converted("")),
    key("mount_default_fields", mounts::DEFAULT_FIELDS, "What stands in for the fields that a mount leaves out")
        .module("mounts", Init).flatcar(Converted("See [Disks](flatcar.md#disks).")),
    key("swap", swap::SHAPE, "A swap file to make")
        .module("mounts", Init).flatcar(Converted("See [Disks](flatcar.md#disks).")),
    key("growpart", growth::GROWPART, "The partitions that grow to fill their disks")
        .module("growpart", Init)
        .flatcar(Converted("Root always grows, so anything else is an error."))
        .script(Converted("It can only be off.")),
    key("resize_rootfs", growth::RESIZE_ROOTFS, "Whether the root file system grows")
        .module("resizefs", Init).flatcar(Converted("Root always grows, so `false` is an error.")),
    // Packages
    key("packages", packages::SHAPE, "Packages to install")
        .module("package_update_upgrade_install", Final)
        .flatcar(Converted("[Those in the image](flatcar.md#packages) get a note, and any other is an error."))
        .script(Converted("It takes apt's and dnf's, and no snaps.")),
    key("package_update", Flag, "Whether the package lists are refreshed")
        .module("package_update_upgrade_install", Final).flatcar(UPDATES_ITSELF).script(Converted("")),
    key("package_upgrade", Flag, "Whether installed packages are upgraded")
        .module("package_update_upgrade_install", Final).flatcar(UPDATES_ITSELF).script(Converted("")),
    key("package_reboot_if_required", Flag, "Whether the node reboots if an upgrade asks for that")
        .module("package_update_upgrade_install", Final)
        .flatcar(UPDATES_ITSELF)
        .script(Converted("It gets a note, as a script never reboots the host.")),
    key("apt_update", Old(&Flag, "`package_update`"), "The old name of `package_update`")
        .module("package_update_upgrade_install", Final).flatcar(UPDATES_ITSELF),
    key("apt_upgrade", Old(&Flag, "`package_upgrade`"), "The old name of `package_upgrade`")
        .module("package_update_upgrade_install", Final).flatcar(UPDATES_ITSELF),
    key("apt_reboot_if_required", Old(&Flag, "`package_reboot_if_required`"), "The old name of `package_reboot_if_required`")
        .module("package_update_upgrade_install", Final).flatcar(UPDATES_ITSELF),
    key("apt", apt::SHAPE, "apt's sources, mirrors and proxies")
        .module("apt_configure", Config)
        .flatcar(NO_PACKAGES)
        .script(Converted("It takes `sources`, with `source`, `key` and `filename`.")),
    key("apt_pipelining", Any, "How many requests apt sends at once")
        .module("apt_pipelining", Config).flatcar(NO_PACKAGES),
    key("apk_repos", Any, "Alpine's repositories")
        .module("apk_configure", Config).flatcar(NO_PACKAGES),
    key("yum_repos", other::YUM_REPOS, "Repositories for yum and dnf")
        .module("yum_add_repo", Config).flatcar(NO_PACKAGES),
    key("yum_repo_dir", Text, "Where those repositories are written")
        .module("yum_add_repo", Config).flatcar(NO_PACKAGES),
    key("zypper", Any, "zypper's repositories and settings")
        .module("zypper_add_repo", Config).flatcar(NO_PACKAGES),
    key("snap", other::SNAP, "Assertions and commands for snapd")
        .module("snap", Config).flatcar(NO_PACKAGES),
    key("drivers", Any, "Third-party drivers on Ubuntu")
        .module("ubuntu_drivers", Final).flatcar(NO_PACKAGES),
    key("grub_dpkg", Any, "The device that GRUB's package installs to")
        .module("grub_dpkg", Config).flatcar(NO_PACKAGES),
    key("grub-dpkg", Old(&TABLE, "`grub_dpkg`"), "The old name of `grub_dpkg`")
        .module("grub_dpkg", Config).flatcar(NO_PACKAGES),
    key("ubuntu_pro", Any, "An Ubuntu Pro subscription")
        .module("ubuntu_pro", Config).flatcar(NO_PACKAGES),
    key("ubuntu_advantage", Old(&TABLE, "`ubuntu_pro`"), "The old name of `ubuntu_pro`")
        .module("ubuntu_pro", Config).flatcar(NO_PACKAGES),
    key("rh_subscription", Any, "A Red Hat subscription")
        .module("rh_subscription", Config).flatcar(NO_PACKAGES),
    key("spacewalk", Any, "A Spacewalk server to register with")
        .module("spacewalk", Config).flatcar(NO_PACKAGES),
    // Names, time and the system
    key("hostname", Text, "The node's host name")
        .module("set_hostname", Init)
        .flatcar(Converted("It goes into `/etc/hostname`, without its domain."))
        .script(Converted(""))
        .fillable(),
    key("fqdn", Text, "The node's fully qualified name")
        .module("set_hostname", Init).flatcar(Converted("The short name wins unless this one is preferred.")).fillable(),
    key("prefer_fqdn_over_hostname", Flag, "Whether the qualified name becomes the host name")
        .module("set_hostname", Init).flatcar(Converted("It decides what goes into `/etc/hostname`.")),
    key("preserve_hostname", Flag, "Leaves the host name as it is")
        .module("set_hostname", Init).flatcar(Converted("It decides what goes into `/etc/hostname`.")),
    key("create_hostname_file", Flag, "Whether `/etc/hostname` is written")
        .module("set_hostname", Init).flatcar(Converted("With `false`, a step sets the name at each boot.")),
    key("manage_etc_hosts", names::MANAGE_ETC_HOSTS, "Whether `/etc/hosts` gets the node's names")
        .module("update_etc_hosts", Init)
        .flatcar(Converted("At each boot, `true` rewrites the file, and `localhost` only its 127.0.1.1 line.")),
    key("manage_resolv_conf", Flag, "Switches `resolv_conf` on")
        .module("resolv_conf", Init).flatcar(Converted("")),
    key("resolv_conf", names::RESOLV_CONF, "Nameservers and search domains")
        .module("resolv_conf", Init)
        .flatcar(Converted("`nameservers`, `searchdomains` and `domain` become a drop-in for systemd-resolved.")),
    key("timezone", Text, "The time zone, such as `Europe/Berlin`")
        .module("timezone", Config).flatcar(Converted("It sets `/etc/localtime`.")).script(Converted("")),
    key("ntp", time::NTP, "Time servers")
        .module("ntp", Config)
        .flatcar(Converted("`servers` and `pools` go to timesyncd, ntpd (AWS, GCE) and chronyd (Azure). `--provider` keeps only the one that runs.")),
    key("locale", Either(&[Text, Flag]), "The system's locale")
        .module("locale", Config)
        .flatcar(Converted("It sets `/etc/locale.conf`. A locale other than C warns, as the image has no data for it.")),
    key("locale_configfile", Text, "Where the locale is written")
        .module("locale", Config),
    key("keyboard", other::KEYBOARD, "The keyboard's layout")
        .module("keyboard", Config).flatcar(NOT_CONVERTED),
    key("random_seed", system::RANDOM_SEED, "Data to add to the kernel's entropy")
        .module("seed_random", Init).flatcar(Converted("An early step does it, after the host keys are made.")),
    key("ca_certs", certificates::SHAPE, "Certificate authorities to trust")
        .module("ca_certs", Init).flatcar(Converted("They become PEM files. `remove_defaults` is an error.")),
    key("ca-certs", Old(&certificates::SHAPE, "`ca_certs`"), "The old name of `ca_certs`")
        .module("ca_certs", Init).flatcar(Converted("")),
    key("disable_ec2_metadata", Flag, "Blocks the route to EC2's metadata")
        .module("disable_ec2_metadata", Config).flatcar(NOT_CONVERTED),
    key("phone_home", other::PHONE_HOME, "A URL to post to when provisioning ends")
        .module("phone_home", Final).flatcar(NOT_CONVERTED),
    key("wireguard", Any, "WireGuard tunnels")
        .module("wireguard", Config).flatcar(NOT_CONVERTED),
    // Other programs
    key("ansible", Any, "Installs Ansible, and runs playbooks")
        .module("ansible", Final).flatcar(NO_PROGRAM),
    key("autoinstall", Any, "Answers for Ubuntu's installer")
        .module("ubuntu_autoinstall", Config).flatcar(NO_PROGRAM),
    key("byobu_by_default", Any, "Whether logins start byobu")
        .module("byobu", Config).flatcar(NO_PROGRAM),
    key("chef", Any, "Installs and starts Chef")
        .module("chef", Final).flatcar(NO_PROGRAM),
    key("fan", Any, "Ubuntu's fan networking")
        .module("fan", Final).flatcar(NO_PROGRAM),
    key("landscape", Any, "Registers with Landscape")
        .module("landscape", Final).flatcar(NO_PROGRAM),
    key("lxd", Any, "Sets up LXD")
        .module("lxd", Final).flatcar(NO_PROGRAM),
    key("mcollective", Any, "Installs and starts MCollective")
        .module("mcollective", Final).flatcar(NO_PROGRAM),
    key("puppet", Any, "Installs and starts Puppet")
        .module("puppet", Final).flatcar(NO_PROGRAM),
    key("rpi", Any, "A Raspberry Pi's interfaces")
        .module("raspberry_pi", Config).flatcar(NO_PROGRAM),
    key("rsyslog", Any, "Where rsyslog sends the logs")
        .module("rsyslog", Init).flatcar(NO_PROGRAM),
    key("salt_minion", Any, "Installs and starts a Salt minion")
        .module("salt_minion", Final).flatcar(NO_PROGRAM),
    // cloud-init itself
    key("merge_how", other::MERGE, "How this part of the user-data joins earlier ones")
        .flatcar(ABOUT_THE_DOCUMENT).script(ABOUT_THE_DOCUMENT),
    key("merge_type", other::MERGE, "Another name for `merge_how`")
        .flatcar(ABOUT_THE_DOCUMENT).script(ABOUT_THE_DOCUMENT),
    key("version", Any, "The version of cloud-config's schema")
        .flatcar(ABOUT_THE_DOCUMENT).script(ABOUT_THE_DOCUMENT),
    key("cloud_init_modules", Any, "Replaces the init stage's list of modules"),
    key("cloud_config_modules", Any, "Replaces the config stage's list of modules"),
    key("cloud_final_modules", Any, "Replaces the final stage's list of modules"),
    key("launch-index", Any, "Limits this part to one instance of an EC2 launch"),
    key("migrate", Any, "Once renamed cloud-init's own markers"),
    key("output", other::OUTPUT, "Where each stage's output goes"),
    key("reporting", Any, "Where cloud-init sends its events"),
    key("system_info", Old(&TABLE, "`user`, or the image's own config"), "The image's own settings"),
    key("updates", Any, "When the network is configured again")
        .module("install_hotplug", Final),
    key("vendor_data", Any, "Whether the cloud's own scripts run")
        .module("scripts_vendor", Final),
    Key {
        origin: Origin::Pilotlight,
        ..key(own::KEY, Any, "The edition, variables, required modules, checks and timeouts of pilotlight's own")
            .flatcar(Converted("See [Edition 2](edition-2.md) and [The verdict](verdict.md).")).script(Converted(""))
    },
    // coreos-cloudinit's
    Key {
        origin: Origin::Coreos,
        ..key("coreos", Any, "Units and settings for Container Linux")
            .flatcar(Converted("See [coreos-cloudinit](flatcar.md#coreos-cloudinit).")).fillable()
    },
    // Keys that the schema has dropped, and that cloud-init still moves to their place in `apt`
    retired("apt_sources", "apt.sources"),
    retired("apt_mirror", "apt.primary"),
    retired("apt_mirror_search", "apt.primary"),
    retired("apt_mirror_search_dns", "apt.primary"),
    retired("apt_proxy", "apt.proxy"),
    retired("apt_http_proxy", "apt.http_proxy"),
    retired("apt_https_proxy", "apt.https_proxy"),
    retired("apt_ftp_proxy", "apt.ftp_proxy"),
    retired("apt_custom_sources_list", "apt.sources_list"),
    retired("apt_preserve_sources_list", "apt.preserve_sources_list"),
    retired("debconf_selections", "apt.debconf_selections"),
    retired("add_apt_repo_match", "apt.add_apt_repo_match"),
];

const fn retired(name: &'static str, place: &'static str) -> Key {
    let key = key(name, Any, "A retired key").module("apt_configure", Config).flatcar(NO_PACKAGES);
    Key { origin: Origin::Retired(place), ..key }
}

pub fn find(name: &str) -> Option<&'static Key> {
    KEYS.iter().find(|key| key.name == name)
}

/// The keys that cloud-init's schema has today.
pub fn current() -> impl Iterator<Item = &'static Key> {
    KEYS.iter().filter(|key| key.origin == Origin::CloudInit)
}

pub fn current_names() -> Vec<&'static str> {
    current().map(|key| key.name).collect()
}
