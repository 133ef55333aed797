//! `pilotlight serve` on loopback, and a plain client for it.

mod browser;
mod postgres;
mod receiver;
mod relay;

pub use browser::{Browser, keys};
pub use postgres::{PgBouncer, Postgres};
pub use receiver::{Delivery, Receiver};
pub use relay::Relay;

use crate::programs::output_of;
use crate::project::{Project, Run};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, ExitStatus};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use tempfile::NamedTempFile;

pub const JOIN: &str = "join-secret";
pub const ADMIN: &str = "admin-secret";
pub const SEAL_KEY: &str = "a-seal-key-for-the-tests-0123456789";

pub fn with_tokens() -> Project {
    Project::new(&[]).env("PILOTLIGHT_JOIN_TOKEN", JOIN).env("PILOTLIGHT_ADMIN_TOKEN", ADMIN)
}

/// Waits up to a minute for something that has to happen.
#[track_caller]
pub fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    for _ in 0..1200 {
        if let Some(found) = look() {
            return found;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    panic!("it never happened");
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub struct Server {
    child: Child,
    log: NamedTempFile,
    pub url: String,
    /// Its host and port.
    pub address: String,
}

impl Server {
    /// On a free port, with the project's `config/` as the static directory.
    pub fn start(project: &Project, arguments: &[&str]) -> Self {
        Self::start_as(project.command(), arguments)
    }

    /// `command` runs `pilotlight`, and has no argument for it yet.
    pub fn start_as(mut command: Command, arguments: &[&str]) -> Self {
        let log = NamedTempFile::new().unwrap();
        let listen = if arguments.contains(&"--listen") {
            [].as_slice()
        } else {
            &["--listen", "127.0.0.1:0"]
        };
        command
            .args(["serve", "--static-dir", "config"])
            .args(listen)
            .args(arguments)
            .stderr(File::create(&log).unwrap());
        let mut child = command.spawn().unwrap();
        let url = eventually(|| {
            let said = fs::read_to_string(&log).unwrap();
            assert!(child.try_wait().unwrap().is_none(), "{said}");
            let line = said.split_inclusive('\n').find(|line| line.contains("listening"))?;
            let url = &line.strip_suffix('\n')?[line.find("http")?..];
            Some(url.split('"').next()?.to_owned())
        });
        Self { child, log, address: url.split_once("://").unwrap().1.to_owned(), url }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id().cast_signed()), signal).unwrap();
    }

    pub fn wait(&mut self) -> ExitStatus {
        self.child.wait().unwrap()
    }

    pub fn peak_mebibytes(&self) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        status
            .split("VmHWM:")
            .nth(1)
            .unwrap()
            .split_whitespace()
            .next()
            .unwrap()
            .parse::<f64>()
            .unwrap()
            / 1024.0
    }

    /// `line` is the method and the path, sent as they are.
    pub fn try_request(
        &self,
        line: &str,
        headers: &[&str],
        body: &str,
    ) -> io::Result<(u16, String)> {
        let mut stream = TcpStream::connect(&self.address)?;
        let usual = [
            format!("Host: {}", self.address),
            format!("Content-Length: {}", body.len()),
            "Connection: close".to_owned(),
        ];
        let usual = usual.iter().map(String::as_str).filter(|usual| {
            headers.iter().all(|header| header.split(':').next() != usual.split(':').next())
        });
        let head: String =
            usual.chain(headers.iter().copied()).map(|header| format!("{header}\r\n")).collect();
        stream.write_all(format!("{line} HTTP/1.1\r\n{head}\r\n{body}").as_bytes())?;
        let mut response = String::new();
        stream.read_to_string(&mut response)?;
        let (head, body) = response.split_once("\r\n\r\n").ok_or(io::ErrorKind::UnexpectedEof)?;
        let is_chunked = head.contains("transfer-encoding: chunked");
        Ok((
            head[9..12].parse().unwrap(),
            if is_chunked { unchunked(body)? } else { body.to_owned() },
        ))
    }

    pub fn request(&self, line: &str, headers: &[&str]) -> (u16, String) {
        self.try_request(line, headers, "").unwrap()
    }

    /// As the admin. It has to succeed.
    #[track_caller]
    pub fn get(&self, path: &str) -> String {
        let (status, body) =
            self.request(&format!("GET {path}"), &[&format!("Authorization: Bearer {ADMIN}")]);
        assert_eq!(status, 200, "{path}: {body}");
        body
    }

    #[track_caller]
    pub fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.get(path)).unwrap()
    }

    /// `name=verdict` for each node.
    pub fn verdicts(&self) -> Vec<String> {
        let fleet = self.json("/api/v1/nodes");
        fleet["nodes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|node| format!("{}={}", node["node"], node["verdict"]).replace('"', ""))
            .collect()
    }

    /// Returns the status. `key` is padded to a key's length.
    pub fn try_submit(
        &self,
        report: &Value,
        sequence: u32,
        key: &str,
        join_token: &str,
    ) -> io::Result<u16> {
        let headers = [
            format!("Authorization: Bearer {key:.<32}"),
            format!("Pilotlight-Join-Token: {join_token}"),
        ];
        let body = json!({"version": 1, "sequence": sequence, "report": report}).to_string();
        Ok(self.try_request("POST /api/v1/reports", &[&headers[0], &headers[1]], &body)?.0)
    }

    /// With the join token, and the node's name as its key.
    #[track_caller]
    pub fn submit(&self, report: &Value, sequence: u32) {
        assert_eq!(
            self.try_submit(report, sequence, report["node"].as_str().unwrap(), JOIN).unwrap(),
            204
        );
    }

    /// As the machine at this address. The server has to trust 127.0.0.1 as a proxy.
    #[track_caller]
    pub fn post_from(&self, address: &str, key: &str, submission: &Value) -> u16 {
        let headers = [
            format!("Authorization: Bearer {key:.<32}"),
            format!("Pilotlight-Join-Token: {JOIN}"),
            format!("X-Forwarded-For: {address}"),
        ];
        let headers = headers.each_ref().map(String::as_str);
        self.try_request("POST /api/v1/reports", &headers, &submission.to_string()).unwrap().0
    }

    /// What cloud-init fetches in one boot, from the same kind of address.
    #[track_caller]
    pub fn boot_from(&self, address: &str, profile: &str) {
        for file in ["meta-data", "user-data"] {
            let line = format!("GET /api/v0/cloud-init/{profile}/{file}");
            assert_eq!(self.request(&line, &[&format!("X-Forwarded-For: {address}")]).0, 200);
        }
        // The server records a fetch in the background. It stores changes in order, so once this
        // later one is answered, the fetch is stored too.
        self.forget("nobody");
    }

    pub fn forget(&self, name: &str) -> u16 {
        let token = format!("Authorization: Bearer {ADMIN}");
        self.request(&format!("DELETE /api/v1/nodes/{name}"), &[&token]).0
    }

    /// The status, and the key or the reason.
    pub fn enrol(&self, ticket: &str, key: &str) -> (u16, String) {
        let headers = [
            format!("Authorization: Bearer {key:.<32}"),
            format!("Pilotlight-Join-Token: {ticket}"),
        ];
        let headers = headers.each_ref().map(String::as_str);
        self.try_request("POST /api/v1/enrol", &headers, r#"{"node": "node-1"}"#).unwrap()
    }

    /// What iPXE gets from `/ipxe` with this query.
    #[track_caller]
    pub fn boot_script(&self, query: &str) -> String {
        let (status, script) =
            self.request(&format!("GET /ipxe?{query}"), &["User-Agent: iPXE/1.21.1"]);
        assert_eq!(status, 200, "{script}");
        // The server records a fetch in the background. It stores changes in order, so once this
        // later one is answered, the fetch is stored too.
        self.forget("nobody");
        script
    }

    /// Runs a command of `pilotlight` against this server.
    pub fn run(&self, project: &Project, arguments: &[&str]) -> Run {
        project.run(&[arguments, &["--url", &self.url]].concat())
    }

    pub fn status(&self, project: &Project, arguments: &[&str]) -> Run {
        project.run(&[&["status", "--url", &self.url], arguments].concat())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// An answer that was cut short is an error.
fn unchunked(mut rest: &str) -> io::Result<String> {
    let mut body = String::new();
    loop {
        let (size, after) = rest.split_once("\r\n").ok_or(io::ErrorKind::UnexpectedEof)?;
        let size = usize::from_str_radix(size, 16).unwrap();
        if size == 0 {
            return Ok(body);
        }
        body.push_str(after.get(..size).ok_or(io::ErrorKind::UnexpectedEof)?);
        rest = after.get(size + 2..).unwrap_or_default();
    }
}

/// As today's agent sends it, in the boot with this id.
pub fn submission(report: &Value, sequence: u32, boot: &str) -> Value {
    let boot = json!({"id": boot, "cloud_init_starts": 1});
    json!({"version": 1, "sequence": sequence, "report": report, "boot": boot})
}

/// A made-up Report of the usual size.
pub fn report(node: &str, verdict: &str) -> Value {
    let step = |name: &str, outcome: &str, duration_ms: u32| {
        json!({"name": name, "outcome": outcome, "exit_code": 0, "source": format!("write_files{}", &name[name.find('/').unwrap()..]),
            "duration_ms": duration_ms, "attempts": 1, "log_tail": "a line of the log\n".repeat(12)})
    };
    let mut steps = [
        step("generate /etc/web/uplink.env", "succeeded", 500),
        step("/opt/10-setup.sh", "succeeded", 6000),
        step("/opt/20-join.sh", "succeeded", 1500),
    ];
    if verdict == "failed" {
        (steps[2]["outcome"], steps[2]["reason"]) =
            (json!("failed"), json!("exited with status 7"));
        steps[2]["log_tail"] = json!(
            "joining the cluster at 10.0.1.2\ncurl: (7) Failed to connect to 10.0.1.2 port 6443\n"
        );
    }
    let facts = json!({"os": "Debian GNU/Linux 13", "kernel": "6.12", "architecture": "x86_64", "cpu": "AMD EPYC", "cpu_count": 8,
        "memory_bytes": 16_u64 << 30, "machine_id": &pilotlight_system::digest::sha256(node.as_bytes())[..32],
        "links": [{"name": "eth0", "up": true, "mtu": 1500, "addresses": ["192.0.2.10/24"]}]});
    json!({"version": 1, "node": node, "instance_id": format!("i-{node}"), "verdict": verdict, "steps": steps, "facts": facts})
}

/// Each node fetches its seed from a server and reports to it. Returns those that were acknowledged
/// and met no error; `progress` hears of each.
pub fn storm(
    servers: &[&Server],
    nodes: usize,
    at_once: usize,
    progress: &(dyn Fn(usize) + Sync),
) -> Vec<String> {
    let (next, acknowledged) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let boot = |index: usize| {
        let (server, name) = (servers[index % servers.len()], format!("node-{index:05}"));
        let fetched = ["meta-data", "user-data"].map(|file| {
            server.try_request(&format!("GET /api/v0/cloud-init/scout/{file}"), &[], "")
        });
        let status = server.try_submit(
            &report(&name, if index % 1000 == 7 { "failed" } else { "succeeded" }),
            1,
            &name,
            JOIN,
        );
        if matches!((fetched, status), ([Ok((200, _)), Ok((200, _))], Ok(204))) {
            let mut acknowledged = acknowledged.lock().unwrap();
            acknowledged.push(name);
            progress(acknowledged.len());
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..at_once {
            scope.spawn(|| {
                std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                    .take_while(|index| *index < nodes)
                    .for_each(boot)
            });
        }
    });
    acknowledged.into_inner().unwrap()
}

/// Makes `ca.pem`, and under it `server.pem` and `server.key` for 127.0.0.1 and 192.0.2.1.
pub fn make_certificates(project: &Project) {
    let script =
        "new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
        $new -subj /CN=ca -keyout ca.key -out ca.pem &&
        $new -subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
          -addext subjectAltName=IP:127.0.0.1,IP:192.0.2.1 -addext basicConstraints=CA:FALSE";
    output_of(Command::new("sh").args(["-c", script]).current_dir(project.path(".")));
}
