//! Passwords. Only hashes reach the output, and no message shows either.

use super::{Account, Accounts, refuse_for_system_user, warn_not_applied};
use crate::image::flatcar as image;
use crate::lower::flatcar::Lowering;
use crate::model::hash;
use crate::model::passwords::{Change, GivenPassword, Password, Passwords, UserPassword};
use crate::shell;
use pilotlight_source::diagnostic::Code;
use pilotlight_source::location::Location;
use pilotlight_system::digest::sha256;

pub fn of_user(password: &UserPassword, account: &mut Account, lowering: &mut Lowering<'_>) {
    let UserPassword { given, stated_lock, is_locked } = password;
    account.password_login |= *stated_lock == Some(false);
    let Some(GivenPassword { field, password, at }) = given else { return };
    let name = &account.user.name;
    // cloud-init gives `passwd` to `useradd`, so it does nothing for a user who exists.
    // coreos-cloudinit sets it all the same.
    let is_left_alone = account.exists_in_image() && name != image::IMAGE.default_user;
    if *field == "passwd" && is_left_alone && !lowering.follows_coreos {
        return warn_not_applied(name, field, at, lowering.found);
    }
    refuse_for_system_user(name, at, lowering.found);
    if password.is_locking_mark() && *stated_lock == Some(false) {
        let message = "this hash is locked, and `lock_passwd` is false";
        lowering.found.error(
            Code::BadValue,
            at,
            message,
            "give a usable hash, or remove `lock_passwd`",
        );
    }
    if let Some(hash) = hash(password, name, at, lowering) {
        let lock = if *is_locked && !password.is_locking_mark() { "!" } else { "" };
        account.user.password_hash = Some(format!("{lock}{hash}"));
    }
}

/// `chpasswd` and the top-level `password`.
pub fn lower(
    Passwords { changes, expire }: &Passwords,
    accounts: &mut Accounts,
    lowering: &mut Lowering<'_>,
) {
    for Change { user, password, at } in changes {
        let name = &user.clone().unwrap_or_else(|| accounts.default_user.clone());
        if !accounts.knows_user(name) || image::SYSTEM_USERS.contains(&name.as_str()) {
            let message = "this names no user whose password can be set";
            lowering.found.error(
                Code::UnknownAccount,
                at,
                message,
                "declare the user under `users`",
            );
            continue;
        }
        accounts.named(name, at).user.password_hash = hash(password, name, at, lowering);
        if matches!(password, Password::Random) {
            accounts.commands.push(shell::join(["random_password", name]));
        }
        if *expire {
            accounts.commands.push(shell::join(["passwd", "--expire", name]));
        }
    }
}

/// `None` for a random password, which the node makes.
fn hash(
    password: &Password,
    user: &str,
    at: &Location,
    lowering: &mut Lowering<'_>,
) -> Option<String> {
    match password {
        Password::Random => None,
        Password::Hash(hash) => Some(hash.clone()),
        Password::Plain(text) => {
            // The salt follows the node's files, so that it differs between nodes and not between builds.
            let mut context: String =
                lowering.authors_files.iter().map(|file| sha256(&file.content)).collect();
            context += user;
            lowering.found.take(hash::hash(text, &context).ok_or_else(|| hash::too_long(at)))
        }
    }
}
