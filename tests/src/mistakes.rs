//! Mistakes, each with how far it reaches. The build tests send each to every target and to `check`,
//! and the boot tests give each to real cloud-init.

use Reach::{CloudInit, Fatal, Image, Lost};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It breaks any node.
    Fatal,
    /// It breaks a node that cloud-init boots, and the other targets make sense of it.
    CloudInit,
    /// Its value is lost on any node, and cloud-init goes on without it.
    Lost,
    /// It breaks a node that runs this image.
    Image(&'static str),
}

pub struct Mistake {
    /// Without its header, on one line.
    pub config: &'static str,
    pub reach: Reach,
    pub code: &'static str,
    /// A command that fails on the node, where cloud-init itself notices nothing.
    pub symptom: Option<&'static str>,
}

const fn mistake(reach: Reach, code: &'static str, config: &'static str) -> Mistake {
    Mistake { config, reach, code, symptom: None }
}

impl Mistake {
    const fn seen_by(self, command: &'static str) -> Self {
        Self { symptom: Some(command), ..self }
    }

    pub fn user_data(&self) -> String {
        format!("#cloud-config\n{}\n", self.config)
    }
}

#[rustfmt::skip]
pub const MISTAKES: &[Mistake] = &[
    mistake(Fatal, "bad-value", "users: [default, {name: ann, sudo: true}]"),
    mistake(Fatal, "bad-value", "users: [default, {name: ann, sudo: {all: yes}}]"),
    mistake(Fatal, "bad-value", "users: [default, {name: ann, sudo: 'ann ALL=(ALL) ALL'}]").seen_by("visudo -c"),
    mistake(Fatal, "bad-value", "users: [default, {name: ann, sudo: 'NOPASSWD:ALL'}]").seen_by("visudo -c"),
    mistake(Fatal, "group-clash", "users: [default, {name: ann, groups: ann}]"),
    mistake(Fatal, "group-clash", "{bootcmd: [groupadd ann], users: [default, {name: ann, groups: ann}]}"),
    mistake(Fatal, "group-clash", "users: [default, {name: ann, groups: {ann: }}]"),
    mistake(Fatal, "group-clash", "users: [default, {name: ann, groups: [bob]}, bob]"),
    mistake(Fatal, "group-clash", "{users: [default, ann], groups: [ann]}"),
    mistake(Fatal, "bad-name", "users: [default, {name: ann lee}]"),
    mistake(Fatal, "bad-name", "users: [default, {name: ann, groups: sudo docker}]"),
    mistake(Fatal, "bad-value", "users: [default, {name: ann, shell: bash}]"),
    mistake(Fatal, "bad-value", "users: [default, {name: ann, homedir: home/ann}]"),
    mistake(Fatal, "bad-value", "users: [default, {name: ann, gecos: 'a:b'}]"),
    mistake(Fatal, "bad-value", "users: [default, {name: ann, uid: many}]"),
    mistake(Fatal, "bad-value", "users: [default, {name: ann, uid: 0}]"),
    mistake(Fatal, "bad-value", "users: [default, {name: ann, uid: 2000}, {name: bob, uid: 2000}]"),
    mistake(Fatal, "bad-value", "chpasswd: {list: [root]}"),
    mistake(Fatal, "bad-value", "timezone: Mars/Olympus"),
    mistake(Fatal, "bad-value", "mounts: [[tmpfs, /mnt, tmpfs, defaults,nofail, '0', '0']]").seen_by("mountpoint /mnt"),
    mistake(Fatal, "bad-value", "mounts: [[tmpfs, /mnt, tmpfs, defaults,nofail]]").seen_by("mountpoint /mnt"),
    mistake(CloudInit, "bad-value", "timezone: europe/berlin"),
    mistake(CloudInit, "bad-value", "groups: [{ops: }]"),
    mistake(CloudInit, "bad-value", "users: [default, null]"),
    mistake(CloudInit, "bad-value", "users: [default, {name: ann, groups: [{ops: }]}]"),
    mistake(CloudInit, "bad-value", "users: [default, {name: ann, system: true, ssh_authorized_keys: ['${key}']}]"),
    mistake(Lost, "unknown-key", "users: [default, {name: ann, shel: /bin/bash}]").seen_by("getent passwd ann | grep bash"),
    mistake(Lost, "bad-value", "mounts: [/mnt]").seen_by("mountpoint /mnt"),
    mistake(Lost, "bad-value", "swap: {size: much}").seen_by("test -e /swap.img"),
    mistake(Image("Debian"), "group-clash", "users: [default, {name: ann, groups: [debian]}]"),
    mistake(Image("Debian 13"), "bad-name", "users: [default, {name: ann@example.com}]"),
    mistake(Image("Debian 13"), "bad-name", "users: [default, {name: '1234'}]"),
    mistake(Image("Debian and Ubuntu"), "bad-value", "users: [default, {name: ann, uid: 33}]"),
    mistake(Image("Debian and Ubuntu"), "group-clash", "users: [default, staff]"),
];
