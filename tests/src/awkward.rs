//! Text that shell, YAML, JSON, Jinja or a unit file would take for something else.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

const GENERATED: usize = 24;
/// Paths cannot have a slash, so the canary is made in whichever directory a shell is in.
#[rustfmt::skip]
pub const PIECES: &[&str] = &[
    "'", "\"", "\\", "\n", " ", "\t", "$(touch CANARY)", "`touch CANARY`", ";touch CANARY;", "\ntouch CANARY\n", "$HOME", "%n", "%",
    "{{ 7*7 }}", "{% x", "\nEND\n", "\nEOF\n", "\nEND-OF-FILE\n", "é", "🔥", "\u{2028}", " #", ": ", "*", "-", "off", "&", "|",
];

/// JSON that is YAML too, which cannot hold this one character as it is.
pub fn as_yaml(value: &serde_json::Value) -> String {
    value.to_string().replace('\u{2028}', "\\u2028")
}

/// The same on every run.
pub fn texts() -> Vec<String> {
    let strategy = proptest::collection::vec(proptest::sample::select(PIECES), 2..5)
        .prop_map(|pieces| pieces.concat());
    let mut runner = TestRunner::deterministic();
    let generated = (0..GENERATED).map(|_| strategy.new_tree(&mut runner).unwrap().current());
    PIECES.iter().map(|piece| format!("a{piece}b")).chain(generated).collect()
}
