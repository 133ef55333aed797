//! sshd's settings, for the targets that write them without cloud-init.

use crate::node::fields;
use pilotlight_source::diagnostic::Diagnostics;
use pilotlight_source::yaml::Yaml;

/// `None` leaves the image's own setting.
pub fn switch(value: &Yaml, key: &str, found: &mut Diagnostics) -> Option<bool> {
    fields::boolean(Some(value).filter(|value| value.as_str() != Some("unchanged"))?, key, found)
}

pub fn password_logins(are_allowed: Option<bool>) -> &'static str {
    match are_allowed {
        Some(true) => "PasswordAuthentication yes\n",
        // PAM would otherwise still ask for the password.
        Some(false) => "PasswordAuthentication no\nKbdInteractiveAuthentication no\n",
        None => "",
    }
}
