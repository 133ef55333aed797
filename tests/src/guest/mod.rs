//! Throwaway Debian guests, with real systemd and cloud-init, and no way out.

mod probes;
pub mod recipes;
mod vm;

pub use probes::Observed;
pub use vm::{Vm, write_cloud_image};

use crate::programs;
use crate::project::Run;
use pilotlight_guest::{Cache, Limits, REBOOTED, Recipe, output, recipe};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The guest of `pilotlight try`, with probes, where every error is a failed test.
pub struct Guest {
    inner: pilotlight_guest::Guest,
    /// A shell line that runs on this machine during each boot, in the guest's network, and listens on port 8080.
    pub beside: String,
    pub kernel_arguments: Vec<&'static str>,
    may_reach_limits: bool,
}

struct Finished {
    code: Option<i32>,
    /// Both streams.
    said: String,
}

impl From<&Recipe> for Guest {
    fn from(recipe: &Recipe) -> Self {
        Self::with_uplink(recipe, Limits::from_environment().unwrap())
    }
}

impl Guest {
    pub fn container() -> Self {
        Self::from(&recipe::container())
    }

    pub fn bookworm() -> Self {
        Self::from(&recipes::bookworm())
    }

    /// A container that may reach these limits without failing the test.
    pub fn limited(limits: Limits) -> Self {
        Self { may_reach_limits: true, ..Self::with_uplink(&recipe::container(), limits) }
    }

    fn with_uplink(recipe: &Recipe, limits: Limits) -> Self {
        Self::around(pilotlight_guest::Guest::with_uplink(recipe, limits).unwrap())
    }

    /// Validates the config, and runs Ignition's files stage with it.
    #[track_caller]
    pub fn flatcar(built: &Run) -> Self {
        built.ignition();
        Self::ignited(built.bytes())
    }

    #[track_caller]
    pub fn ignited(config: &[u8]) -> Self {
        let mut guest = Self::container();
        guest.inner.ignite(config).unwrap();
        guest
    }

    fn around(inner: pilotlight_guest::Guest) -> Self {
        let guest = Self {
            inner,
            beside: String::new(),
            kernel_arguments: Vec::new(),
            may_reach_limits: false,
        };
        probes::install(&guest);
        guest
    }

    /// What the user would be told.
    pub fn limit_reached(&self) -> Option<String> {
        self.inner.check_limits().err().map(|error| error.to_string())
    }

    /// Runs a command from `with_root` or `boot`.
    #[track_caller]
    fn run(&self, command: &mut Command) -> Finished {
        let output = self.inner.output_of(command).unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if !self.may_reach_limits {
            assert_eq!(self.limit_reached(), None, "{said}");
        }
        Finished { code: output.status.code(), said }
    }

    /// The working directory of a boot's wrapper.
    pub fn directory(&self) -> &Path {
        self.inner.directory()
    }

    pub fn changed(&self, path: &str) -> PathBuf {
        self.inner.changed(path)
    }

    pub fn put(&self, path: &str, content: impl AsRef<[u8]>, mode: u32) -> &Self {
        self.inner.put(path, content, mode).map(|()| self).unwrap()
    }

    pub fn link(&self, path: &str, target: &str) -> &Self {
        self.inner.link(path, target).map(|()| self).unwrap()
    }

    pub fn metadata(&self, lines: &str) -> &Self {
        self.inner.metadata(lines).map(|()| self).unwrap()
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> Vec<u8> {
        output::open(&self.changed(path))
            .and_then(output::read_all)
            .unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    #[track_caller]
    pub fn text(&self, path: &str) -> String {
        String::from_utf8(self.read(path)).unwrap()
    }

    pub fn bake_agent(&self, directory: &str) -> &Self {
        self.put(
            &format!("{directory}/pilotlight-agent"),
            fs::read(programs::agent()).unwrap(),
            0o755,
        )
    }

    /// As in an image that has the agent's package.
    pub fn enable_packaged_agent(&self) -> &Self {
        let unit = "/usr/lib/systemd/system/pilotlight-agent.service";
        self.put(unit, include_str!("../../../systemd/pilotlight-agent.service"), 0o644);
        self.link("/etc/systemd/system/multi-user.target.wants/pilotlight-agent.service", unit)
    }

    pub fn seed(&self, user_data: &[u8]) -> &Self {
        self.inner.seed(user_data).map(|()| self).unwrap()
    }

    pub fn instance(&self, id: &str) -> &Self {
        self.inner.instance(id).map(|()| self).unwrap()
    }

    /// Offers empty packages of these names from a `file:` repository.
    pub fn offer_packages(&self, names: &[&str]) -> &Self {
        let image = Cache::from_environment().image(&recipes::cloud_init_package()).unwrap();
        let package = fs::read(image.root().join("cloud-init.deb")).unwrap();
        self.put("/srv/repo/cloud-init.deb", package, 0o644);
        self.shell(&format!(
            "set -- {}\n{}",
            names.join(" "),
            include_str!("../../guest/offer-packages")
        ));
        self
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        self.inner.shell(script).unwrap_or_else(|error| panic!("{error}"))
    }

    /// The error of a script that has to fail.
    #[track_caller]
    pub fn failing_shell(&self, script: &str) -> String {
        self.inner.shell(script).unwrap_err().to_string()
    }

    /// Runs a program as an installer does: in a plain chroot, with no systemd and no disks. Returns
    /// whether it succeeded.
    pub fn chroot(&self, program: &str) -> bool {
        let enter = include_str!("../../guest/enter-chroot.sh");
        let finished = self.run(self.inner.with_root(120).args(["sh", "-c", enter, "sh", program]));
        println!("{}", finished.said);
        finished.code == Some(0)
    }

    /// Boots, waits for cloud-init, runs each named probe, and powers off.
    #[track_caller]
    pub fn boot(&self, probes: &[(&str, &str)]) -> Observed {
        let start = "ip link set lo up; sh -c \"$0\" & until ss -ltn | grep -q :8080; do sleep 0.1; done; exec \"$@\"";
        let wrapper: &[&str] =
            if self.beside.is_empty() { &[] } else { &["sh", "-c", start, &self.beside] };
        self.boot_within(wrapper, probes)
    }

    /// `wrapper` runs on this machine, in the guest's network, and boots it by running its arguments.
    #[track_caller]
    pub fn boot_within(&self, wrapper: &[&str], probes: &[(&str, &str)]) -> Observed {
        probes::prepare(self, probes);
        let console = self.boot_without_probes(wrapper);
        Observed::read(&self.changed("/out"), console)
    }

    /// Returns what the console showed.
    #[track_caller]
    pub fn boot_without_probes(&self, wrapper: &[&str]) -> String {
        let Finished { code, said: console } =
            self.run(self.inner.boot(180, wrapper).args(&self.kernel_arguments));
        assert!(matches!(code, Some(0 | REBOOTED)), "the guest did not power off:\n{console}");
        console
    }
}
