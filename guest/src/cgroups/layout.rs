//! Finds where a guest's cgroups belong on this machine.

use crate::Error;
use std::fs;
use std::path::{Path, PathBuf};

const ROOT: &str = "/sys/fs/cgroup";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Version {
    /// Hybrid cgroups, where each controller has a hierarchy of its own.
    One,
    /// Unified cgroups.
    Two,
}

impl Version {
    pub fn memory_limit_file(self) -> &'static str {
        match self {
            Self::One => "memory.limit_in_bytes",
            Self::Two => "memory.max",
        }
    }
}

/// The parents of a guest's cgroups. With unified cgroups, they are all the same directory.
#[derive(Debug, PartialEq)]
pub struct Layout {
    pub version: Version,
    pub memory: PathBuf,
    pub processes: PathBuf,
    /// In the hierarchies where systemd keeps track of services.
    pub services: Vec<PathBuf>,
    /// The lowest limits that this program is under itself, or `u64::MAX`.
    pub callers_memory: u64,
    pub callers_processes: u64,
}

impl Layout {
    pub fn of_this_machine() -> Result<Self, Error> {
        let read = |path| fs::read_to_string(path).map_err(Error::doing(format!("read {path}")));
        let caller = Caller {
            root: ROOT.into(),
            memberships: read("/proc/self/cgroup")?,
            mounts: read("/proc/self/mountinfo")?,
        };
        caller.layout()
    }
}

/// What the kernel says about this process.
struct Caller {
    root: PathBuf,
    memberships: String,
    mounts: String,
}

impl Caller {
    fn layout(&self) -> Result<Layout, Error> {
        match self.cgroup(&self.root, "") {
            Some(own) => self.unified(&own),
            None => self.hybrid(),
        }
    }

    /// The guest goes beneath our own cgroups, so that it shares their limits.
    fn hybrid(&self) -> Result<Layout, Error> {
        let controller = |name: &str| {
            self.cgroup(&self.root.join(name), name).ok_or_else(|| {
                Error::Missing(format!(
                    "cannot limit the guest, as the cgroup controller `{name}` is not mounted\n  \
                    fix: mount it at {ROOT}/{name}, or boot with unified cgroups"
                ))
            })
        };
        let (memory, processes) = (controller("memory")?, controller("pids")?);
        Ok(Layout {
            version: Version::One,
            services: self.hybrid_services(),
            callers_memory: lowest_limit(&memory, Version::One.memory_limit_file()),
            callers_processes: lowest_limit(&processes, "pids.max"),
            memory,
            processes,
        })
    }

    /// nspawn uses one path in both hierarchies. Where ours differ, it would make cgroups that we
    /// do not know of, so the guest goes to the top of both. Neither holds any limit.
    fn hybrid_services(&self) -> Vec<PathBuf> {
        let are_alike = self.membership("") == self.membership("name=systemd");
        let mut parents = Vec::new();
        for (directory, controller) in [("unified", ""), ("systemd", "name=systemd")] {
            let hierarchy = self.root.join(directory);
            if let Some(own) = self.cgroup(&hierarchy, controller) {
                parents.push(if are_alike { own } else { hierarchy });
            }
        }
        parents
    }

    /// Only the root cgroup can both hold processes and limit its children. The guest therefore
    /// goes beneath the nearest cgroup that does limit its children, and gets a copy of our limits.
    fn unified(&self, own: &Path) -> Result<Layout, Error> {
        let mut candidates = own.ancestors().take_while(|cgroup| cgroup.starts_with(&self.root));
        let Some(parent) = candidates.find(|cgroup| limits_its_children(cgroup)) else {
            return Err(Error::Missing(format!(
                "cannot limit the guest, as no cgroup above this command has the controllers `memory` and `pids` turned on\n  \
                fix: echo +memory +pids >{ROOT}/cgroup.subtree_control; in a container, first move its processes to a new cgroup"
            )));
        };
        Ok(Layout {
            version: Version::Two,
            memory: parent.to_owned(),
            processes: parent.to_owned(),
            services: vec![parent.to_owned()],
            callers_memory: lowest_limit(own, Version::Two.memory_limit_file()),
            callers_processes: lowest_limit(own, "pids.max"),
        })
    }

