//! One user. When `useradd` fails, cloud-init makes none of the later users, and the default user
//! comes last. So a mistake here can lock everyone out.

use super::groups::{self, check_for_useradd};
use super::passwords::{self, UserPassword};
use super::problems::{Problems, asks_nothing};
use super::shape::Quirk::OneOrMany;
use super::shape::Shape::{
    self, Dict, Either, Flag, Form, List, Map, Nothing, Old, Text, Whole, With,
};
use super::shape::{FieldShapes, SECRET, SOME_TEXTS, is_digits};
use super::ssh;
use super::template::is_placeholder;
use crate::image;
use crate::syntax::sudoers;
use pilotlight_source::diagnostic::Code;
use pilotlight_source::fields::{self, Fields};
use pilotlight_source::location::{Located, Location};
use pilotlight_source::yaml::{Value, Yaml};

/// The name that stands for the image's own user.
pub const DEFAULT: &str = "default";

const FIELDS: FieldShapes = &[
    ("name", Text),
    ("gecos", Text),
    ("homedir", Text),
    ("shell", Text),
    ("snapuser", Text),
    ("selinux_user", Text),
    ("uid", Either(&[Whole, Old(&Text, "a number")])),
    ("system", Flag),
    ("inactive", Text),
    ("expiredate", Form(is_date, "'2030-01-31'")),
    ("primary_group", Text),
    ("groups", Either(&[Text, SOME_TEXTS, Old(&Dict(&Nothing), "a list")])),
    ("create_groups", Flag),
    ("no_create_home", Flag),
    ("no_log_init", Flag),
    ("no_user_group", Flag),
    ("lock_passwd", Flag),
    ("passwd", SECRET),
    ("hashed_passwd", SECRET),
    ("plain_text_passwd", SECRET),
    ("ssh_authorized_keys", ssh::AUTHORIZED_KEYS),
    ("ssh_import_id", With(OneOrMany, &SOME_TEXTS)),
    ("ssh_redirect_user", Flag),
    ("sudo", Either(&[Text, Nothing, List(&Either(&[Text, Nothing])), Old(&Flag, "`null`")])),
    ("doas", SOME_TEXTS),
];
pub const SHAPE: Shape = Map(FIELDS, &["name|snapuser"]);

/// Fields with which coreos-cloudinit fetched keys. No target has them.
const COREOS_IMPORTS: [&str; 3] =
    ["coreos_ssh_import_github", "coreos_ssh_import_github_users", "coreos_ssh_import_url"];

pub struct User {
    pub name: String,
    pub at: Location,
    /// It was written as a map, and not as a name alone.
    pub has_fields: bool,
    pub creation: Creation,
    /// As listed, with any repeats.
    pub groups: Located<Vec<String>>,
    /// Where `create_groups: false` stands.
    pub needs_existing_groups: Option<Location>,
    pub password: UserPassword,
    /// `None` if the field is absent, in which case a default user keeps the image's rules.
    pub sudo: Option<Vec<String>>,
    pub ssh_keys: Vec<Located<String>>,
    /// The node fetches keys for it, through `ssh_import_id` or `snapuser`.
    pub imports_keys: bool,
    pub expires_on: Option<Located<String>>,
    pub inactive_days: Option<Located<String>>,
}

/// What `useradd` is told. As in cloud-init, none of it changes a user who exists already. A switch
/// is the place where it is turned on.
#[derive(Clone, Default)]
pub struct Creation {
    pub gecos: Option<Located<String>>,
    pub home: Option<Located<String>>,
    pub shell: Option<Located<String>>,
    pub uid: Option<Located<u32>>,
    pub primary_group: Option<Located<String>>,
    pub system: Option<Location>,
    pub no_create_home: Option<Location>,
    pub no_user_group: Option<Location>,
    pub no_log_init: Option<Location>,
}

