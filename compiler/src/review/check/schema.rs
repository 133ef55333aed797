//! The shape of cloud-config's common keys, as of cloud-init 26.2.

use super::shape::Fields;
use super::shape::Shape::{
    self, Any, Dict, Distinct, Either, Flag, Form, Length, List, Map, Nothing, Old, Open, Text,
    UnlistedNumber, Whole, Word,
};

const fn filled(shape: &'static Shape) -> Shape {
    Length(1, usize::MAX, shape)
}

const TEXTS: Shape = List(&Text);
const SOME_TEXTS: Shape = filled(&TEXTS);
const SET: Shape = Distinct(&TEXTS);
const TABLE: Shape = Dict(&Any);
const TEXT_OR_TEXTS: Shape = Either(&[Text, TEXTS]);
const SIZE: Shape = Either(&[Whole, Form(r"([0-9]+)?\.?[0-9]+[BKMGT]", "2G")]);

#[rustfmt::skip]
const USER: Shape = Map(&[
    ("name", Text), ("gecos", Text), ("homedir", Text), ("shell", Text), ("snapuser", Text), ("selinux_user", Text),
    ("uid", Either(&[Whole, Old(&Text, "a number")])), ("system", Flag), ("inactive", Text),
    ("expiredate", Form(r"\d{4}-\d\d-\d\d", "'2030-01-31'")),
    ("primary_group", Text), ("groups", Either(&[Text, SOME_TEXTS, Old(&Dict(&Nothing), "a list")])), ("create_groups", Flag),
    ("no_create_home", Flag), ("no_log_init", Flag), ("no_user_group", Flag),
    ("lock_passwd", Flag), ("passwd", Text), ("hashed_passwd", Text), ("plain_text_passwd", Text),
    ("ssh_authorized_keys", SOME_TEXTS), ("ssh_import_id", SOME_TEXTS), ("ssh_redirect_user", Flag),
    ("sudo", Either(&[Text, Nothing, List(&Either(&[Text, Nothing])), Old(&Flag, "`null`")])), ("doas", SOME_TEXTS),
], &["name|snapuser"]);

const GROUP: Shape = Either(&[Text, Dict(&Either(&[Text, SOME_TEXTS]))]);

#[rustfmt::skip]
pub const WRITE_FILES: Shape = filled(&List(&Map(&[
    ("path", Text), ("content", Text), ("owner", Text), ("permissions", Text), ("append", Flag), ("defer", Flag),
    ("encoding", Word(&["b64", "base64", "gz", "gzip", "gz+b64", "gz+base64", "gzip+b64", "gzip+base64", "text/plain"])),
    ("source", Map(&[("uri", Text), ("headers", Dict(&Text))], &["uri"])),
], &["path"])));

#[rustfmt::skip]
const MIRRORS: Shape = filled(&List(&Map(&[
    ("arches", SOME_TEXTS), ("uri", Text), ("search", SOME_TEXTS), ("search_dns", Flag), ("key", Text), ("keyid", Text), ("keyserver", Text),
], &["arches"])));

#[rustfmt::skip]
const APT: Shape = filled(&Map(&[
    ("sources", Dict(&filled(&Map(&[
        ("source", Text), ("filename", Text), ("append", Flag), ("key", Text), ("keyid", Text), ("keyserver", Text),
    ], &[])))),
    ("primary", MIRRORS), ("security", MIRRORS), ("sources_list", Text), ("preserve_sources_list", Flag),
    ("disable_suites", Distinct(&SOME_TEXTS)), ("add_apt_repo_match", Text), ("debconf_selections", filled(&Dict(&Text))),
    ("conf", Text), ("proxy", Text), ("http_proxy", Text), ("https_proxy", Text), ("ftp_proxy", Text),
], &[]));

const PACKAGE: Shape = Either(&[Text, Length(2, 2, &TEXTS)]);
const PACKAGES: Shape = filled(&List(&Either(&[
    Text,
    Length(2, 2, &TEXTS),
    Map(&[("apt", List(&PACKAGE)), ("snap", List(&PACKAGE))], &[]),
])));

#[rustfmt::skip]
const CHPASSWD: Shape = Map(&[
    ("expire", Flag),
    ("users", List(&Map(&[("name", Text), ("password", Text), ("type", Word(&["hash", "text", "RANDOM"]))], &["name", "password|type"]))),
    ("list", Old(&Either(&[Text, filled(&List(&Form(".+:.+", "user:password")))]), "`users`")),
], &[]);

