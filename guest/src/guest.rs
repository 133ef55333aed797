//! One guest. Its changes go to an overlay, which lasts from one boot to the next.

use crate::cgroups::Cgroups;
use crate::disk::{self, Disk};
use crate::limits::{self, Limits};
use crate::{Cache, Error, Image, Recipe, host, output};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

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
    // These reach past the guest: to this machine's audit rules, to its files by their handles, to
    // its scheduler, to its OOM killer and reserves, and to its terminals.
    "--drop-capability=CAP_AUDIT_CONTROL,CAP_DAC_READ_SEARCH,CAP_SYS_NICE,CAP_SYS_RESOURCE,CAP_SYS_TTY_CONFIG",
    // nspawn would raise the limit on core dumps again.
    "--rlimit=CORE=0",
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
    // Fields are dropped in this order: the processes end before their disk and image go.
    cgroups: Cgroups,
    disk: Disk,
    image: Image,
    pub(crate) is_flatcar: bool,
}

impl Guest {
    /// With no network configuration.
    pub fn new(recipe: &Recipe, limits: Limits) -> Result<Self, Error> {
        let cache = Cache::from_environment();
        host::require([host::TO_BOOT, cache.tools(recipe)])?;
        // The image comes last, so that nobody waits for its build only to hear of a missing limit.
        let guest = Self {
            cgroups: Cgroups::new(limits)?,
            disk: Disk::new(limits.disk_bytes)?,
            image: cache.image(recipe)?,
            is_flatcar: false,
        };
        symlink(guest.image.root(), guest.directory().join("image"))
            .map_err(Error::doing("write to the guest's disk"))?;
        guest.put(
            "/etc/cloud/cloud.cfg.d/99_network.cfg",
            "network: {config: disabled}\n",
            0o644,
        )?;
        Ok(guest)
    }

    /// With addresses and a default route on a link that leads nowhere.
    pub fn with_uplink(recipe: &Recipe, limits: Limits) -> Result<Self, Error> {
        let guest = Self::new(recipe, limits)?;
        guest.put("/etc/netplan/50-guest.yaml", NETPLAN, 0o600)?;
        Ok(guest)
    }

    /// The top of the guest's disk, which holds `image`. The path does not work in a command from
    /// `with_root`, which has this as its working directory instead.
    pub fn directory(&self) -> &Path {
        self.disk.directory()
    }

    /// Fails if the guest has ever run out of memory or processes, or if its disk is full now.
    pub fn check_limits(&self) -> Result<(), Error> {
        self.cgroups.check()?;
        if self.disk.is_full() {
            return Err(limits::disk_limit_reached(self.disk.bytes()));
        }
        Ok(())
    }

    pub(crate) fn disk_bytes(&self) -> u64 {
        self.disk.bytes()
    }

    /// Puts a process that works for the guest under the guest's limits.
    pub(crate) fn adopt(&self, process: &Child) -> Result<(), Error> {
        self.cgroups.adopt(process)
    }

    pub fn is_flatcar(&self) -> bool {
        self.is_flatcar
    }

    /// Where the guest's file is kept, once it has been written.
    pub fn changed(&self, path: &str) -> PathBuf {
        self.directory().join("upper").join(path.trim_start_matches('/'))
    }

    /// A symlink that the guest has made would lead to this machine's files, so none is followed.
    fn place(&self, path: &str, make: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), Error> {
        let place = || {
            let mut directory = self.changed("/");
            let parents = path.rsplit_once('/').map_or("", |(parents, _)| parents);
            for name in parents.split('/').filter(|name| !name.is_empty()) {
                directory.push(name);
                if directory.is_symlink() {
                    return Err(io::Error::other(format!("{name} is a symlink")));
                }
                if !directory.exists() {
                    fs::create_dir(&directory)?;
                    // This directory hides the image's own, so our umask must not narrow it.
                    fs::set_permissions(&directory, PermissionsExt::from_mode(0o755))?;
                }
            }
            let changed = self.changed(path);
            if changed.symlink_metadata().is_ok() {
                fs::remove_file(&changed)?;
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

    /// A command on this machine, in the guest's network and under its limits, that sees the guest's
    /// root at `root/`. SIGTERM ends all that it has started.
    pub fn with_root(&self, seconds: u64) -> Command {
        let mut command = host::script("isolate", include_str!("shell/isolate.sh"));
        command.arg(self.disk.namespace()).arg(disk::MOUNT_POINT).args(self.cgroups.arguments());
        command.args(["timeout", "-k", "5", &seconds.to_string()]).current_dir(self.directory());
        command.env("SYSTEMD_NSPAWN_UNIFIED_HIERARCHY", "1").stdin(Stdio::null()).process_group(0);
        command
    }

    /// Runs a command from `with_root` or `boot`, and stops it if it prints too much.
    pub fn output_of(&self, command: &mut Command) -> Result<Output, Error> {
        let errors = self.directory().join("errors");
        let errors_file = File::create(&errors).map_err(Error::doing("start the guest"))?;
        command.stdout(Stdio::piped()).stderr(errors_file);
        let mut child = command.spawn().map_err(Error::doing("start the guest"))?;
        let stdout = child.stdout.take().map_or(Ok(Vec::new()), output::read_all);
        if stdout.is_err() {
            host::stop(&mut child);
        }
        Ok(Output {
            status: child.wait().map_err(Error::doing("wait for the guest"))?,
            stdout: stdout.map_err(Error::doing("read the guest's output"))?,
            stderr: output::read_end(&errors).unwrap_or_default().into_bytes(),
        })
    }

    /// Runs a script in the guest without booting it, and returns what it prints.
    pub fn shell(&self, script: &str) -> Result<String, Error> {
        let mut command = self.with_root(120);
        command.args(NSPAWN).args(["--pipe", "bash", "-ec", &format!("exec 2>&1\n{script}")]);
        let output = self.output_of(&mut command)?;
        self.check_limits()?;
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
