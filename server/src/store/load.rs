//! Takes the write lock, and loads the records that some changes can touch.

use super::connection::Connection;
use super::query::Query;
use super::{StoreError, migrate};
use crate::records::{Change, Installation, Ledger, Rules};
use pilotlight_system::clock::now;
use serde::de::DeserializeOwned;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Wanted {
    keys: BTreeSet<String>,
    names: BTreeSet<String>,
    build_ids: BTreeSet<String>,
    pub addresses: BTreeSet<String>,
}

impl Wanted {
    pub fn by<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Self {
        let mut wanted = Self::default();
        for change in changes {
            match change {
                Change::Report(arrival) => {
                    wanted.keys.insert(arrival.key_hash.clone());
                    wanted.names.insert(arrival.name().to_owned());
                    wanted.addresses.insert(arrival.address.clone());
                    wanted.addresses.extend(arrival.other_addresses.iter().cloned());
                    if let Some(used) = &arrival.ticket {
                        wanted.build_ids.insert(used.build_id.clone());
                    }
                }
                Change::Enrol(used) => {
                    wanted.names.insert(used.name.clone());
                    wanted.build_ids.insert(used.build_id.clone());
                }
                Change::Newcomer(_) => {}
                Change::Fetch { name: Some(name), .. }
                | Change::Reinstall(name)
                | Change::CancelReinstall(name)
                | Change::Installed(name) => {
                    wanted.names.insert(name.clone());
                }
                Change::Fetch { address, .. } => {
                    wanted.addresses.insert(address.clone());
                }
                Change::Forget(name) => {
                    wanted.names.insert(name.clone());
                    wanted.addresses.insert(name.clone());
                }
                Change::List(names) | Change::Unlist(names) | Change::Review(names) => {
                    wanted.names.extend(names.iter().cloned());
                }
            }
        }
        wanted
    }
}

/// Every writer on every replica begins by updating the same row, so they take turns, and each decides
/// on what is really stored. Returns the highest id.
pub async fn lock(database: &mut Connection) -> Result<i64, StoreError> {
    let query = Query::new("UPDATE pilotlight SET last_id = last_id RETURNING version, last_id");
    let row = database.one(query).await?;
    let found = row.integer("version")?;
    if found > migrate::VERSION {
        return Err(StoreError::Newer { found, known: migrate::VERSION });
    }
    row.integer("last_id")
}

pub async fn ledger<'a>(
    database: &mut Connection,
    mut wanted: Wanted,
    rules: Rules,
) -> Result<Ledger<'a>, StoreError> {
    let last_id = lock(database).await?;
    let mut ledger = Ledger::new(rules, now(), last_id);
    let tickets = "SELECT build_id AS key, state FROM tickets WHERE build_id IN";
    ledger.tickets = states(database, tickets, &wanted.build_ids).await?;
    wanted.names.extend(ledger.tickets.values().map(|spent| spent.name.clone()));
    // A report may rename its installation, and so touch the name that it leaves.
    let by_key = "SELECT state FROM installations WHERE key_hash IN";
    for installation in installations(database, by_key, &wanted.keys).await? {
        wanted.names.insert(installation.name().to_owned());
        wanted.addresses.insert(installation.address.clone());
        ledger.installations.insert(installation.id, installation);
    }
    // An address is a name too, while a machine there has only been seen.
    wanted.names.extend(wanted.addresses.iter().cloned());
    let by_name = "SELECT state FROM installations WHERE ended_at IS NULL AND name IN";
    for installation in installations(database, by_name, &wanted.names).await? {
        wanted.addresses.insert(installation.address.clone());
        ledger.installations.insert(installation.id, installation);
    }
    wanted.names.extend(wanted.addresses.iter().cloned());

    let nodes = "SELECT name AS key, state FROM fleet WHERE name IN";
    ledger.nodes = states(database, nodes, &wanted.names).await?;
    let machines = "SELECT name AS key, state FROM machines WHERE name IN";
    ledger.machines = states(database, machines, &wanted.names).await?;
    let addresses = "SELECT address AS key, state FROM addresses WHERE address IN";
    ledger.addresses = states(database, addresses, &wanted.addresses).await?;
    Ok(ledger)
}

async fn states<T: DeserializeOwned>(
    database: &mut Connection,
    select: &'static str,
    keys: &BTreeSet<String>,
) -> Result<BTreeMap<String, T>, StoreError> {
    let mut states = BTreeMap::new();
    if !keys.is_empty() {
        for row in database.run(Query::new(select).list(keys.iter().map(String::as_str))).await? {
            states.insert(row.text("key")?.to_owned(), row.json("state")?);
        }
    }
    Ok(states)
}

async fn installations(
    database: &mut Connection,
    select: &'static str,
    values: &BTreeSet<String>,
) -> Result<Vec<Installation>, StoreError> {
    if values.is_empty() {
        return Ok(Vec::new());
    }
    let rows = database.run(Query::new(select).list(values.iter().map(String::as_str))).await?;
    rows.iter().map(|row| row.json("state")).collect()
}