#[rustfmt::skip]
const DISK_SETUP: Shape = Dict(&Map(&[
    ("table_type", Word(&["mbr", "gpt"])), ("overwrite", Flag),
    ("layout", Either(&[Flag, Word(&["remove"]), List(&Either(&[Whole, Length(2, 2, &List(&Either(&[Whole, Text])))]))])),
], &[]));

#[rustfmt::skip]
const FS_SETUP: Shape = List(&Map(&[
    ("device", Text), ("filesystem", Text), ("label", Text), 
    ("partition", Either(&[Word(&["auto", "any", "none"]), UnlistedNumber("name the partition in `device`, and remove this")])),
    ("overwrite", Flag), ("replace_fs", Text), ("extra_opts", TEXT_OR_TEXTS), ("cmd", TEXT_OR_TEXTS),
], &[]));

#[rustfmt::skip]
const NTP: Shape = Either(&[Nothing, Map(&[
    ("enabled", Flag), ("ntp_client", Text), ("servers", SET), ("pools", SET), ("peers", SET), ("allow", SET),
    ("config", filled(&Map(&[("confpath", Text), ("check_exe", Text), ("packages", SET), ("service_name", Text), ("template", Text)], &[]))),
], &[])]);

#[rustfmt::skip]
const POWER_STATE: Shape = Map(&[
    ("mode", Word(&["poweroff", "reboot", "halt"])), ("message", Text), ("timeout", Whole),
    ("delay", Either(&[Whole, Word(&["now"]), Old(&Form(r"\+?[0-9]+", "5"), "a number of minutes")])),
    ("condition", Either(&[Text, Flag, List(&Any)])),
], &["mode"]);

#[rustfmt::skip]
const SSH_KEYS: Shape = Map(&[
    ("rsa_private", Text), ("rsa_public", Text), ("rsa_certificate", Text),
    ("ecdsa_private", Text), ("ecdsa_public", Text), ("ecdsa_certificate", Text),
    ("ed25519_private", Text), ("ed25519_public", Text), ("ed25519_certificate", Text),
], &[]);

#[rustfmt::skip]
const MERGE: Shape = Either(&[Text, filled(&List(&Map(&[
    ("name", Word(&["list", "dict", "str"])),
    ("settings", List(&Word(&[
        "append", "prepend", "replace", "no_replace", "allow_delete", "recurse_array", "recurse_dict", "recurse_list", "recurse_str",
    ]))),
], &["name", "settings"])))]);

const CA_CERTS: Shape = filled(&Map(
    &[
        ("trusted", SOME_TEXTS),
        ("remove_defaults", Flag),
        ("remove-defaults", Old(&Flag, "`remove_defaults`")),
    ],
    &[],
));
const LOG: Shape =
    Either(&[Text, Length(2, 2, &TEXTS), Map(&[("output", Text), ("error", Text)], &[])]);

