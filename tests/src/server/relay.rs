//! Passes TCP connections on to a port on loopback, and can make them stall.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

pub struct Relay {
    pub port: u16,
    stalled: Arc<Mutex<Vec<Arc<AtomicBool>>>>,
    stall_at: Arc<Mutex<Option<&'static str>>>,
}

impl Relay {
    pub fn to(target: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let relay = Self { port, stalled: Arc::default(), stall_at: Arc::default() };
        let (flags, stall_at) = (relay.stalled.clone(), relay.stall_at.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(("127.0.0.1", target)) else { continue };
                let is_stalled = Arc::new(AtomicBool::new(false));
                flags.lock().unwrap().push(is_stalled.clone());
                for (from, to) in [(&client, &server), (&server, &client)] {
                    let (from, to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                    let (is_stalled, stall_at) = (is_stalled.clone(), stall_at.clone());
                    thread::spawn(move || copy(from, to, &is_stalled, &stall_at));
                }
            }
        });
        relay
    }

    /// The connections so far lose all that is sent on them, as behind a firewall that has forgotten them.
    pub fn stall_all(&self) {
        for is_stalled in self.stalled.lock().unwrap().iter() {
            is_stalled.store(true, Ordering::SeqCst);
        }
    }

    /// The same for the next connection that carries this text.
    pub fn stall_at(&self, text: &'static str) {
        *self.stall_at.lock().unwrap() = Some(text);
    }
}

fn copy(mut from: TcpStream, mut to: TcpStream, is_stalled: &AtomicBool, at: &Mutex<Option<&str>>) {
    let _ = to.set_nodelay(true);
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        let text = String::from_utf8_lossy(&buffer[..length]);
        if at.lock().unwrap().take_if(|sign| text.contains(*sign)).is_some() {
            is_stalled.store(true, Ordering::SeqCst);
        }
        if !is_stalled.load(Ordering::SeqCst) {
            let _ = to.write_all(&buffer[..length]);
        }
    }
    if !is_stalled.load(Ordering::SeqCst) {
        let _ = to.shutdown(Shutdown::Both);
    }
}
