//! sshd's settings, for the targets that write them without cloud-init.

pub const SETTINGS_PATH: &str = "/etc/ssh/sshd_config.d/10-pilotlight.conf";

pub fn password_logins(are_allowed: Option<bool>) -> &'static str {
    match are_allowed {
        Some(true) => "PasswordAuthentication yes\n",
        // PAM would otherwise still ask for the password.
        Some(false) => "PasswordAuthentication no\nKbdInteractiveAuthentication no\n",
        None => "",
    }
}
