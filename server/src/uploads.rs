//! Reads report bodies within one budget of memory, without letting a slow one hold up the rest.
//!
//! Nobody waits for room. An upload is charged for the bytes that have really come, and when they add up
//! to too many, the upload that has been at it the longest is dropped.

use crate::limits::BYTES_BEING_READ;
use axum::body::Body;
use futures_util::StreamExt;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub struct Uploads(Mutex<Table>);

#[derive(Default)]
struct Table {
    last_number: u64,
    bytes: usize,
    /// Those that hold any bytes, the oldest first.
    holders: BTreeMap<u64, Holder>,
}

struct Holder {
    bytes: usize,
    dropped: CancellationToken,
}

/// Its bytes count until it is dropped.
pub struct Upload<'a> {
    uploads: &'a Uploads,
    number: u64,
    /// Cancelled when the upload has to make room.
    pub dropped: CancellationToken,
}

impl Uploads {
    fn table(&self) -> MutexGuard<'_, Table> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin(&self) -> Upload<'_> {
        let mut table = self.table();
        table.last_number += 1;
        Upload { uploads: self, number: table.last_number, dropped: CancellationToken::new() }
    }
}

impl Upload<'_> {
    /// `None` if the connection breaks. hyper ends the body at its `Content-Length`.
    pub async fn read(&self, body: Body) -> Option<Vec<u8>> {
        let mut chunks = body.into_data_stream();
        let mut bytes = Vec::new();
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.ok()?;
            self.charge(chunk.len());
            bytes.extend_from_slice(&chunk);
        }
        Some(bytes)
    }

    fn charge(&self, bytes: usize) {
        let mut table = self.uploads.table();
        table.bytes += bytes;
        let new = || Holder { bytes: 0, dropped: self.dropped.clone() };
        table.holders.entry(self.number).or_insert_with(new).bytes += bytes;
        while table.bytes > BYTES_BEING_READ {
            let Some((_, oldest)) = table.holders.pop_first() else { break };
            table.bytes -= oldest.bytes;
            oldest.dropped.cancel();
        }
    }
}

impl Drop for Upload<'_> {
    fn drop(&mut self) {
        let mut table = self.uploads.table();
        if let Some(holder) = table.holders.remove(&self.number) {
            table.bytes -= holder.bytes;
        }
    }
}
