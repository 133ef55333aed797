//! One guest. Its changes go to an overlay, which lasts from one boot to the next.

use crate::image::Flavour;
use crate::{Error, host};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use tempfile::TempDir;

/// How nspawn exits when the guest asks for a reboot.
pub const REBOOTED: i32 = 133;
const NSPAWN: &[&str] = &[
    "systemd-nspawn",
    "--quiet",
    "--directory=root",
    "--machine=guest",
    "--register=no",
    "--keep-unit",
    "--resolv-conf=off",
    "--timezone=off",
    "--link-journal=no",
    "--network-namespace-path=/proc/self/ns/net",
    "--capability=CAP_NET_ADMIN",
    // It can neither list this machine's disks nor make a device for one.
    "--drop-capability=CAP_MKNOD",
    "--tmpfs=/sys/block",
    "--tmpfs=/sys/class/block",
    "--tmpfs=/sys/dev/block",
];
const NETPLAN: &str = "network:
  version: 2
  ethernets:
    uplink7:
      addresses: [192.0.2.2/24, 192.0.2.53/24]
      routes: [{to: default, via: 192.0.2.1}]
      link-local: []
";

pub struct Guest {
    work: TempDir,
    pub(crate) is_flatcar: bool,
}

impl Guest {
    /// With no network configuration.
    pub fn new(flavour: Flavour) -> Result<Self, Error> {
        host::require([host::TO_BOOT, flavour.tools()])?;
        let image = flavour.ensure()?;
        let make = || {
            // Not /tmp, which may be in memory.
            let mut builder = tempfile::Builder::new();
            let work = builder
                .prefix("pilotlight-guest-")
                .permissions(PermissionsExt::from_mode(0o700))
                .tempdir_in("/var/tmp")?;
            ["upper", "work", "root"]
                .iter()
                .try_for_each(|name| fs::create_dir(work.path().join(name)))?;
            fs::set_permissions(work.path().join("upper"), PermissionsExt::from_mode(0o755))?;
            symlink(image, work.path().join("image")).map(|()| work)
        };
        let guest = Self {
            work: make().map_err(Error::doing("make the guest's directory in /var/tmp"))?,
            is_flatcar: false,
        };
        guest.put(
            "/etc/cloud/cloud.cfg.d/99_network.cfg",
            "network: {config: disabled}\n",
            0o644,
        )?;
        Ok(guest)
    }

    /// With addresses and a default route on a link that leads nowhere.
    pub fn with_uplink(flavour: Flavour) -> Result<Self, Error> {
        let guest = Self::new(flavour)?;
        guest.put("/etc/netplan/50-guest.yaml", NETPLAN, 0o600)?;
        Ok(guest)
    }

    /// It holds `image`, and is removed with the guest.
    pub fn directory(&self) -> &Path {
        self.work.path()
    }

    pub fn is_flatcar(&self) -> bool {
        self.is_flatcar
    }

    /// Where the guest's file is kept, once it has been written.
    pub fn changed(&self, path: &str) -> PathBuf {
        self.directory().join("upper").join(path.trim_start_matches('/'))
    }

    fn place(
        &self,
        path: &str,
        make: impl FnOnce(&Path) -> std::io::Result<()>,
    ) -> Result<(), Error> {
        let changed = self.changed(path);
        let place = || {
            // These directories hide the image's own, so our umask must not narrow them.
            let missing: Vec<&Path> =
                changed.ancestors().skip(1).take_while(|parent| !parent.exists()).collect();
            for parent in missing.into_iter().rev() {
                fs::create_dir(parent)?;
                fs::set_permissions(parent, PermissionsExt::from_mode(0o755))?;
            }
            make(&changed)
        };
        place().map_err(Error::doing(format!("write the guest's {path}")))
    }

    pub fn put(&self, path: &str, content: impl AsRef<[u8]>, mode: u32) -> Result<(), Error> {
        self.place(path, |path| {
            fs::write(path, content)
                .and_then(|()| fs::set_permissions(path, PermissionsExt::from_mode(mode)))
        })
    }

    pub fn link(&self, path: &str, target: &str) -> Result<(), Error> {
        self.place(path, |path| symlink(target, path))
    }

    pub fn seed(&self, user_data: &[u8]) -> Result<(), Error> {
        self.put("/var/lib/cloud/seed/nocloud/user-data", user_data, 0o600)?;
        self.instance("first")
    }

    pub fn instance(&self, id: &str) -> Result<(), Error> {
        let meta_data = format!("instance-id: {id}\nlocal-hostname: node-1\n");
        self.put("/var/lib/cloud/seed/nocloud/meta-data", meta_data, 0o600)
    }

    /// Runs a script beside provisioning at each boot. A hung `bootcmd` holds up the basic system.
    pub fn run_at_boot(
        &self,
        name: &str,
        script: &str,
        needs_basic_system: bool,
    ) -> Result<(), Error> {
        // A oneshot would deadlock, since cloud-final waits for multi-user.target.
        let unit = format!(
            "[Unit]\nDefaultDependencies={needs_basic_system}\nAfter=local-fs.target systemd-journald.socket\n\
            Conflicts=shutdown.target\nBefore=shutdown.target\n[Service]\nType=exec\nExecStart=/usr/local/sbin/{name}\n"
        );
        self.put(&format!("/usr/local/sbin/{name}"), script, 0o755)?;
        self.put(&format!("/usr/lib/systemd/system/{name}.service"), unit, 0o644)?;
        self.link(
            &format!("/usr/lib/systemd/system/multi-user.target.wants/{name}.service"),
            &format!("../{name}.service"),
        )
    }

    /// A command on this machine, in the guest's network, that sees the guest's root at `root/`.
    /// SIGTERM ends all that it has started.
    pub fn with_root(&self, seconds: u64) -> Command {
        let mut command = host::script("isolate", include_str!("shell/isolate.sh"));
        command.args(["timeout", "-k", "5", &seconds.to_string()]).current_dir(self.directory());
        command.env("SYSTEMD_NSPAWN_UNIFIED_HIERARCHY", "1").stdin(Stdio::null()).process_group(0);
        command
    }

    /// Runs a script in the guest without booting it, and returns what it prints.
    pub fn shell(&self, script: &str) -> Result<String, Error> {
        let mut command = self.with_root(120);
        command.args(NSPAWN).args(["--pipe", "bash", "-ec", &format!("exec 2>&1\n{script}")]);
        let output = command.output().map_err(Error::doing("start the guest"))?;
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        if output.status.success() {
            Ok(text)
        } else {
            Err(Error::Failed(text + &String::from_utf8_lossy(&output.stderr)))
        }
    }

    /// The command that boots it, with the console on stdout. `wrapper` runs on this machine first,
    /// and then runs its further arguments. More arguments go to nspawn.
    pub fn boot(&self, seconds: u64, wrapper: &[&str]) -> Command {
        let mut command = self.with_root(seconds);
        if self.is_flatcar {
            let protect = "mount --bind -o ro root/usr root/usr && mount --bind -o noexec root/etc root/etc && exec \"$@\"";
            command.args(["sh", "-c", protect, "sh"]);
        }
        command.args(wrapper).args(NSPAWN).args(["--boot", "--console=read-only"]);
        command
    }
}
