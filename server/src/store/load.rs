//! Takes the write lock, and loads the records that some changes can touch.

use super::connection::Connection;
use super::query::Query;
use super::{StoreError, migrate};
use crate::records::{Change, Installation, Ledger, Rules};
use pilotlight_system::clock::now;
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Wanted {
    keys: BTreeSet<String>,
    names: BTreeSet<String>,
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
                }
                Change::Fetch { name: Some(name), .. } => drop(wanted.names.insert(name.clone())),
                Change::Fetch { address, .. } => drop(wanted.addresses.insert(address.clone())),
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

    if !wanted.names.is_empty() {
        let query = Query::new("SELECT name, state FROM fleet WHERE name IN");
        for row in database.run(query.list(wanted.names.iter().map(String::as_str))).await? {
            ledger.nodes.insert(row.text("name")?.to_owned(), row.json("state")?);
        }
    }
    if !wanted.addresses.is_empty() {
        let query = Query::new("SELECT address, state FROM addresses WHERE address IN");
        for row in database.run(query.list(wanted.addresses.iter().map(String::as_str))).await? {
            ledger.addresses.insert(row.text("address")?.to_owned(), row.json("state")?);
        }
    }
    Ok(ledger)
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
