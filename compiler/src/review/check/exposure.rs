//! A private key or a password in a file that every user can read.

use super::named_paths::NamedPaths;
use crate::model::Node;
use crate::model::template::is_placeholder;
use crate::review::mask;
use pilotlight_source::diagnostic::{Code, Diagnostics};

const OTHERS_MAY_READ: u32 = 0o004;

pub fn check(node: &Node, found: &mut Diagnostics) {
    let named = NamedPaths::of(node);
    for file in node.files.iter().filter(|file| file.mode.bits() & OTHERS_MAY_READ != 0) {
        let Ok(text) = str::from_utf8(&file.content) else { continue };
        let is_key = text.contains("PRIVATE KEY-----") && !text.contains("ENCRYPTED");
        // ssh and sshd refuse such a key, even in a directory that others cannot enter.
        let is_for_ssh =
            is_key && (file.path.as_str().contains("/.ssh/") || file.path.is_within("/etc/ssh"));
        let is_hidden = file.path.is_within("/root") || file.execution.generator.is_some();
        if !is_for_ssh && (is_hidden || !(is_key || has_password(text))) {
            continue;
        }
        let directory = file.path.parents().next().unwrap_or("/");
        if named.has("chmod") && (named.has(file.path.name()) || named.has(directory)) {
            continue;
        }
        let what = if is_key { "a private key" } else { "what looks like a password or a token" };
        let message =
            format!("{} holds {what}, and mode {} lets every user read it", file.path, file.mode);
        found.finding(
            is_for_ssh,
            Code::ReadableSecret,
            &file.at.start(),
            message,
            "use `permissions: '0600'`, or 0640 with a group",
        );
    }
}

fn has_password(text: &str) -> bool {
    mask::scan(text).any(|(line, secret)| {
        let value = secret
            .filter(|secret| secret.is_reportable)
            .and_then(|secret| line.get(secret.start..));
        !line.trim_start().starts_with('#')
            && value.is_some_and(|value| !value.starts_with(['$', '`']) && !is_placeholder(value))
    })
}
