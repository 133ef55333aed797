//! The agent as a file.

use pilotlight_tests::programs::{agent, output_of};
use pilotlight_tests::{assert_contains, assert_lacks};
use std::process::Command;

#[test]
fn is_static_and_runs() {
    let headers = output_of(Command::new("readelf").args(["--dynamic", "--segments"]).arg(agent()));
    assert_contains(&headers, "LOAD");
    assert_lacks(&headers, "NEEDED");
    assert_lacks(&headers, "INTERP");
    assert_contains(&output_of(Command::new(agent()).arg("--version")), "pilotlight-agent");
}
