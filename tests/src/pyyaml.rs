//! Asks the real PyYAML what a document means.

use serde_json::Value;
use std::io::{Seek, Write};
use std::process::Command;

/// `mode` is one of those that `tests/pyyaml.py` lists.
pub fn ask(mode: &str, documents: &[String]) -> Vec<Value> {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(&serde_json::to_vec(documents).unwrap()).unwrap();
    input.rewind().unwrap();
    let python = ["/usr/bin/python3", "python3"].into_iter().find(|python| {
        let probe = Command::new(python).args(["-c", "import yaml"]).output();
        probe.is_ok_and(|probe| probe.status.success())
    });
    let output = Command::new(python.expect("these tests need Python 3 with PyYAML"))
        .args(["-c", include_str!("../pyyaml.py"), mode])
        .stdin(input)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}
