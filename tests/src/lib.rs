//! Helpers for the end-to-end tests and the benchmarks.

pub mod awkward;
pub mod contents;
pub mod guest;
pub mod ignition;
pub mod manual;
pub mod messages;
pub mod mistakes;
pub mod programs;
pub mod project;
pub mod proxmox;
pub mod pyyaml;
pub mod server;
pub mod sops;

use std::path::{Path, PathBuf};

/// A path in this repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}

/// Bytes that do not compress, and are the same on every run.
pub fn noise(length: usize, seed: u64) -> Vec<u8> {
    let block =
        |index: usize| pilotlight_system::digest::sha256(format!("{seed} {index}").as_bytes());
    let hex: String = (0..length.div_ceil(32)).map(block).collect();
    (0..length).map(|index| u8::from_str_radix(&hex[index * 2..][..2], 16).unwrap()).collect()
}

/// A sample of a released format. These files never change.
pub fn frozen(name: &str) -> String {
    std::fs::read_to_string(repository("tests/frozen").join(name)).unwrap()
}

/// `now` has all that `then` had, and may have more fields.
#[track_caller]
pub fn assert_keeps(now: &serde_json::Value, then: &serde_json::Value) {
    match (then.as_object(), then.as_array()) {
        (Some(fields), _) => {
            fields.iter().for_each(|(name, field)| assert_keeps(&now[name], field))
        }
        (_, Some(items)) => {
            assert_eq!(now.as_array().unwrap().len(), items.len());
            items.iter().enumerate().for_each(|(index, item)| assert_keeps(&now[index], item));
        }
        _ => assert_eq!(now, then),
    }
}
