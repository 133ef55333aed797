//! The ways in for `tests/fuzz`.

use crate::cloud_init::{
    self,
    history::{self, Situation},
};
use crate::entries;
use crate::record::Record;
use crate::state::{State, Waited};
use pilotlight_protocol::report::{CloudInit, StepReport};
use pilotlight_protocol::versioned::Versioned;

pub fn state(bytes: &[u8]) {
    let _ = (State::from_json(bytes), Waited::from_json(bytes), Record::from_json(bytes));
    let situation =
        Situation { instance_id: "a", has_plan: true, runs_now: true, forgotten_until: "" };
    history::parse(bytes, &situation);
    entries::describe(
        &mut StepReport::pending("runcmd", ""),
        &entries::listed(bytes),
        bytes,
        bytes,
        0,
    );
}

pub fn cloud_init_status(bytes: &[u8]) {
    if let Some(findings) = cloud_init::parse(bytes) {
        let result = cloud_init::judge(findings, false);
        assert!(result.errors.is_empty() || result.cloud_init != Some(CloudInit::Clean));
    }
}
