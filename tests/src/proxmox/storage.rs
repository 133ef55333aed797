//! The simulator's storages: their lists, uploads and downloads.

use super::cluster::{Cluster, Config};
use super::config::{self, STORAGES};
use super::routes::{Answer, Refusal, task};
use super::schema;
use pilotlight_system::digest::sha256;
use serde_json::{Value, json};

pub fn all(cluster: &Cluster) -> Value {
    let nodes = if cluster.nodes.is_empty() { &["n1", "n2"] } else { &cluster.nodes[..] };
    let row = |node: &str, (name, content): (&str, &str)| json!({"node": node, "storage": name, "content": content, "shared": u8::from(name == "shared")});
    nodes.iter().flat_map(|node| STORAGES.map(|storage| row(node, storage))).collect()
}

pub fn list(cluster: &Cluster, node: &str, storage: &str, content: &str) -> Value {
    let prefix = format!("{storage}:{content}/");
    let is_listed = |name: &&String| name.starts_with(&prefix) && cluster.holds(node, name);
    cluster.files.keys().filter(is_listed).map(|name| json!({"volid": name})).collect()
}

/// It knows only `sha256` among the algorithms.
pub fn download(cluster: &mut Cluster, node: &str, storage: &str, form: Config) -> Answer {
    schema::only(&form, &["url", "content", "filename", "checksum", "checksum-algorithm"])?;
    let (content, name) = (&form["content"], &form["filename"]);
    if !config::takes(storage, content) {
        return Err(
            format!("storage '{storage}' is not configured for content-type '{content}'").into()
        );
    }
    let extensions: &[&str] =
        if content == "iso" { &[".iso", ".img"] } else { &[".qcow2", ".raw", ".vmdk"] };
    if !extensions.iter().any(|extension| name.ends_with(extension)) {
        return Err(Refusal::Parameter("filename".to_owned(), "wrong file extension".to_owned()));
    }
    if form.contains_key("checksum")
        != form.get("checksum-algorithm").is_some_and(|name| name == "sha256")
    {
        return Err(Refusal::Parameter("checksum".to_owned(), "missing property".to_owned()));
    }
    let (volume, node, is_shared) =
        (format!("{storage}:{content}/{name}"), node.to_owned(), storage == "shared");
    Ok(task(cluster, "download", move |cluster| {
        if cluster.holds(&node, &volume) {
            return Err(format!("refusing to override existing file '{volume}'"));
        }
        let bytes = cluster.web.get(&form["url"]).ok_or("download failed: exit code 8")?.clone();
        if let Some(expected) = form.get("checksum").filter(|sum| **sum != sha256(&bytes)) {
            return Err(format!(
                "checksum mismatch: got '{}' != expect '{expected}'",
                sha256(&bytes)
            ));
        }
        if !is_shared {
            cluster.only_on.entry(volume.clone()).or_default().push(node);
        }
        cluster.files.insert(volume, bytes);
        Ok(())
    }))
}

/// Proxmox wants `content` first, and the file last, in a part named `filename`.
pub fn upload(cluster: &mut Cluster, storage: &str, body: &[u8], kind: &str) -> Answer {
    let parse = || {
        let boundary = kind.strip_prefix("multipart/form-data; boundary=")?;
        let part = format!("--{boundary}\r\nContent-Disposition: form-data; name=");
        let rest = body.strip_prefix(
            format!("{part}\"content\"\r\n\r\niso\r\n{part}\"filename\"; filename=\"").as_bytes(),
        )?;
        let name = String::from_utf8_lossy(rest.split(|byte| *byte == b'"').next()?).into_owned();
        let start = rest.windows(4).position(|window| window == b"\r\n\r\n")? + 4;
        Some((
            name,
            rest[start..].strip_suffix(format!("\r\n--{boundary}--\r\n").as_bytes())?.to_vec(),
        ))
    };
    let upload =
        parse().filter(|(name, _)| name.ends_with(".iso") && config::takes(storage, "iso"));
    let (name, image) =
        upload.ok_or(Refusal::Parameter("filename".to_owned(), "wrong upload".to_owned()))?;
    let volume = format!("{storage}:iso/{name}");
    Ok(task(cluster, "imgcopy", move |cluster| {
        cluster.files.insert(volume, image);
        Ok(())
    }))
}