impl User {
    /// Where the targets without cloud-init keep the user's rules. sudo skips a file whose name has a
    /// dot. No account's name has a `+`, so no two users share a file.
    pub fn sudoers_path(name: &str) -> String {
        format!("/etc/sudoers.d/{}", name.replace('.', "+"))
    }

    pub fn is_default(&self) -> bool {
        self.name == DEFAULT
    }

    pub fn home(&self) -> String {
        match &self.creation.home {
            Some(home) => home.value.trim_end_matches('/').to_owned(),
            None => usual_home(&self.name),
        }
    }

    /// The primary group, and then the others.
    pub fn all_groups(&self) -> impl Iterator<Item = &str> {
        let primary = self.creation.primary_group.iter().map(|group| &group.value);
        primary.chain(&self.groups.value).map(String::as_str)
    }
}

impl Creation {
    pub fn makes_home(&self) -> bool {
        self.system.is_none() && self.no_create_home.is_none()
    }

    /// Whether `useradd` makes a group with the user's name.
    pub fn makes_own_group(&self) -> bool {
        self.primary_group.is_none() && self.no_user_group.is_none()
    }
}

pub fn usual_home(name: &str) -> String {
    if name == "root" { "/root".to_owned() } else { format!("/home/{name}") }
}

fn is_date(text: &str) -> bool {
    let lengths: Vec<usize> = text.split('-').map(str::len).collect();
    lengths == [4, 2, 2] && text.split('-').all(is_digits)
}

/// `entry` is the map of the user's fields, or else the value that names it.
pub fn parse(name: &str, entry: &Yaml, is_coreos: bool, problems: &mut Problems) -> User {
    let map = Fields::new(entry.as_map(), "users", &entry.at).with_dashes();
    check_for_useradd(name, &entry.at, problems);
    map.get("name");
    // cloud-init sets this field itself, and so overwrites it.
    map.get("default");
    let mut user = User {
        name: name.to_owned(),
        at: entry.at.clone(),
        has_fields: !map.all().is_empty(),
        creation: parse_creation(&map, name, problems),
        groups: parse_groups(&map, problems),
        needs_existing_groups: problems
            .flag(&map, "create_groups")
            .filter(|flag| !flag.value)
            .map(|flag| flag.at),
        password: passwords::of_user(&map, name, is_coreos, problems),
        sudo: parse_sudo(&map, name, problems),
        ssh_keys: ssh::authorized_keys(&map, problems),
        imports_keys: false,
        expires_on: parse_ageing(&map, "expiredate", problems),
        inactive_days: parse_ageing(&map, "inactive", problems),
    };
    for field in COREOS_IMPORTS {
        if let Some(value) = map.get(field).filter(|value| !asks_nothing(value)) {
            problems.unmodelled.push(Located::new(format!("users.{field}"), &value.at));
        }
    }
    let unmodelled = problems.finish(&map, FIELDS);
    let has = |field: &str| unmodelled.iter().any(|name| name == field);
    user.imports_keys = has("ssh_import_id") || has("snapuser");

    let gets_keys = !user.ssh_keys.is_empty() || has("ssh_import_id");
    if let Some(at) = user.creation.system.as_ref().or(user.creation.no_create_home.as_ref())
        && (gets_keys || has("ssh_redirect_user"))
    {
        let message = format!(
            "`{name}` gets SSH keys and no home, so cloud-init creates neither it nor any later user"
        );
        problems.cloud_init.error(Code::BadValue, at, message, "remove this, or the user's keys");
    }
    if gets_keys && has("ssh_redirect_user") {
        let message = format!(
            "`{name}` has both SSH keys and `ssh_redirect_user`, so cloud-init creates neither it nor any later user"
        );
        problems.cloud_init.error(Code::BadValue, &entry.at, message, "keep one of the two");
    }
    user
}

