//! Looks up users and groups with `getent`: a static binary that loads NSS modules can crash.

use crate::error::{Error, IoContext};
use pilotlight_protocol::file::{AccountName, Owner};
use pilotlight_protocol::plan::STEP_PATH;
use std::process::Command;

/// The user's id and the group's.
pub fn ids(owner: &Owner) -> Result<(u32, u32), Error> {
    Ok((id("passwd", "user", &owner.user)?, id("group", "group", &owner.group)?))
}

fn id(database: &str, kind: &'static str, name: &AccountName) -> Result<u32, Error> {
    if name.is_root() {
        return Ok(0);
    }
    let mut getent = Command::new("getent");
    let entry = getent
        .args([database, name.as_str()])
        .env("PATH", STEP_PATH)
        .output()
        .context("run", "getent")?;
    let id =
        String::from_utf8_lossy(&entry.stdout).split(':').nth(2).and_then(|id| id.parse().ok());
    id.ok_or_else(|| Error::UnknownAccount { kind, name: name.to_string() })
}

/// Keeps glibc's own lookups, such as those of host names, to what is built in.
#[allow(unsafe_code, reason = "glibc offers no other way")]
pub fn avoid_nss_modules() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (database, sources) in
        [(c"hosts", c"files dns"), (c"passwd", c"files"), (c"group", c"files")]
    {
        use std::ffi::{c_char, c_int};
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const c_char, sources: *const c_char) -> c_int;
        }
        // SAFETY: both are static C strings, and no other thread has started.
        unsafe { __nss_configure_lookup(database.as_ptr(), sources.as_ptr()) };
    }
}
