//! The way in for `tests/fuzz`.

use crate::cipher::DataKey;
use crate::document::Document;
use crate::{decrypt, edit};
use std::collections::BTreeMap;

/// The seeds have a data key of zeros.
pub fn fuzz(bytes: &[u8]) {
    let Ok(document) = Document::parse(String::from_utf8_lossy(bytes).into_owned()) else { return };
    let Some(key) = DataKey::new(&[0; 32]) else { return };
    let _ = decrypt::verified(&document, &key);
    let entries = BTreeMap::from([("name".to_owned(), "value".to_owned())]);
    edit::insert(&document, &["cloud-init", "ssh-keys"], &entries);
}
