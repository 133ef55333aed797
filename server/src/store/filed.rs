//! What follows from a stored report. A statement costs more than a row, so reports share them.

use super::records::Filing;
use sqlx::AnyConnection;

const GROUP: usize = 16;

/// Puts `GROUP` names at each break. One length keeps it to one prepared statement.
macro_rules! with_names {
    ($($part:literal)...+ => $end:literal) => {
        concat!($($part, "($1,$2,$3,$4,$5,$6,$7,$8,$9,$10,$11,$12,$13,$14,$15,$16)",)+ $end)
    };
}

const END_SIGHTINGS: &str = with_names!(
    "DELETE FROM sightings WHERE name IN " ... " OR (name = '' AND address IN (SELECT address FROM nodes WHERE name IN " => "))"
);
const ADD_HISTORY: &str = with_names!("INSERT INTO history SELECT name, reported_at, report FROM nodes WHERE name IN " => "");
/// A node that has changed its host name is still one node, under the name in its newest report.
const DROP_OLDER_NAMES: &str = with_names!(
    "DELETE FROM nodes WHERE key_hash IN (SELECT key_hash FROM nodes WHERE name IN "
    => ") AND sequence < (SELECT MAX(sequence) FROM nodes AS same WHERE same.key_hash = nodes.key_hash)"
);

/// Reports of different nodes, stored in this transaction and not yet followed up.
#[derive(Default)]
pub struct Filed<'a>(Vec<&'a Filing>);

impl<'a> Filed<'a> {
    pub fn has_room_for(&self, filing: &Filing) -> bool {
        let is_same_node =
            |other: &&Filing| other.name == filing.name || other.key_hash == filing.key_hash;
        self.0.len() < GROUP && !self.0.iter().any(is_same_node)
    }

    pub fn add(&mut self, filing: &'a Filing) {
        self.0.push(filing);
    }

    pub async fn follow_up(&mut self, database: &mut AnyConnection) -> sqlx::Result<()> {
        let all = std::mem::take(&mut self.0);
        let finished: Vec<&Filing> =
            all.iter().copied().filter(|filing| filing.belongs_in_history).collect();
        for (statement, filings) in
            [(END_SIGHTINGS, &all), (ADD_HISTORY, &finished), (DROP_OLDER_NAMES, &all)]
        {
            if !filings.is_empty() {
                let mut query = sqlx::query(statement);
                for filing in filings.iter().cycle().take(GROUP) {
                    query = query.bind(&filing.name);
                }
                query.execute(&mut *database).await?;
            }
        }
        Ok(())
    }
}
