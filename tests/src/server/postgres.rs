//! PostgreSQL, and PgBouncer in front of it.

use super::{eventually, free_port};
use crate::programs::output_of;
use std::fs;
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

/// A PostgreSQL cluster of its own, on loopback.
pub struct Postgres {
    directory: TempDir,
    pub port: u16,
    pub url: String,
}

impl Postgres {
    pub fn start() -> Self {
        let port = free_port();
        let postgres = Self {
            directory: TempDir::new().unwrap(),
            port,
            url: format!("postgres://test@127.0.0.1:{port}/postgres"),
        };
        fs::set_permissions(&postgres.directory, fs::Permissions::from_mode(0o777)).unwrap();
        output_of(postgres.tool("initdb").args(["--no-sync", "-A", "trust", "-U", "test", "data"]));
        postgres.resume();
        postgres
    }

    /// After `stop`.
    pub fn resume(&self) {
        let options = format!("-p {} -h 127.0.0.1 -k ''", self.port);
        output_of(self.tool("pg_ctl").args(["start", "-D", "data", "-l", "log", "-o", &options]));
    }

    /// PostgreSQL refuses to run as root.
    fn tool(&self, name: &str) -> Command {
        let versions = fs::read_dir("/usr/lib/postgresql")
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path().join("bin").join(name));
        let program = versions.filter(|path| path.exists()).max().unwrap_or(PathBuf::from(name));
        let mut command = Command::new(program);
        if nix::unistd::geteuid().is_root() {
            std::os::unix::process::CommandExt::uid(&mut command, 65534);
        }
        command.current_dir(&self.directory);
        command
    }

    pub fn execute(&self, sql: &str) {
        output_of(self.tool("psql").args(["-v", "ON_ERROR_STOP=1", "-c", sql, &self.url]));
    }

    pub fn stop(&self) {
        let _ = self.tool("pg_ctl").args(["stop", "-D", "data", "-m", "immediate"]).output();
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}

/// With its default settings, but for the mode.
pub struct PgBouncer {
    child: Child,
    pub url: String,
}

impl PgBouncer {
    pub fn start(postgres: &Postgres, mode: &str) -> Self {
        let port = free_port();
        let config = format!(
            "[databases]\npostgres = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
            listen_port = {port}\nunix_socket_dir =\nauth_type = trust\nauth_file = users\npool_mode = {mode}\n",
            postgres.port
        );
        fs::write(postgres.directory.path().join("users"), "\"test\" \"\"\n").unwrap();
        fs::write(postgres.directory.path().join("pgbouncer.ini"), config).unwrap();
        let mut command = postgres.tool("/usr/sbin/pgbouncer");
        let child = command.arg("pgbouncer.ini").stderr(Stdio::null()).spawn().unwrap();
        eventually(|| TcpStream::connect(("127.0.0.1", port)).ok());
        Self { child, url: format!("postgres://test@127.0.0.1:{port}/postgres") }
    }
}

impl Drop for PgBouncer {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
