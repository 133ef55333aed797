//! Whether the control plane takes a TCP connection.

use crate::error::Error;
use crate::settings;
use crate::store::Store;
use pilotlight_system::http;
use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

pub struct ControlPlane {
    /// It is looked up each time, since a change of the network can break DNS too.
    host: String,
    port: u16,
}

impl ControlPlane {
    pub fn if_reachable(store: &Store) -> Result<Option<Self>, Error> {
        let url = settings::get(http::REPORT_URL, store)?;
        Ok(url
            .as_deref()
            .and_then(http::authority)
            .map(|(host, port)| Self { host, port })
            .filter(Self::is_reachable))
    }

    fn is_reachable(&self) -> bool {
        (self.host.as_str(), self.port).to_socket_addrs().is_ok_and(|mut addresses| {
            addresses.any(|address| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT).is_ok())
        })
    }

    pub fn await_reachable(&self, limit: Duration) -> Result<(), String> {
        let start = Instant::now();
        while !self.is_reachable() {
            if start.elapsed() > limit {
                return Err(format!(
                    "the control plane at {}:{} is no longer reachable",
                    self.host, self.port
                ));
            }
            std::thread::sleep(Duration::from_secs(1));
        }
        Ok(())
    }
}
