//! sshd's files, alone and together. It reads the drop-ins by name and then its own file, and keeps the
//! first value of each keyword.

use super::{Known, Text};
use crate::model::{Node, Platform};
use crate::review::check::scripts::mentions_any;
use crate::syntax::sshd::{self, Setting};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use std::cell::LazyCell;
use std::collections::HashMap;

const MAIN: &str = "/etc/ssh/sshd_config";
const DROP_INS: &str = "/etc/ssh/sshd_config.d";
/// Where cloud-init puts `ssh_pwauth`.
const PWAUTH_DROP_IN: &str = "/etc/ssh/sshd_config.d/50-cloud-init.conf";

/// The value of a keyword that sshd keeps, and the file that gave it.
struct First {
    value: String,
    path: String,
}

pub fn check(
    texts: &[Text<'_>],
    node: &Node,
    platform: Platform,
    known: &Known<'_>,
    found: &mut Diagnostics,
) {
    let is_read = |text: &&Text<'_>| {
        let path = &text.file.path;
        path.as_str() == MAIN
            || (path.parents().next() == Some(DROP_INS) && path.name().ends_with(".conf"))
    };
    let mut files: Vec<&Text<'_>> = texts.iter().filter(is_read).collect();
    files.sort_by_key(|text| (text.file.path.as_str() == MAIN, &text.file.path));
    // A file of the author's own may not include the drop-ins, or may do so last.
    let replaces_main =
        files.iter().any(|text| text.file.path.as_str() == MAIN && !text.file.append);
    let mut ssh_pwauth = node.ssh.password_logins.filter(|_| {
        platform == Platform::CloudInit
            && !replaces_main
            && !mentions_any(node, &["50-cloud-init", "sshd_config.d/*"])
    });
    let keeps_old_port = LazyCell::new(|| restarts_only_the_service(node));
    let mut first: HashMap<&str, First> = HashMap::new();
    for text in files {
        let path = text.file.path.as_str();
        if path == MAIN && replaces_main {
            first.clear();
        } else if let Some(is_allowed) = ssh_pwauth
            .take_if(|_| path == MAIN || path >= PWAUTH_DROP_IN)
            .filter(|_| path != PWAUTH_DROP_IN)
        {
            let value = if is_allowed { "yes" } else { "no" }.to_owned();
            let path = format!("{PWAUTH_DROP_IN}, from `ssh_pwauth`,");
            first.entry("PasswordAuthentication").or_insert(First { value, path });
        }
        let mut inner = Diagnostics::default();
        for setting in sshd::check(text.text, &mut inner) {
            let is_new_port = setting.keyword == "Port" && setting.value != "22";
            if is_new_port && platform == Platform::CloudInit && *keeps_old_port {
                warn_of_socket(&setting, &mut inner);
            }
            let earlier = first
                .entry(setting.keyword)
                .or_insert_with(|| First { value: setting.value.clone(), path: path.to_owned() });
            if !setting.adds_up() && !earlier.value.eq_ignore_ascii_case(&setting.value) {
                let message = format!(
                    "{} sets `{}` first, and sshd keeps the first value",
                    earlier.path, setting.keyword
                );
                // One of the author's own files may well be there to override another.
                let is_certain = earlier.path.starts_with(PWAUTH_DROP_IN);
                inner.finding(is_certain, Code::Overridden, &setting.at, message, "keep one of the two, or give this file a name that comes first, such as 01-own.conf");
            }
        }
        known.report(text, inner, found);
    }
}

fn restarts_only_the_service(node: &Node) -> bool {
    let restarts =
        mentions_any(node, &["restart ssh", "reload ssh", "ssh restart", "sshd restart"]);
    let renews_socket = node.power.is_some() || mentions_any(node, &["ssh.socket", "reboot"]);
    restarts && !renews_socket
}

/// Ubuntu's sshd gets its port from a socket unit, which is generated from this setting.
fn warn_of_socket(port: &Setting, found: &mut Diagnostics) {
    let message = "on Ubuntu 22.10 and later, ssh.socket keeps the old port when only the service is restarted";
    let fix = "run `systemctl daemon-reload`, and `systemctl try-restart ssh.socket ssh.service`";
    found.warning(Code::Overridden, &port.at, message, fix);
}
