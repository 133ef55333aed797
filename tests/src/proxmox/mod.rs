//! A strict simulator of the Proxmox VE API, over real HTTP or HTTPS on loopback.
//!
//! Its rules follow qemu-server 9.2.6 and pve-storage 9.1.7, and it shares no code with the client that it tests.

mod cluster;
mod config;
mod http;
mod routes;
mod schema;
mod storage;

pub use cluster::{Cluster, Config, Fault, Request, Vm};

use crate::project::{Project, Run};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

pub const TOKEN_SECRET: &str = "0f5e2a9c-test-token-7d41";

pub fn token() -> String {
    format!("ci@pve!tests={TOKEN_SECRET}")
}

pub struct Proxmox {
    pub url: String,
    cluster: Arc<Mutex<Cluster>>,
    port: u16,
    has_stopped: Arc<AtomicBool>,
}

impl Proxmox {
    /// Nodes `n1` and `n2`. The storages `fast` (LVM) and `slow` (a directory) take images, and
    /// `local` and `shared` take ISOs and imports.
    pub fn start() -> Self {
        Self::listen(None)
    }

    pub fn with_tls(certificate: &Path, key: &Path) -> Self {
        Self::listen(Some(http::tls(certificate, key)))
    }

    fn listen(tls: Option<Arc<rustls::ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let url = format!("{}://127.0.0.1:{port}", if tls.is_some() { "https" } else { "http" });
        let proxmox = Self { url, port, cluster: Arc::default(), has_stopped: Arc::default() };
        let (cluster, has_stopped) = (proxmox.cluster.clone(), proxmox.has_stopped.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().take_while(|_| !has_stopped.load(Ordering::SeqCst)) {
                let (cluster, tls) = (cluster.clone(), tls.clone());
                std::thread::spawn(move || http::serve(stream.unwrap(), tls, &cluster));
            }
        });
        proxmox
    }

    pub fn cluster(&self) -> MutexGuard<'_, Cluster> {
        self.cluster.lock().unwrap()
    }

    /// `pilotlight pve`, at its most verbose. No run may show the token.
    #[track_caller]
    pub fn run(&self, project: &Project, arguments: &[&str]) -> Run {
        let mut command = project.command();
        command.env("PVE_API_TOKEN", token()).arg("pve").args(arguments).args([
            "--verbose",
            "--url",
            &self.url,
        ]);
        let run = Run::from(command.output().unwrap());
        crate::assert_lacks(&run.all(), TOKEN_SECRET);
        run
    }
}

impl Drop for Proxmox {
    fn drop(&mut self) {
        self.has_stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}