fn parse_creation(map: &Fields<'_>, user: &str, problems: &mut Problems) -> Creation {
    let mut switch = |name| problems.flag(map, name).filter(|flag| flag.value).map(|flag| flag.at);
    let creation = Creation {
        system: switch("system"),
        no_create_home: switch("no_create_home"),
        no_user_group: switch("no_user_group"),
        no_log_init: switch("no_log_init"),
        gecos: passwd_field(map, "gecos", problems),
        home: parse_path_field(map, "homedir", user, problems),
        shell: parse_path_field(map, "shell", user, problems),
        uid: parse_uid(map, problems),
        primary_group: text_field(map, "primary_group", problems),
    };
    if let Some(group) = &creation.primary_group {
        check_for_useradd(&group.value, &group.at, problems);
    }
    creation
}

/// As in cloud-init, `false` leaves the field out.
fn text_field(
    map: &Fields<'_>,
    name: &'static str,
    problems: &mut Problems,
) -> Option<Located<String>> {
    if map.get(name)?.value == Value::Bool(false) {
        return None;
    }
    problems.line(map, name)
}

/// A field of the user's line in `/etc/passwd`.
fn passwd_field(
    map: &Fields<'_>,
    name: &'static str,
    problems: &mut Problems,
) -> Option<Located<String>> {
    let value = map.get(name)?;
    if value.spelling().is_some_and(|text| text.contains(|c: char| c == ':' || c.is_control())) {
        let message =
            format!("`{name}` has a colon or control character, which /etc/passwd cannot hold");
        // A placeholder may have a colon of its own, as in `${name:-Ann}`.
        let text = value.spelling().unwrap_or_default();
        let is_one_placeholder = text.starts_with("${")
            && text.find('}') == Some(text.len() - 1)
            && !text.contains(char::is_control);
        let found = if is_one_placeholder { &mut problems.converted } else { &mut problems.fatal };
        found.error(Code::BadValue, &value.at, message, "remove it");
        return None;
    }
    text_field(map, name, problems)
}

fn parse_path_field(
    map: &Fields<'_>,
    name: &'static str,
    user: &str,
    problems: &mut Problems,
) -> Option<Located<String>> {
    if let Some(value) = map.get(name).filter(|value| value.value == Value::Bool(false)) {
        let message = format!("`{name}: false` leaves the usual one");
        let fix = "give a path, such as /bin/false, or remove the field";
        problems.converted.warning(Code::Ignored, &value.at, message, fix);
    }
    let path = passwd_field(map, name, problems)?;
    if !path.value.starts_with(['/', '*']) {
        let message = format!("`{name}` is no absolute path, which `useradd` refuses");
        let fix =
            if name == "shell" { "write it like /bin/bash" } else { "write it like /home/ann" };
        // cloud-init leaves out a value that YAML did not read as text, or whose user exists.
        let reaches_useradd =
            map.get(name).and_then(Yaml::as_str).is_some() && !image::all_have_user(user);
        let found =
            if reaches_useradd { problems.fatal_in(&path.value) } else { &mut problems.lost };
        found.error(Code::BadValue, &path.at, message, fix);
        return None;
    }
    Some(path)
}

fn parse_uid(map: &Fields<'_>, problems: &mut Problems) -> Option<Located<u32>> {
    let value = map.get("uid")?;
    let written = value.spelling().unwrap_or(value.kind());
    if let Ok(uid) = written.parse::<u32>() {
        return Some(Located::new(uid, &value.at));
    }
    let is_usable_by_cloud_init =
        written.is_empty() || matches!(value.value, Value::Int(1..0xffff_ffff));
    let found =
        if is_usable_by_cloud_init { &mut problems.converted } else { problems.fatal_in(written) };
    found.error(Code::BadValue, &value.at, "this is no user id", "use a number such as 1001");
    None
}

