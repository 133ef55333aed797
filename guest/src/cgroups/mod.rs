//! The cgroups that limit a guest's memory and processes.

mod layout;

use crate::limits::{self, Limits};
use crate::{Error, host};
use layout::{Layout, Version};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

const REMOVE: &str = include_str!("../shell/remove-cgroups.sh");
const RAISE_THE_CALLERS: &str = "the limit of the cgroup that this command runs in";

/// No controller is turned on beneath these, so their counters cover the whole guest, and count
/// none of the limits that the guest's own systemd sets.
pub struct Cgroups {
    version: Version,
    memory: Limited,
    processes: Limited,
    services: Vec<PathBuf>,
    /// It removes the cgroups when its input ends, which also happens if this program is killed.
    remover: Child,
}

struct Limited {
    directory: PathBuf,
    limit: u64,
    /// What the user has to raise, for a higher limit.
    setting: &'static str,
}

impl Limited {
    fn new(directory: PathBuf, wanted: u64, variable: &'static str, callers: u64) -> Self {
        if callers < wanted {
            Self { directory, limit: callers, setting: RAISE_THE_CALLERS }
        } else {
            Self { directory, limit: wanted, setting: variable }
        }
    }

    /// Whether a line such as `oom_kill 2` counts anything.
    fn has_counted(&self, file: &str, event: &str) -> bool {
        let text = fs::read_to_string(self.directory.join(file)).unwrap_or_default();
        let mut counters = text.lines().filter_map(|line| line.split_once(' '));
        counters.any(|(name, count)| name == event && count != "0")
    }
}

impl Cgroups {
    pub fn new(limits: Limits) -> Result<Self, Error> {
        let (layout, name) = (Layout::of_this_machine()?, unique_name());
        let memory = Limited::new(
            layout.memory.join(&name),
            limits.memory_bytes,
            limits::MEMORY_VARIABLE,
            layout.callers_memory,
        );
        let processes = Limited::new(
            layout.processes.join(&name),
            limits.processes,
            limits::PROCESSES_VARIABLE,
            layout.callers_processes,
        );
        let services: Vec<PathBuf> =
            layout.services.iter().map(|parent| parent.join(&name)).collect();
        let mut all = vec![memory.directory.clone(), processes.directory.clone()];
        all.extend(services.iter().cloned());
        all.dedup();

        let remover = host::surviving_script("remove-cgroups", REMOVE)
            .args(&all)
            .spawn()
            .map_err(Error::doing("start the guest"))?;
        let cgroups = Self { version: layout.version, memory, processes, services, remover };
        for directory in &all {
            fs::create_dir(directory).map_err(cannot_write(directory))?;
        }
        cgroups.set_limits()?;
        Ok(cgroups)
    }

    fn set_limits(&self) -> Result<(), Error> {
        let (memory, bytes) = (&self.memory.directory, self.memory.limit);
        write(&self.processes.directory.join("pids.max"), self.processes.limit)?;
        write(&memory.join(self.version.memory_limit_file()), bytes)?;
        // Swap would be a way around the limit. A kernel that does not count it lacks these files.
        let (swap_file, swap_bytes) = match self.version {
            Version::One => (memory.join("memory.memsw.limit_in_bytes"), bytes),
            Version::Two => (memory.join("memory.swap.max"), 0),
        };
        if swap_file.exists() {
            write(&swap_file, swap_bytes)?;
        }
        if self.version == Version::One {
            write(&memory.join("memory.swappiness"), 0)?;
            // The parent may have turned the OOM killer off, and then the guest would only hang.
            write(&memory.join("memory.oom_control"), 0)?;
        }
        Ok(())
    }

    /// The arguments that tell isolate.sh which cgroups to join.
    pub fn arguments(&self) -> Vec<&Path> {
        let mut arguments = vec![&*self.memory.directory, &*self.processes.directory];
        arguments.extend(self.services.iter().map(PathBuf::as_path));
        arguments.push(Path::new("--"));
        arguments
    }

    /// Puts a process of this machine under the guest's limits.
    pub fn adopt(&self, process: &Child) -> Result<(), Error> {
        for cgroup in [&self.memory, &self.processes] {
            write(&cgroup.directory.join("cgroup.procs"), process.id().into())?;
        }
        Ok(())
    }

    /// Fails if the guest has ever been refused memory or a process.
    pub fn check(&self) -> Result<(), Error> {
        let memory_events = match self.version {
            Version::One => "memory.oom_control",
            Version::Two => "memory.events",
        };
        if self.memory.has_counted(memory_events, "oom_kill") {
            let limit = format!("{} of memory", limits::show_size(self.memory.limit));
            return Err(Error::LimitReached { limit, setting: self.memory.setting });
        }
        if self.processes.has_counted("pids.events", "max") {
            let limit = format!("{} processes and threads", self.processes.limit);
            return Err(Error::LimitReached { limit, setting: self.processes.setting });
        }
        Ok(())
    }
}

impl Drop for Cgroups {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.remover.wait();
    }
}

/// The time keeps it apart from the cgroups of another PID namespace.
fn unique_name() -> String {
    static MADE: AtomicU64 = AtomicU64::new(0);
    let number = MADE.fetch_add(1, Ordering::Relaxed);
    let time = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().subsec_nanos();
    format!("pilotlight-guest-{}-{number}-{time}", std::process::id())
}

fn write(file: &Path, value: u64) -> Result<(), Error> {
    fs::write(file, value.to_string()).map_err(cannot_write(file))
}

fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| {
        Error::Missing(format!(
            "cannot limit the guest, as {} cannot be written: {error}\n  \
            fix: run this where root can write to /sys/fs/cgroup, such as a VM or a privileged container",
            path.display()
        ))
    }
}
