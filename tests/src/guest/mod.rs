//! Throwaway Debian guests, with real systemd and cloud-init, and no way out.

mod flatcar;
mod probes;
mod vm;

pub use probes::Observed;
pub use vm::Vm;

use crate::programs::{self, output_of};
use crate::repository;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use tempfile::TempDir;

const NETPLAN: &str = "network:
  version: 2
  ethernets:
    uplink7:
      addresses: [192.0.2.2/24, 192.0.2.53/24]
      routes: [{to: default, via: 192.0.2.1}]
      link-local: []
";

/// How nspawn exits when the guest asks for a reboot.
const REBOOTED: i32 = 133;
const NSPAWN: &[&str] = &[
    "systemd-nspawn",
    "--quiet",
    "--machine=guest",
    "--register=no",
    "--keep-unit",
    "--resolv-conf=off",
    "--timezone=off",
    "--link-journal=no",
    "--network-namespace-path=/proc/self/ns/net",
    "--capability=CAP_NET_ADMIN",
];

/// Changes go to an overlay, which lasts from one boot to the next.
pub struct Guest {
    image: PathBuf,
    work: TempDir,
    is_flatcar: bool,
    /// A shell line that runs on this machine during each boot, in the guest's network, and listens on port 8080.
    pub beside: String,
    pub kernel_arguments: Vec<&'static str>,
}

impl Guest {
    pub fn container() -> Self {
        Self::with_uplink("container")
    }

    /// Debian 12, which has cloud-init 22.4.
    pub fn bookworm() -> Self {
        Self::with_uplink("bookworm")
    }

    fn with_uplink(flavour: &str) -> Self {
        let guest = Self::from_image(flavour);
        guest.put("/etc/netplan/50-guest.yaml", NETPLAN, 0o600);
        guest
    }

    fn from_image(flavour: &str) -> Self {
        let mut build = Command::new(repository("tests/guest/build-image"));
        let image = output_of(build.arg(flavour).stderr(Stdio::inherit())).trim().into();
        let guest = Self {
            image,
            is_flatcar: false,
            beside: String::new(),
            kernel_arguments: Vec::new(),
            work: TempDir::with_prefix_in("pilotlight-guest-", "/var/tmp").unwrap(),
        };
        for directory in ["upper", "work", "root"] {
            fs::create_dir(guest.work.path().join(directory)).unwrap();
        }
        guest.put("/etc/cloud/cloud.cfg.d/99_network.cfg", "network: {config: disabled}\n", 0o644);
        probes::install(&guest);
        guest
    }

    /// Where the guest's file is kept, once the guest or a test has written it.
    pub fn changed(&self, path: &str) -> PathBuf {
        self.work.path().join("upper").join(path.trim_start_matches('/'))
    }

    fn with_parents(&self, path: &str) -> PathBuf {
        let path = self.changed(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn put(&self, path: &str, content: impl AsRef<[u8]>, mode: u32) -> &Self {
        let path = self.with_parents(path);
        fs::write(&path, content).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
        self
    }

    pub fn link(&self, path: &str, target: &str) -> &Self {
        symlink(target, self.with_parents(path)).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> Vec<u8> {
        fs::read(self.changed(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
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

    pub fn seed(&self, user_data: &[u8]) -> &Self {
        self.put("/var/lib/cloud/seed/nocloud/user-data", user_data, 0o600).instance("first")
    }

    pub fn instance(&self, id: &str) -> &Self {
        self.put(
            "/var/lib/cloud/seed/nocloud/meta-data",
            format!("instance-id: {id}\nlocal-hostname: node-1\n"),
            0o600,
        )
    }

    /// Offers empty packages of these names from a `file:` repository.
    pub fn offer_packages(&self, names: &[&str]) -> &Self {
        self.shell(&format!(
            "set -- {}\n{}",
            names.join(" "),
            include_str!("../../guest/offer-packages")
        ));
        self
    }

    /// A command on this machine that sees the guest's root at `root/`.
    fn with_root(&self, seconds: u32) -> Command {
        let mut command = Command::new(repository("tests/guest/with-root"));
        command.arg(&self.image).arg(self.work.path()).args([
            "timeout",
            "-k",
            "5",
            &seconds.to_string(),
        ]);
        command
            .current_dir(self.work.path())
            .env("SYSTEMD_NSPAWN_UNIFIED_HIERARCHY", "1")
            .stdin(Stdio::null());
        command
    }

    /// Runs a script in the guest without booting it, and returns what it prints.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        let script = format!("exec 2>&1\n{script}");
        output_of(
            self.with_root(120).args(NSPAWN).args(["-D", "root", "--pipe", "bash", "-ec", &script]),
        )
    }

    /// Runs a program as an installer does: in a plain chroot, with no systemd and no disks. Returns
    /// whether it succeeded.
    pub fn chroot(&self, program: &str) -> bool {
        let enter = "mount -t proc proc root/proc && mount -t tmpfs tmpfs root/dev &&
            cp -a /dev/null /dev/zero /dev/urandom root/dev && exec chroot root \"$0\"";
        let output = self.with_root(120).args(["sh", "-c", enter, program]).output().unwrap();
        println!(
            "{}{}",
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr)
        );
        output.status.success()
    }

    /// Boots, waits for cloud-init, runs each named probe, and powers off.
    #[track_caller]
    pub fn boot(&self, probes: &[(&str, &str)]) -> Observed {
        probes::prepare(self, probes);
        let mut command = self.with_root(180);
        if self.is_flatcar {
            let protect = "mount --bind -o ro root/usr root/usr && mount --bind -o noexec root/etc root/etc && exec \"$@\"";
            command.args(["sh", "-c", protect, "sh"]);
        }
        if !self.beside.is_empty() {
            let start = "ip link set lo up; sh -c \"$0\" & until ss -ltn | grep -q :8080; do sleep 0.1; done; exec \"$@\"";
            command.args(["sh", "-c", start, &self.beside]);
        }
        let output = command
            .args(NSPAWN)
            .args(["-D", "root", "--boot", "--console=read-only"])
            .args(&self.kernel_arguments)
            .output()
            .unwrap();
        let console =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(
            matches!(output.status.code(), Some(0 | REBOOTED)),
            "the guest did not power off:\n{console}"
        );
        Observed::read(&self.changed("/out"), console)
    }
}
