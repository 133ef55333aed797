//! The ways in for `tests/fuzz`.

use crate::cloud_init;
use crate::state::{State, Waited};
use pilotlight_protocol::report::CloudInit;
use pilotlight_protocol::versioned::Versioned;

pub fn state(bytes: &[u8]) {
    let _ = (State::from_json(bytes), Waited::from_json(bytes));
}

pub fn cloud_init_status(bytes: &[u8]) {
    if let Some(findings) = cloud_init::parse(bytes) {
        let result = cloud_init::judge(findings, false);
        assert!(result.errors.is_empty() || result.cloud_init != Some(CloudInit::Clean));
    }
}