    /// Our own cgroup in the hierarchy that is mounted there, if one is.
    fn cgroup(&self, hierarchy: &Path, controller: &str) -> Option<PathBuf> {
        if !hierarchy.join("cgroup.procs").exists() {
            return None;
        }
        let path = Path::new(self.membership(controller)?);
        let beneath = path.strip_prefix(self.mounted_part(hierarchy)).ok()?;
        Some(hierarchy.join(beneath))
    }

    /// A line reads `4:memory:/path`. The unified hierarchy's has an empty list of controllers.
    fn membership(&self, controller: &str) -> Option<&str> {
        for line in self.memberships.lines() {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            if controllers.split(',').any(|name| name == controller) {
                return Some(path);
            }
        }
        None
    }

    /// A container may have only its own part of a hierarchy mounted.
    fn mounted_part(&self, hierarchy: &Path) -> &str {
        for line in self.mounts.lines().rev() {
            let mut fields = line.split(' ').skip(3);
            if let (Some(part), Some(mount_point)) = (fields.next(), fields.next())
                && Path::new(mount_point) == hierarchy
            {
                return part;
            }
        }
        "/"
    }
}

fn limits_its_children(cgroup: &Path) -> bool {
    let text = fs::read_to_string(cgroup.join("cgroup.subtree_control")).unwrap_or_default();
    let controllers: Vec<&str> = text.split_whitespace().collect();
    controllers.contains(&"memory") && controllers.contains(&"pids")
}

fn lowest_limit(cgroup: &Path, file: &str) -> u64 {
    let mut lowest = u64::MAX;
    for directory in cgroup.ancestors() {
        // Where there is no limit, the file is absent or says `max`.
        let text = fs::read_to_string(directory.join(file)).unwrap_or_default();
        if let Ok(limit) = text.trim().parse() {
            lowest = lowest.min(limit);
        }
    }
    lowest
}

#[cfg(test)]
mod tests {
    use super::*;
    use tempfile::TempDir;

    fn stand_in(files: &[(&str, &str)]) -> TempDir {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        root
    }

    fn layout(root: &TempDir, memberships: &str, mounts: &str) -> Result<Layout, Error> {
        Caller { root: root.path().into(), memberships: memberships.into(), mounts: mounts.into() }
            .layout()
    }

    #[test]
    fn unified_takes_the_nearest_parent_and_the_callers_limits() {
        let root = stand_in(&[
            ("cgroup.procs", ""),
            ("cgroup.subtree_control", "cpu memory pids\n"),
            ("ci.slice/cgroup.subtree_control", "memory pids\n"),
            ("ci.slice/pids.max", "500\n"),
            ("ci.slice/job.scope/pids.max", "max\n"),
            ("ci.slice/job.scope/memory.max", "1000000\n"),
        ]);
        let found = layout(&root, "0::/ci.slice/job.scope\n", "").unwrap();
        assert_eq!((found.version, found.memory), (Version::Two, root.path().join("ci.slice")));
        assert_eq!((found.callers_memory, found.callers_processes), (1_000_000, 500));
    }

    #[test]
    fn hybrid_stays_beneath_the_caller_also_in_a_container() {
        let root = stand_in(&[("memory/cgroup.procs", ""), ("pids/cgroup.procs", "")]);
        let mounts = format!("9 8 0:7 /box {}/pids rw - cgroup cgroup rw", root.path().display());
        let found = layout(&root, "8:pids:/box/job\n4:cpu,memory:/a:b\n0::/\n", &mounts).unwrap();
        assert_eq!(found.memory, root.path().join("memory/a:b"));
        assert_eq!(found.processes, root.path().join("pids/job"));
    }

    #[test]
    fn a_missing_controller_is_an_error_with_a_fix() {
        let unified = stand_in(&[("cgroup.procs", ""), ("cgroup.subtree_control", "pids\n")]);
        let error = layout(&unified, "0::/\n", "").unwrap_err().to_string();
        assert!(error.contains("fix: echo +memory +pids"), "{error}");

        let hybrid = stand_in(&[("memory/cgroup.procs", "")]);
        let error = layout(&hybrid, "4:memory:/\n", "").unwrap_err().to_string();
        assert!(error.contains("`pids` is not mounted\n  fix:"), "{error}");
    }
}
