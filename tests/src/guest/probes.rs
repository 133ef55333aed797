//! Commands that run in a booted guest, and what they printed.

use super::Guest;
use pilotlight_guest::output;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

const WAIT: &str = "cloud-init status --wait --long; echo \"exit $?\"";

const WAIT_FOR_UNITS: &str = "systemctl is-system-running --wait >/dev/null; systemctl list-units --failed --plain --no-legend 'pilotlight*' | cut -d' ' -f1";

const WAIT_FOR_AGENT: &str = "while pgrep -x pilotlight-agen >/dev/null; do sleep 0.05; done";

pub fn install(guest: &Guest) {
    guest.inner.run_at_boot("probe", include_str!("../../guest/probe"), true).unwrap();
    guest.put("/usr/local/sbin/dns-server.py", include_str!("../../guest/dns-server.py"), 0o644);
}

/// The first probe waits for cloud-init or for systemd, unless the test gives its own, named `wait`.
pub fn prepare(guest: &Guest, probes: &[(&str, &str)]) {
    for directory in ["/probes", "/out"] {
        let _ = fs::remove_dir_all(guest.changed(directory));
    }
    let wait =
        probes.iter().all(|(name, _)| *name != "wait").then_some(if guest.inner.is_flatcar() {
            &("failed-units", WAIT_FOR_UNITS)
        } else {
            &("cloud-init", WAIT)
        });
    let settle = wait.map(|_| &("agent-exit", WAIT_FOR_AGENT));
    for (index, (name, script)) in wait.into_iter().chain(settle).chain(probes).enumerate() {
        guest.put(&format!("/probes/{index:02}-{name}"), script, 0o644);
    }
}

/// Indexed by probe name. A failing test prints all of it.
pub struct Observed(BTreeMap<String, String>);

impl Observed {
    #[track_caller]
    pub(super) fn read(directory: &Path, console: String) -> Self {
        let entries =
            fs::read_dir(directory).unwrap_or_else(|_| panic!("no probe ran:\n{console}"));
        let mut outputs = BTreeMap::from([("console".to_owned(), console)]);
        for entry in entries.map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            let bytes = output::open(&entry.path()).and_then(output::read_all);
            let bytes = bytes.unwrap_or_else(|error| panic!("the probe {name}: {error}"));
            outputs.insert(name, String::from_utf8_lossy(&bytes).trim_end().to_owned());
        }
        Self(outputs)
    }

    #[track_caller]
    pub fn json(&self, probe: &str) -> serde_json::Value {
        serde_json::from_str(&self[probe]).unwrap_or_else(|error| panic!("{probe}: {error}"))
    }

    /// Exit 0 means no error and no warning.
    #[track_caller]
    pub fn assert_cloud_init_is_clean(&self) {
        crate::assert_contains(&self["cloud-init"], "extended_status: done");
        assert!(self["cloud-init"].ends_with("exit 0"));
    }

    #[track_caller]
    pub fn assert_cloud_init_failed(&self) {
        crate::assert_contains(&self["cloud-init"], "status: error");
        assert!(self["cloud-init"].ends_with("exit 1"));
    }
}

impl std::ops::Index<&str> for Observed {
    type Output = String;

    #[track_caller]
    fn index(&self, probe: &str) -> &String {
        self.0.get(probe).unwrap_or_else(|| panic!("the probe {probe} did not run"))
    }
}

impl Drop for Observed {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        for (name, output) in &self.0 {
            let lines: Vec<&str> = output.lines().collect();
            eprintln!("----- {name}\n{}", lines[lines.len().saturating_sub(60)..].join("\n"));
        }
    }
}