/// A string with commas, a list, or the deprecated map whose keys are the names.
fn parse_groups(map: &Fields<'_>, problems: &mut Problems) -> Located<Vec<String>> {
    let Some(value) = map.get("groups").filter(|value| value.value != Value::Bool(false)) else {
        return Located::new(Vec::new(), map.at);
    };
    let mut names = Vec::new();
    for entry in fields::one_or_many(value) {
        let Some(by_name) = entry.as_map() else {
            names.extend(groups::names(entry, "groups", problems));
            continue;
        };
        if value.as_list().is_some() {
            let message =
                "cloud-init fails on a map inside a user's `groups`, and creates no later user";
            problems.cloud_init.error(Code::BadValue, &entry.at, message, "list the names alone");
        }
        for (name, members) in by_name.iter() {
            names.extend(groups::names(name, "groups", problems));
            if !members.is_null() {
                let message = "in a user's `groups`, only the group's name counts";
                let fix = "give a group its members in the top-level `groups`";
                problems.converted.warning(Code::Ignored, &members.at, message, fix);
            }
        }
    }
    if let Some(text) = value.as_str().filter(|text| !text.is_empty())
        && text.split(',').any(|name| name.trim().is_empty())
    {
        problems.converted.error(
            Code::GroupClash,
            &value.at,
            "a group here is empty",
            "remove the extra comma",
        );
    }
    for name in &names {
        check_for_useradd(name, &value.at, problems);
    }
    Located::new(names, &value.at)
}

fn parse_sudo(map: &Fields<'_>, user: &str, problems: &mut Problems) -> Option<Vec<String>> {
    let value = map.entry("sudo")?.value;
    let mut rules = Vec::new();
    if value.value == Value::Bool(false) {
        return Some(rules);
    }
    for item in fields::one_or_many(value).iter().filter(|item| !item.is_null()) {
        let fix = "write one such as `ALL=(ALL) NOPASSWD:ALL`, or remove `sudo`";
        let Some(text) = item.as_str() else {
            problems.fatal.error(Code::BadValue, &item.at, "this is no sudo rule", fix);
            continue;
        };
        if text.trim().is_empty() {
            problems.converted.error(Code::BadValue, &item.at, "this sudo rule is empty", fix);
        } else if !text.contains('=') && !text.trim_start().starts_with('#') {
            problems.fatal_in(text).error(Code::BadValue, &item.at, "this is no sudo rule", fix);
        } else if repeats_name(text, user) {
            let message = format!(
                "`{user}` is put before each rule already, so this one makes sudoers invalid"
            );
            problems.fatal.error(
                Code::BadValue,
                &item.at,
                message,
                "start the rule after the name",
            );
        } else if let Some(rule) = problems.line_of(item, "sudo") {
            if let Some(problem) = sudoers::problem(&format!("user {}", rule.value))
                .filter(|_| !is_placeholder(text) && !text.trim_start().starts_with('#'))
            {
                problems.advice.error(
                    Code::BadSyntax,
                    &item.at,
                    format!("sudo cannot read this rule: {problem}"),
                    fix,
                );
            }
            rules.push(rule.value);
        }
    }
    Some(rules)
}

/// A rule starts with its hosts, so `ann = ALL` is a rule for a host with the user's name.
fn repeats_name(rule: &str, user: &str) -> bool {
    let mut words = rule.split_whitespace();
    words.next() == Some(user) && words.next().is_some_and(|word| !word.starts_with(['=', ',']))
}

/// `expiredate` or `inactive`, as `usermod` takes it.
fn parse_ageing(
    map: &Fields<'_>,
    name: &'static str,
    problems: &mut Problems,
) -> Option<Located<String>> {
    let value = map.get(name).filter(|value| value.value != Value::Bool(false))?;
    let text = value.spelling().unwrap_or(value.kind());
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_digit() || c == '-') {
        return Some(Located::new(text, &value.at));
    }
    let fix = "give `inactive` a number of days, and `expiredate` a date such as 2030-01-31";
    problems.lost_in(text).error(
        Code::BadValue,
        &value.at,
        format!("`{name}` cannot be {text:.40}"),
        fix,
    );
    None
}
