//! The other end of a webhook, on loopback.

use serde_json::Value;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Clone)]
pub struct Delivery {
    pub body: String,
    pub signature: Option<String>,
    /// What it was answered with.
    pub status: Option<u16>,
}

impl Delivery {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

pub struct Receiver {
    pub url: String,
    state: Arc<Mutex<State>>,
}

struct State {
    status: Option<u16>,
    deliveries: Vec<Delivery>,
}

impl Receiver {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/hook/secret-path", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State { status: Some(204), deliveries: Vec::new() }));
        let shared = state.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = shared.clone();
                thread::spawn(move || receive(stream, &state));
            }
        });
        Self { url, state }
    }

    /// With `None`, it never answers.
    pub fn answer_with(&self, status: Option<u16>) {
        self.state.lock().unwrap().status = status;
    }

    pub fn deliveries(&self) -> Vec<Delivery> {
        self.state.lock().unwrap().deliveries.clone()
    }

    /// `name=verdict` for each that it has accepted.
    pub fn accepted(&self) -> Vec<String> {
        let accepted =
            self.deliveries().into_iter().filter(|delivery| delivery.status == Some(204));
        accepted
            .map(|delivery| delivery.json())
            .map(|json| format!("{}={}", json["node"], json["verdict"]).replace('"', ""))
            .collect()
    }
}

fn receive(mut stream: TcpStream, state: &Mutex<State>) -> Option<()> {
    let mut reader = BufReader::new(stream.try_clone().ok()?);
    let lines = (&mut reader).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        head.iter().find_map(|line| Some(line.to_lowercase().strip_prefix(name)?.trim().to_owned()))
    };
    let mut body = vec![0; header("content-length:")?.parse().ok()?];
    reader.read_exact(&mut body).ok()?;
    let (body, signature) = (String::from_utf8(body).ok()?, header("pilotlight-signature:"));
    let status = state.lock().unwrap().status;
    state.lock().unwrap().deliveries.push(Delivery { body, signature, status });
    match status {
        Some(status) => write!(stream, "HTTP/1.1 {status} X\r\nConnection: close\r\n\r\n").ok(),
        None => reader.read_to_end(&mut Vec::new()).ok().map(drop),
    }
}
