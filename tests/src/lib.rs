//! Helpers for the end-to-end tests and the benchmarks.

pub mod pyyaml;