/// A key of `node::keys` that is not here may hold anything.
#[rustfmt::skip]
pub const TOP: Fields = &[
    ("write_files", WRITE_FILES),
    ("runcmd", filled(&List(&Either(&[Text, TEXTS, Nothing])))), ("bootcmd", filled(&List(&TEXT_OR_TEXTS))),
    ("users", Either(&[Text, TABLE, List(&Either(&[Text, TEXTS, USER]))])), ("user", Either(&[Old(&Text, "`user: {name: …}`"), USER])),
    ("groups", Either(&[GROUP, filled(&List(&GROUP))])), ("password", Text), ("chpasswd", CHPASSWD),
    ("ssh_pwauth", Either(&[Flag, Old(&Text, "true or false")])), ("ssh_authorized_keys", SOME_TEXTS), ("ssh_import_id", TEXTS),
    ("ssh_keys", SSH_KEYS), ("ssh_deletekeys", Flag), ("ssh_genkeytypes", filled(&List(&Word(&["ecdsa", "ed25519", "rsa"])))),
    ("ssh_quiet_keygen", Flag), ("ssh_publish_hostkeys", Map(&[("enabled", Flag), ("blacklist", TEXTS)], &[])),
    ("ssh", Map(&[("emit_keys_to_console", Flag)], &["emit_keys_to_console"])), ("no_ssh_fingerprints", Flag), ("authkey_hash", Text),
    ("ssh_key_console_blacklist", SET), ("ssh_fp_console_blacklist", SET),
    ("disable_root", Flag), ("disable_root_opts", Text), ("allow_public_ssh_keys", Flag),
    ("packages", PACKAGES), ("package_update", Flag), ("package_upgrade", Flag), ("package_reboot_if_required", Flag), ("apt", APT),
    ("apt_update", Old(&Flag, "`package_update`")), ("apt_upgrade", Old(&Flag, "`package_upgrade`")),
    ("apt_reboot_if_required", Old(&Flag, "`package_reboot_if_required`")),
    ("yum_repo_dir", Text), ("yum_repos", filled(&Dict(&Open(
        &[("baseurl", Text), ("metalink", Text), ("mirrorlist", Text), ("name", Text), ("enabled", Flag)], &["baseurl|metalink|mirrorlist"],
        &Either(&[Text, Whole, Flag]),
    )))),
    ("snap", filled(&Map(&[
        ("assertions", filled(&Either(&[SET, Dict(&Text)]))), ("commands", filled(&Either(&[List(&TEXT_OR_TEXTS), Dict(&TEXT_OR_TEXTS)]))),
    ], &[]))),
    ("hostname", Text), ("fqdn", Text), ("preserve_hostname", Flag), ("prefer_fqdn_over_hostname", Flag), ("create_hostname_file", Flag),
    ("manage_etc_hosts", Either(&[Flag, Word(&["localhost"]), Old(&Word(&["template"]), "true")])), ("manage_resolv_conf", Flag),
    ("resolv_conf", Map(&[("nameservers", List(&Any)), ("searchdomains", List(&Any)), ("sortlist", List(&Any)), ("domain", Text), ("options", TABLE)], &[])),
    ("timezone", Text), ("locale", Either(&[Text, Flag])), ("locale_configfile", Text), ("ntp", NTP),
    ("keyboard", Map(&[("layout", Text), ("model", Text), ("variant", Text), ("options", Text)], &["layout"])),
    ("ca_certs", CA_CERTS), ("ca-certs", Old(&CA_CERTS, "`ca_certs`")),
    ("disk_setup", DISK_SETUP), ("fs_setup", FS_SETUP), ("device_aliases", Dict(&Text)),
    ("mounts", filled(&List(&Length(1, 6, &TEXTS)))), ("mount_default_fields", Length(6, 6, &List(&Either(&[Text, Nothing])))),
    ("swap", Map(&[("filename", Text), ("size", Either(&[Word(&["auto"]), SIZE])), ("maxsize", SIZE)], &[])),
    ("growpart", Map(&[
        ("mode", Either(&[Word(&["auto", "growpart", "gpart", "off"]), Old(&Flag, "'off', in quotes")])),
        ("devices", TEXTS), ("ignore_growroot_disabled", Flag),
    ], &[])),
    ("resize_rootfs", Either(&[Flag, Word(&["noblock"])])), ("power_state", POWER_STATE), ("final_message", Text), ("disable_ec2_metadata", Flag),
    ("phone_home", Map(&[
        ("url", Text), ("tries", Whole),
        ("post", Either(&[Word(&["all"]), List(&Word(&["pub_key_rsa", "pub_key_ecdsa", "pub_key_ed25519", "instance_id", "hostname", "fqdn"]))])),
    ], &["url"])),
    ("output", Map(&[("all", LOG), ("init", LOG), ("config", LOG), ("final", LOG)], &[])), ("merge_how", MERGE), ("merge_type", MERGE),
    ("system_info", Old(&TABLE, "`user`, or the image's own config")), ("grub-dpkg", Old(&TABLE, "`grub_dpkg`")),
    ("ubuntu_advantage", Old(&TABLE, "`ubuntu_pro`")),
];

/// Keys that the schema has dropped and cloud-init still converts, each with its place today.
#[rustfmt::skip]
pub const RETIRED: &[(&str, &str)] = &[
    ("apt_sources", "apt.sources"), ("apt_mirror", "apt.primary"), ("apt_mirror_search", "apt.primary"),
    ("apt_mirror_search_dns", "apt.primary"), ("apt_proxy", "apt.proxy"), ("apt_http_proxy", "apt.http_proxy"),
    ("apt_https_proxy", "apt.https_proxy"), ("apt_ftp_proxy", "apt.ftp_proxy"), ("apt_custom_sources_list", "apt.sources_list"),
    ("apt_preserve_sources_list", "apt.preserve_sources_list"), ("debconf_selections", "apt.debconf_selections"),
    ("add_apt_repo_match", "apt.add_apt_repo_match"),
];
