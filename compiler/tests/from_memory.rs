//! The compiler is given its environment, and can be given files that are not on the disk.

use pilotlight_compiler::{Artefact, Check, Format, Host, Input, Request, check, compile};
use pilotlight_source::diagnostic::Diagnostics;
use std::fs;
use std::path::{Path, PathBuf};

#[cfg(test)]
fn user_data(path: &Path, host: &Host) -> String {
    let request = Request { input: Input::Path(path.to_owned()), ..Request::default() };
    let mut found = Diagnostics::default();
    let built = compile(&request, host, &mut found).pop();
    assert_eq!(found.into_vec(), []);
    let Artefact::File { bytes, .. } = built.unwrap().artefact else { panic!("a directory") };
    String::from_utf8(bytes).unwrap()
}

#[test]
fn a_file_need_not_be_on_the_disk() {
    let path = Path::new("no/such/node.yaml");
    let host = Host::default().with_file(path, b"#cloud-config\nhostname: a\n");
    assert_eq!(user_data(path, &host), "#cloud-config\nhostname: a\n");
}

#[test]
fn an_unsaved_file_of_a_directory_is_built_and_shown_in_findings() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("cloud-config.yaml");
    fs::write(&file, "hostname: saved\n").unwrap();
    let host = Host::default().with_file(&file, b"hostname: unsaved\n");
    assert!(user_data(directory.path(), &host).contains("hostname: unsaved\n"));

    let inputs = vec![directory.path().to_owned()];
    let options = Check {
        inputs,
        snippets: None,
        format: Format::Text,
        allow: Vec::new(),
        strict: false,
        skips_unrelated: false,
    };
    let host = Host::default().with_file(&file, b"timezone: Nowhere\n");
    let (report, passed) = check(&options, &Request::default(), &host);
    assert!(!passed && report.contains("1 | timezone: Nowhere"), "{report}");
}

#[test]
fn templates_and_local_scripts_see_the_given_variables_alone() {
    let directory = tempfile::tempdir().unwrap();
    let files = directory.path().join("write_files");
    fs::create_dir(&files).unwrap();
    // cargo sets this variable for the test's own process.
    fs::write(files.join("a"), "echo \"<$GIVEN|$CARGO_MANIFEST_DIR|\"'$GIVEN>'").unwrap();
    fs::write(files.join("a.stat"), "execute: true\nenvsubst: true").unwrap();
    let variables = [("GIVEN", "yes"), ("PATH", "/usr/bin:/bin")];
    let host =
        Host::new(variables.map(|(name, value)| (name.into(), value.into())), PathBuf::new());
    assert!(user_data(directory.path(), &host).contains("<yes||yes>"));
}
