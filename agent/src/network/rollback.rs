//! Puts the earlier files and network back, from a journal that is saved before anything changes.

use super::backend::Backend;
use super::files::Backup;
use super::snapshot::Snapshot;
use super::{await_sound, check};
use crate::attempt::Attempt;
use crate::error::Error;
use crate::identity;
use crate::store::{Store, Stored};
use ipnet::IpNet;
use pilotlight_protocol::prefix;
use pilotlight_protocol::versioned::Versioned;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::time::Duration;

/// How long the network's own daemons get to bring things back, before we do it by hand.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub struct Journal {
    pub version: u32,
    pub boot_id: String,
    pub backend: Backend,
    pub files: Vec<(PathBuf, Backup)>,
    pub before: Snapshot,
    /// What the new files declare. Only these are ever taken away.
    pub virtual_links: Vec<String>,
    #[serde(with = "prefix::list")]
    pub addresses: Vec<IpNet>,
    /// The links that they touch.
    pub links: Vec<String>,
}

impl Versioned for Journal {
    const NAME: &'static str = "network journal";
    const VERSION: u32 = 1;
}

impl Stored for Journal {
    const FILE: &'static str = "network-journal.json";
}

/// Returns the end of a sentence about how that went.
pub fn roll_back(
    journal: &Journal,
    store: &Store,
    attempt: &mut Attempt<'_>,
) -> Result<String, Error> {
    attempt.say("rolling back");
    // A step that ran out of time still needs time for this.
    attempt.start = std::time::Instant::now();
    let same_boot = journal.boot_id == identity::boot_id();
    let mut differences = Vec::new();
    for (path, backup) in
        journal.files.iter().filter(|(path, _)| same_boot || !path.starts_with("/run"))
    {
        differences.extend(backup.restore(path).err().map(|error| error.to_string()));
    }
    let files_are_back = differences.is_empty();
    differences.extend(journal.backend.reload(attempt).err().map(|error| error.to_string()));
    if same_boot {
        remove_additions(journal, attempt)?;
        let losses = |now: &Snapshot| {
            let touched =
                journal.before.links.iter().filter(|link| journal.links.contains(&link.name));
            touched
                .flat_map(|link| check::kept(link, &journal.before, now))
                .chain(check::default_routes(&journal.before, now))
                .collect()
        };
        if !await_sound(PATIENCE, &losses)?.is_empty() {
            put_back(journal, attempt)?;
            differences.extend(losses(&Snapshot::take()?));
        }
    }
    if files_are_back {
        store.remove::<Journal>()?;
    }
    Ok(if differences.is_empty() {
        "rolled back to the earlier files and network".to_owned()
    } else {
        format!("rolled back, but not fully: {}", differences.join("; "))
    })
}

/// A failure of `ip` shows in the log, and in the comparison that follows.
fn ip(words: &[&str], attempt: &mut Attempt<'_>) {
    let _ = attempt.tool("ip", words);
}

/// Neither netplan nor networkd deletes a link, or resets an MTU, when its file goes away.
fn remove_additions(journal: &Journal, attempt: &mut Attempt<'_>) -> Result<(), Error> {
    for link in Snapshot::take()?.links {
        let name = link.name.as_str();
        let Some(was) = journal.before.link(name) else {
            if journal.virtual_links.contains(&link.name) {
                ip(&["link", "delete", "dev", name], attempt);
            }
            continue;
        };
        if journal.links.contains(&link.name) && was.mtu != link.mtu {
            ip(&["link", "set", "dev", name, "mtu", &was.mtu.to_string()], attempt);
        }
        for prefix in journal
            .addresses
            .iter()
            .filter(|prefix| link.has_address(**prefix) && !was.has_address(**prefix))
        {
            ip(&["address", "delete", &prefix.to_string(), "dev", name], attempt);
        }
    }
    Ok(())
}

/// For what no daemon manages, such as an address from the installer or the kernel command line.
fn put_back(journal: &Journal, attempt: &mut Attempt<'_>) -> Result<(), Error> {
    let now = Snapshot::take()?;
    for was in &journal.before.links {
        let Some(link) = now.link(&was.name) else { continue };
        let name = link.name.as_str();
        if was.up && !link.up {
            ip(&["link", "set", "dev", name, "up"], attempt);
        }
        for address in was
            .addresses
            .iter()
            .filter(|address| address.is_lasting && !link.has_address(address.prefix))
        {
            ip(&["address", "add", &address.prefix.to_string(), "dev", name], attempt);
        }
        let mut routes: Vec<_> = journal
            .before
            .routes
            .iter()
            .filter(|route| {
                route.link == Some(was.index) && !route.is_automatic && !now.has_route(route)
            })
            .collect();
        // A gateway may be reachable only by one of the direct routes.
        routes.sort_by_key(|route| route.via.is_some());
        for route in routes {
            let via = route.via.map(|via| format!(" via {via} onlink")).unwrap_or_default();
            let rest = format!(
                "{} table {} metric {}{via}",
                route.to,
                route.table,
                route.metric.unwrap_or(0)
            );
            ip(
                &["route", "replace"]
                    .into_iter()
                    .chain(rest.split(' '))
                    .chain(["dev", name])
                    .collect::<Vec<_>>(),
                attempt,
            );
        }
    }
    Ok(())
}
