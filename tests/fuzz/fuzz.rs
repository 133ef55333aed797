//! libFuzzer's entry point, for the target that `FUZZ_TARGET` names.
#![no_main]

use pilotlight_fuzz::{TARGETS, Target};
use std::sync::LazyLock;

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").unwrap();
    TARGETS.iter().find(|(own, _)| *own == name).expect("no such target").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));
