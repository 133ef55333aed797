//! Whether the declared files, users, packages and mounts are there.

use super::finding::{Fault, ask, report};
use crate::cloud_init::history;
use crate::record::Record;
use pilotlight_protocol::check::{DEFAULT_USER, Implied, Sourced, User};
use pilotlight_protocol::file::VOLATILE_DIRECTORIES;
use pilotlight_protocol::report::CheckReport;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

/// When cloud-init gives up on a long list, the first few files say enough.
const MOST_MISSING_FILES: usize = 20;
const ALL_FILES: &str = "files";

pub fn check(implied: &Implied, record: &Record) -> Vec<CheckReport> {
    let mut reports = files(implied, record);
    for (name, user) in &implied.users {
        reports.push(report(format!("user {name}"), &user.source, check_user(name, user)));
    }
    let installed = installed_by_dpkg(&implied.packages);
    for (name, source) in &implied.packages {
        let is_there = installed.contains(name) || is_installed_otherwise(name);
        reports.push(report(
            format!("package {name}"),
            source,
            expect(is_there, "is not installed"),
        ));
    }
    for (point, source) in &implied.mounts {
        reports.push(report(
            format!("mount {point}"),
            source,
            expect(is_mounted(point), "nothing is mounted there"),
        ));
    }
    reports
}

pub fn is_about_files(report: &CheckReport) -> bool {
    report.name.starts_with("file")
}

fn expect(is_true: bool, reason: &str) -> Result<(), Fault> {
    if is_true { Ok(()) } else { Err(Fault::new(reason)) }
}

/// One report for all that are there, since there may be thousands.
fn files(implied: &Implied, record: &Record) -> Vec<CheckReport> {
    let (mut reports, mut more, mut has_rebooted) = (Vec::new(), 0, None);
    for (path, source) in implied.files.iter().chain(&implied.empty_files) {
        let reason = match fs::metadata(path) {
            Ok(file) if file.is_file() && file.len() == 0 && implied.files.contains_key(path) => {
                "is empty"
            }
            Ok(_) => continue,
            Err(_) => "was not written",
        };
        // An upgrade's reboot empties these directories, as the author has to expect.
        if VOLATILE_DIRECTORIES.iter().any(|directory| Path::new(path).starts_with(directory))
            && *has_rebooted.get_or_insert_with(|| history::has_earlier_boot(&record.instance_id))
        {
            continue;
        }
        if reports.len() < MOST_MISSING_FILES {
            reports.push(report(format!("file {path}"), source, Err(Fault::new(reason))));
        } else {
            more += 1;
        }
    }
    if more > 0 {
        reports.push(report(
            ALL_FILES.to_owned(),
            "",
            Err(Fault::new(format!("{more} more were not written"))),
        ));
    } else if reports.is_empty() && !(implied.files.is_empty() && implied.empty_files.is_empty()) {
        reports.push(report(ALL_FILES.to_owned(), "", Ok(())));
    }
    reports
}

struct Account {
    name: String,
    home: String,
}

fn check_user(name: &str, user: &User) -> Result<(), Fault> {
    let arguments: &[&str] =
        if name == DEFAULT_USER { &["passwd"] } else { &["passwd", "--", name] };
    let mut accounts = Vec::new();
    for line in ask("getent", arguments).iter().flat_map(|answer| answer.output.lines()) {
        if let [name, _, _, _, _, home, ..] = line.split(':').collect::<Vec<_>>().as_slice() {
            accounts.push(Account { name: (*name).to_owned(), home: (*home).to_owned() });
        }
    }
    expect(!accounts.is_empty(), "does not exist")?;
    let has_keys = |patterns: &[String]| {
        accounts.iter().any(|account| has_keys(account, &user.keys, patterns))
    };
    let usual = [".ssh/authorized_keys".to_owned(), ".ssh/authorized_keys.d".to_owned()];
    expect(
        has_keys(&usual) || has_keys(&configured_key_files()),
        "lacks an SSH key that the config gives it",
    )
}

fn has_keys(account: &Account, keys: &[String], patterns: &[String]) -> bool {
    let mut paths: Vec<PathBuf> = Vec::new();
    for pattern in patterns.iter().filter(|_| !keys.is_empty()) {
        let path = Path::new(&account.home)
            .join(pattern.replace("%h", &account.home).replace("%u", &account.name));
        // On Flatcar, Ignition writes into a directory.
        paths.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
        paths.push(path);
    }
    let texts: Vec<String> = paths
        .iter()
        .filter(|path| path.is_file())
        .filter_map(|path| fs::read_to_string(path).ok())
        .collect();
    // cloud-init gives root the keys too, with a command that only says to log in as somebody else.
    let lines =
        texts.iter().flat_map(|text| text.lines()).filter(|line| !line.contains("Please login as"));
    keys.iter().all(|key| lines.clone().any(|line| line.contains(key)))
}

/// cloud-init follows sshd's `AuthorizedKeysFile`.
fn configured_key_files() -> Vec<String> {
    let drop_ins = Path::new("/etc/ssh/sshd_config.d")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let mut patterns = Vec::new();
    for text in drop_ins
        .chain(["/etc/ssh/sshd_config".into()])
        .filter_map(|path| fs::read_to_string(path).ok())
    {
        for mut words in text.lines().map(str::split_whitespace) {
            if words
                .next()
                .is_some_and(|keyword| keyword.eq_ignore_ascii_case("AuthorizedKeysFile"))
            {
                patterns.extend(words.map(str::to_owned));
            }
        }
    }
    patterns
}

/// Those of the wanted names that an installed package has or provides.
fn installed_by_dpkg(wanted: &Sourced) -> BTreeSet<String> {
    let mut installed = BTreeSet::new();
    let Some(status) = File::open("/var/lib/dpkg/status").ok().filter(|_| !wanted.is_empty())
    else {
        return installed;
    };
    let (mut names, mut is_installed) = (Vec::new(), false);
    for line in BufReader::new(status).split(b'\n').map_while(Result::ok).chain([Vec::new()]) {
        let line = String::from_utf8_lossy(&line);
        if let Some(list) =
            line.strip_prefix("Package: ").or_else(|| line.strip_prefix("Provides: "))
        {
            let offered = list.split(',').filter_map(|item| item.split_whitespace().next());
            names.extend(offered.filter(|name| wanted.contains_key(*name)).map(str::to_owned));
        } else if let Some(state) = line.strip_prefix("Status: ") {
            is_installed = state.ends_with(" installed") || state.contains(" triggers-");
        } else if line.is_empty() {
            installed.extend(names.drain(..).filter(|_| is_installed));
        }
    }
    installed
}

/// On Ubuntu, cloud-init takes a snap for a name that apt does not have.
fn is_installed_otherwise(name: &str) -> bool {
    let answers = [
        ("rpm", ["-q", "--", name]),
        ("rpm", ["-q", "--whatprovides", name]),
        ("pacman", ["-T", "--", name]),
    ];
    Path::new("/snap").join(name).join("current").exists()
        || answers.iter().any(|(program, arguments)| {
            ask(program, arguments).is_some_and(|answer| answer.is_success)
        })
}

fn is_mounted(point: &str) -> bool {
    let Ok(real) = fs::canonicalize(point) else { return false };
    let escaped =
        real.to_string_lossy().replace('\\', "\\134").replace(' ', "\\040").replace('\t', "\\011");
    let table = fs::read("/proc/self/mountinfo").unwrap_or_default();
    String::from_utf8_lossy(&table).lines().any(|line| line.split(' ').nth(4) == Some(&escaped))
}
