//! Writes the table of keys into `docs/keys.md`, and fails while the page is out of date.

use super::key::{Key, Origin, Support};
use super::keys::KEYS;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/keys.md");
const HEADER: &str = "| Key | What it is | cloud-init's module and stage | Flatcar | `script` |\n|---|---|---|---|---|\n";

fn cell(support: Support, with_reason: bool) -> String {
    match support {
        Support::Converted(remark) => format!("Converted. {remark}").trim_end().to_owned(),
        Support::AlreadyTrue(reason) => format!("A note: {reason}."),
        Support::Refused(reason) if with_reason => format!("An error: {reason}."),
        Support::Refused(_) => "An error.".to_owned(),
    }
}

fn row(key: &Key) -> String {
    let description = match key.origin {
        Origin::Retired(place) => format!("The retired form of `{place}`"),
        Origin::CloudInit | Origin::Coreos | Origin::Pilotlight => key.description.to_owned(),
    };
    let module = match key.module {
        Some(module) => format!("`{}`, {:?}", module.name, module.stage).to_lowercase(),
        None if key.origin == Origin::Coreos => "None; it is passed on with a warning".to_owned(),
        None if key.origin == Origin::Pilotlight => "None; it is left out".to_owned(),
        None => "None".to_owned(),
    };
    let (flatcar, script) = (cell(key.flatcar, true), cell(key.script, false));
    format!("| `{}` | {description} | {module} | {flatcar} | {script} |\n", key.name)
}

#[test]
fn the_manual_has_the_table_of_keys() {
    let page = std::fs::read_to_string(PAGE).unwrap();
    let (prose, _) = page.split_once(HEADER).unwrap();
    let expected = format!("{prose}{HEADER}{}", KEYS.iter().map(row).collect::<String>());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, expected).unwrap();
    } else {
        assert!(page == expected, "docs/keys.md is out of date; run this test with UPDATE_DOCS=1");
    }
}

#[test]
fn no_key_is_in_the_table_twice() {
    let names: std::collections::HashSet<&str> = KEYS.iter().map(|key| key.name).collect();
    assert_eq!(names.len(), KEYS.len());
}
