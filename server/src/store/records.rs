//! What the routes give the store to write, and what it answers.

pub struct Filing {
    pub name: String,
    pub key_hash: String,
    pub sequence: i64,
    pub address: String,
    pub right: Right,
    pub summary: String,
    pub report: String,
    pub belongs_in_history: bool,
}

/// What a caller may do, beyond writing the record that its key already owns.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Right {
    Nothing,
    Enrol,
    Replace,
}

pub struct Sighting {
    pub address: String,
    pub name: String,
    pub is_boot: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stored {
    Yes,
    /// A repeat or a late arrival. The record is as new or newer.
    Superseded,
    NotEnrolled,
    NameTaken,
}
