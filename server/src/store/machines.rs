//! Reads what network boots need.

use super::connection::{Connection, Purpose};
use super::query::Query;
use super::{Cause, Store, StoreError};
use crate::records::{MachineRecord, Newcomer};

impl Store {
    pub async fn machine(&self, name: &str) -> Result<MachineRecord, Cause> {
        self.pool
            .transaction(Purpose::Read, name, |database, name| Box::pin(machine(database, name)))
            .await
    }

    /// The last to be seen comes first. Some may have entered the inventory since.
    pub async fn newcomers(&self) -> Result<Vec<Newcomer>, Cause> {
        self.pool
            .transaction(Purpose::Read, &(), |database, ()| {
                Box::pin(async move {
                    let query = Query::new("SELECT state FROM newcomers ORDER BY seen_at DESC, id");
                    database.run(query).await?.iter().map(|row| row.json("state")).collect()
                })
            })
            .await
    }
}

pub async fn machine(database: &mut Connection, name: &str) -> Result<MachineRecord, StoreError> {
    let rows =
        database.run(Query::new("SELECT state FROM machines WHERE name = ?").with(name)).await?;
    rows.first().map_or(Ok(MachineRecord::default()), |row| row.json("state"))
}
