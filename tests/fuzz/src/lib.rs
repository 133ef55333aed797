//! Each target takes any bytes, and must not panic. Some also check a property of what they read.

use pilotlight_protocol::plan::Plan;
use pilotlight_protocol::report::Report;
use pilotlight_protocol::table;
use pilotlight_protocol::versioned::Versioned;
use pilotlight_source::location::Location;
use pilotlight_source::netplan::Network;
use pilotlight_source::text;
use pilotlight_source::yaml::{self, Charset, Yaml};

pub type Target = fn(&[u8]);

pub const TARGETS: &[(&str, Target)] = &[
    ("by-name", pilotlight_compiler::fuzz::by_name),
    ("check", pilotlight_compiler::fuzz::check),
    ("cloud-init-status", pilotlight_agent::fuzz::cloud_init_status),
    ("envsubst", pilotlight_compiler::fuzz::envsubst),
    ("file-content", pilotlight_compiler::fuzz::file_content),
    ("netplan", netplan),
    ("plan", plan),
    ("shell", pilotlight_compiler::fuzz::shell),
    ("sops", pilotlight_sops::fuzz),
    ("stat", pilotlight_compiler::fuzz::stat),
    ("state", state),
    ("yaml", yaml),
];

fn read(bytes: &[u8]) -> Option<Yaml> {
    let at = Location::new("fuzz");
    Some(yaml::read(&text::decode(bytes, &at).ok()?, &at).ok()?.root)
}

/// What we write reads back as a tree that is written alike. Trees cannot be compared, for NaN.
fn yaml(bytes: &[u8]) {
    yaml::stray_tabs(&String::from_utf8_lossy(bytes), &Location::new("fuzz"));
    let Some(root) = read(bytes) else { return };
    for charset in [Charset::Utf8, Charset::Ascii] {
        let Ok(written) = yaml::write(&root, charset) else { continue };
        let again =
            read(written.as_bytes()).unwrap_or_else(|| panic!("we cannot read {written:?}"));
        assert!(again == root || written.contains(".nan"), "{written:?}");
    }
}

/// No value may add a line to a networkd file.
fn netplan(bytes: &[u8]) {
    let network = Network::read(read(bytes));
    network.undefined_parents();
    for (name, content) in
        network.networkd_files().into_iter().filter(|_| network.untranslatable.is_empty())
    {
        assert!(!name.split('/').any(|part| part == ".." || part.is_empty()), "{name:?}");
        assert!(
            content
                .lines()
                .all(|line| line.is_empty() || line.starts_with(['[', '#']) || line.contains('=')),
            "{content:?}"
        );
    }
}

fn plan(bytes: &[u8]) {
    if let Ok(plan) = Plan::from_json(bytes) {
        assert_eq!(Plan::from_json(&serde_json::to_vec(&plan).unwrap()).unwrap(), plan);
    }
}

fn state(bytes: &[u8]) {
    pilotlight_agent::fuzz::state(bytes);
    Report::from_json(bytes).iter().for_each(|report| drop(table::render(report)));
}

#[test]
fn every_seed_and_find_passes() {
    for (name, target) in TARGETS {
        let directory = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds").join(name);
        for entry in directory.read_dir().unwrap().map(Result::unwrap) {
            println!("{}", entry.path().display());
            target(&std::fs::read(entry.path()).unwrap());
        }
    }
}
