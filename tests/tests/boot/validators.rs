//! `check` agrees with the programs that read the files, and finds no error in what Debian ships.

use pilotlight_tests::contents::{self, Format};
use pilotlight_tests::guest::Guest;
use pilotlight_tests::project::Project;
use std::fs;
use std::path::Path;

/// `validate` is shell that succeeds if the program takes the file `$file`, with no complaint. The review
/// tests hold `check` against the same tables.
#[track_caller]
fn assert_agrees(format: &Format, validate: &str) {
    let guest = Guest::container();
    let cases: Vec<(&str, bool)> =
        [(format.valid, true), (format.invalid, false), (format.unknown, false)]
            .into_iter()
            .flat_map(|(contents, is_valid)| {
                contents.iter().map(move |content| (*content, is_valid))
            })
            .collect();
    for (index, (content, _)) in cases.iter().enumerate() {
        guest.put(&format!("/cases/{index:03}"), format!("{content}\n"), 0o600);
    }
    let script = format!(
        "ssh-keygen -qt ed25519 -N '' -f /key; mkdir -p /run/sshd; file=/{}
        for case in /cases/*; do cp $case $file; if ({validate}) >/dev/null 2>&1; then echo true; else echo false; fi; done",
        format.path
    );
    let answers = guest.shell(&script);
    let answers: Vec<bool> = answers.lines().filter_map(|line| line.parse().ok()).collect();
    assert_eq!(answers.len(), cases.len());
    let differing: Vec<_> =
        cases.iter().zip(answers).filter(|((_, is_valid), answer)| is_valid != answer).collect();
    assert!(differing.is_empty(), "{differing:#?}");
}

#[test]
fn with_sshd() {
    assert_agrees(&contents::SSHD, "sshd -t -h /key");
}

#[test]
fn with_visudo() {
    assert_agrees(&contents::SUDOERS, "visudo -cf $file");
}

#[test]
fn with_systemd_analyze() {
    assert_agrees(
        &contents::UNIT,
        "said=$(systemd-analyze verify --man=no $file 2>&1) && [ -z \"$said\" ]",
    );
}

#[test]
fn with_netplan() {
    assert_agrees(&contents::NETPLAN, "/usr/libexec/netplan/generate --root-dir /tmp $file");
}

#[test]
fn with_dash() {
    assert_agrees(&contents::SHELL, "dash -n $file");
}

#[test]
fn with_cloud_inits_schema() {
    assert_agrees(&contents::NETWORK_CONFIG, "cloud-init schema -t network-config -c $file");
}

fn is_read_by_check(path: &str, content: &[u8]) -> bool {
    let first_line = String::from_utf8_lossy(content.split(|byte| *byte == b'\n').next().unwrap());
    let directories = [
        "/systemd/system/",
        "/etc/ssh/sshd_config",
        "/etc/sudoers",
        "/sysctl.d/",
        "/tmpfiles.d/",
        "/etc/cron.d/",
    ];
    (first_line.starts_with("#!") && first_line.contains("sh"))
        || directories.iter().any(|part| path.contains(part))
}

/// Returns how many files it has copied.
fn copy_shipped(root: &Path, path: &str, project: &Project) -> usize {
    let mut count = 0;
    for entry in fs::read_dir(root.join(&path[1..])).unwrap().map(Result::unwrap) {
        let (kind, path) =
            (entry.file_type().unwrap(), format!("{path}/{}", entry.file_name().display()));
        if kind.is_dir() {
            count += copy_shipped(root, &path, project);
        } else if kind.is_file() && entry.metadata().unwrap().len() < 200_000 {
            let content = fs::read(entry.path()).unwrap();
            if is_read_by_check(&path, &content) {
                project.write(&format!("config/write_files{path}"), content);
                count += 1;
            }
        }
    }
    count
}

#[test]
fn no_file_that_the_guests_packages_ship_has_an_error() {
    let (guest, project) = (Guest::container(), Project::new(&[]));
    let root = guest.directory().join("image");
    let count: usize = ["/etc", "/usr", "/var/lib/dpkg"]
        .map(|path| copy_shipped(&root, path, &project))
        .iter()
        .sum();
    println!("{count} files");
    assert!(count > 500);
    // With the hint, syntax that only bash has would be an error.
    project.write("config/cloud-config.yaml", "apt: {preserve_sources_list: true}");
    let run = project.run(&["check", "config"]);
    let all = run.all();
    let errors: Vec<&str> = all.lines().filter(|line| line.contains(": error[")).collect();
    assert_eq!((errors, run.code), (Vec::new(), Some(0)));
}
