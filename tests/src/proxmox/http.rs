//! HTTP as pveproxy speaks it.

use super::cluster::{Cluster, Config, Fault, Request};
use super::routes::{self, Refusal};
use percent_encoding::percent_decode_str;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::json;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::sync::{Arc, Mutex};

pub fn tls(certificate: &Path, key: &Path) -> Arc<ServerConfig> {
    let builder = ServerConfig::builder_with_provider(pilotlight_system::http::cryptography());
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let chain = vec![CertificateDer::from_pem_file(certificate).unwrap()];
    Arc::new(builder.with_single_cert(chain, PrivateKeyDer::from_pem_file(key).unwrap()).unwrap())
}

pub fn serve(stream: TcpStream, tls: Option<Arc<ServerConfig>>, cluster: &Mutex<Cluster>) {
    stream.set_nodelay(true).unwrap();
    match tls {
        Some(tls) => {
            converse(StreamOwned::new(ServerConnection::new(tls).unwrap(), stream), cluster)
        }
        None => converse(stream, cluster),
    }
}

fn converse(stream: impl Read + Write, cluster: &Mutex<Cluster>) {
    let mut stream = BufReader::new(stream);
    while let Some((request, headers)) = read(&mut stream) {
        let Some((status, body)) = answer(&request, &headers, cluster) else { return };
        let response =
            format!("HTTP/1.1 {status} Said\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        if stream.get_mut().write_all(response.as_bytes()).is_err() {
            return;
        }
    }
}

pub fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn read(stream: &mut impl BufRead) -> Option<(Request, Config)> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        stream.read_until(b'\n', &mut head).ok().filter(|length| *length > 0)?;
    }
    let mut slots = [httparse::EMPTY_HEADER; 32];
    let mut parsed = httparse::Request::new(&mut slots);
    parsed.parse(&head).ok()?;
    let header = |header: &httparse::Header| {
        (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into_owned())
    };
    let headers: Config = parsed.headers.iter().map(header).collect();
    let mut body =
        vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    stream.read_exact(&mut body).ok()?;

    // Like Proxmox, this splits at `;` too, and cuts a value at an unescaped `=`.
    let is_form =
        headers.get("content-type").is_some_and(|kind| kind == "application/x-www-form-urlencoded");
    let text =
        if is_form { String::from_utf8_lossy(&body).replace('+', " ") } else { String::new() };
    let field = |pair: &str| {
        let mut parts = pair.split('=').map(decode);
        (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
    };
    let form = text.split(['&', ';']).filter(|pair| !pair.is_empty()).map(field).collect();
    let path = parsed.path?.strip_prefix("/api2/json").unwrap_or("/not-the-api").to_owned();
    Some((Request { method: parsed.method?.to_owned(), path, body, form }, headers))
}

/// `None` drops the connection.
fn answer(request: &Request, headers: &Config, cluster: &Mutex<Cluster>) -> Option<(u16, String)> {
    let latency = {
        let mut cluster = cluster.lock().unwrap();
        cluster.under_way += 1;
        cluster.most_at_once = cluster.most_at_once.max(cluster.under_way);
        cluster.latency
    };
    std::thread::sleep(latency);
    let cluster = &mut *cluster.lock().unwrap();
    cluster.under_way -= 1;
    cluster.receive(request);
    if headers.get("authorization") != Some(&format!("PVEAPIToken={}", super::token())) {
        return Some((401, String::new()));
    }
    let has_wrong_body = headers.contains_key("transfer-encoding")
        || (request.method == "GET" && !request.body.is_empty())
        || (request.body.len() > 512 << 10 && !request.path.ends_with("/upload"));
    let result = match cluster.fault {
        _ if has_wrong_body => Err(Refusal::Status(501, "unexpected content".to_owned())),
        Some(Fault::DropRequest) => return None,
        Some(Fault::Bare(status, body)) => return Some((status, body.to_owned())),
        Some(Fault::Says(message)) => Err(Refusal::Status(500, message.to_owned())),
        Some(Fault::Status(status)) => {
            Err(Refusal::Status(status, format!("injected: {headers:?} {:?}", request.form)))
        }
        _ => routes::route(cluster, request, headers),
    };
    let (status, body) = match result {
        Ok(data) => (200, json!({"data": data})),
        Err(Refusal::Status(status, _)) if cluster.is_old => (status, json!({"data": null})),
        Err(Refusal::Status(status, message)) => {
            (status, json!({"data": null, "message": message + "\n"}))
        }
        Err(Refusal::Parameter(name, problem)) => (
            400,
            json!({"data": null, "message": "Parameter verification failed.\n", "errors": {name: problem}}),
        ),
    };
    if matches!(status, 400 | 501) && cluster.fault.is_none() {
        cluster.rejections.push(body.to_string());
    }
    (cluster.fault != Some(Fault::DropAnswer)).then(|| (status, body.to_string()))
}
