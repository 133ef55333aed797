//! The shapes of keys that we check and pass on to cloud-init, but have no type for.

use super::shape::Shape::{self, Dict, Either, Flag, Length, List, Map, Open, Text, Whole, Word};
use super::shape::{SET, TEXT_OR_TEXTS, TEXTS, filled};

#[rustfmt::skip]
pub const MERGE: Shape = Either(&[Text, filled(&List(&Map(&[
    ("name", Word(&["list", "dict", "str"])),
    ("settings", List(&Word(&[
        "append", "prepend", "replace", "no_replace", "allow_delete", "recurse_array", "recurse_dict", "recurse_list", "recurse_str",
    ]))),
], &["name", "settings"])))]);

const LOG: Shape =
    Either(&[Text, Length(2, 2, &TEXTS), Map(&[("output", Text), ("error", Text)], &[])]);
pub const OUTPUT: Shape = Map(&[("all", LOG), ("init", LOG), ("config", LOG), ("final", LOG)], &[]);

#[rustfmt::skip]
pub const PHONE_HOME: Shape = Map(&[
    ("url", Text),
    ("tries", Whole),
    ("post", Either(&[
        Word(&["all"]),
        List(&Word(&["pub_key_rsa", "pub_key_ecdsa", "pub_key_ed25519", "instance_id", "hostname", "fqdn"])),
    ])),
], &["url"]);

#[rustfmt::skip]
pub const SNAP: Shape = filled(&Map(&[
    ("assertions", filled(&Either(&[SET, Dict(&Text)]))),
    ("commands", filled(&Either(&[List(&TEXT_OR_TEXTS), Dict(&TEXT_OR_TEXTS)]))),
], &[]));

pub const YUM_REPOS: Shape = filled(&Dict(&Open(
    &[
        ("baseurl", Text),
        ("metalink", Text),
        ("mirrorlist", Text),
        ("name", Text),
        ("enabled", Flag),
    ],
    &["baseurl|metalink|mirrorlist"],
    &Either(&[Text, Whole, Flag]),
)));

pub const KEYBOARD: Shape =
    Map(&[("layout", Text), ("model", Text), ("variant", Text), ("options", Text)], &["layout"]);

pub const CONSOLE_KEYS: Shape = Map(&[("emit_keys_to_console", Flag)], &["emit_keys_to_console"]);
pub const KEY_TYPES: Shape = filled(&List(&Word(&["ecdsa", "ed25519", "rsa"])));
pub const PUBLISH_HOST_KEYS: Shape = Map(&[("enabled", Flag), ("blacklist", TEXTS)], &[]);
