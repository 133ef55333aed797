//! Fits user-data into each cloud's size limit.

use super::cloud_config::UserData;
use super::gzip::gzip;
use crate::node::Node;
use crate::node::agent::{Agent, Delivery, Installation};
use crate::request::Provider;
use base64::prelude::{BASE64_STANDARD, Engine};
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Charset};
use std::fmt::Write;

#[derive(Clone, Copy)]
enum Packing {
    Gzip,
    /// cloud-init's Hetzner datasource decodes this, but only as one line with no newline.
    Base64Gzip,
    /// For clouds that carry only text: cloud-init itself unpacks a gzip MIME part.
    MimeGzip,
}

/// The cloud's name, its limit in bytes, and the compression that it carries.
fn rules(provider: Provider) -> (&'static str, usize, Packing) {
    match provider {
        Provider::Hetzner => ("Hetzner", 32_768, Packing::Base64Gzip),
        Provider::Aws => ("AWS", 16_384, Packing::Gzip),
        Provider::Gce => ("GCE", 262_144, Packing::MimeGzip),
        Provider::Azure => ("Azure", 65_535, Packing::Gzip),
        // Nova allows 65,535 bytes after the client's base64.
        Provider::Openstack => ("OpenStack", 49_149, Packing::Gzip),
        Provider::Digitalocean => ("DigitalOcean", 65_536, Packing::MimeGzip),
    }
}

pub fn fit(
    user_data: &UserData,
    provider: Option<Provider>,
    node: &Node,
    agent: &Agent,
    found: &mut Diagnostics,
) -> Option<Vec<u8>> {
    let plain = found.take(user_data.text())?.into_bytes();
    let Some((name, limit, packing)) =
        provider.map(rules).filter(|(_, limit, _)| plain.len() > *limit)
    else {
        return Some(plain);
    };
    let (packed, form) = found.take(pack(&plain, user_data, packing))?;
    let sizes = format!(
        "the output is {} bytes, and {} as {form}; {name} takes {limit}",
        plain.len(),
        packed.len()
    );
    if packed.len() > limit {
        found.push(too_large(&sizes, node, agent));
        return None;
    }
    found.note(Code::Compressed, &node.at, sizes);
    Some(packed)
}

/// An Ignition config's files are compressed already, each alone.
pub fn check_ignition(
    size: usize,
    provider: Provider,
    node: &Node,
    agent: &Agent,
) -> Result<(), Diagnostic> {
    let (name, limit, _) = rules(provider);
    if size <= limit {
        Ok(())
    } else {
        Err(too_large(
            &format!("the Ignition config is {size} bytes; {name} takes {limit}"),
            node,
            agent,
        ))
    }
}

/// For a file that goes to the cloud as it is.
pub fn check_raw_size(size: usize, provider: Provider, at: &Location) -> Result<(), Diagnostic> {
    let (name, limit, _) = rules(provider);
    let fix = "shrink it, or let `pilotlight build --provider` compress it";
    (size <= limit).then_some(()).ok_or_else(|| {
        Diagnostic::error(
            Code::TooLarge,
            at,
            format!("this file is {size} bytes; {name} takes {limit}"),
            fix,
        )
    })
}

fn too_large(sizes: &str, node: &Node, agent: &Agent) -> Diagnostic {
    let message =
        format!("{sizes}. The largest parts, each compressed alone:{}", largest_parts(node, agent));
    let fix = "drop or shrink these, or download them from a script; give an embedded agent a URL instead";
    Diagnostic::error(Code::TooLarge, &node.at, message, fix)
}

fn pack(
    plain: &[u8],
    user_data: &UserData,
    packing: Packing,
) -> Result<(Vec<u8>, &'static str), Diagnostic> {
    Ok(match packing {
        Packing::Gzip => (gzip(plain), "gzip"),
        Packing::Base64Gzip => (BASE64_STANDARD.encode(gzip(plain)).into_bytes(), "gzip in base64"),
        Packing::MimeGzip => {
            // cloud-init discards a compressed part that is not all ASCII.
            let compressed = gzip(user_data.write(Charset::Ascii)?.as_bytes());
            let mut message =
                "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"=_part\"\n\n\
                --=_part\nContent-Type: application/x-gzip\nContent-Transfer-Encoding: base64\n\n"
                    .to_owned();
            for line in compressed.chunks(57) {
                BASE64_STANDARD.encode_string(line, &mut message);
                message.push('\n');
            }
            message.push_str("--=_part--\n");
            (message.into_bytes(), "gzip in a MIME message")
        }
    })
}

fn largest_parts(node: &Node, agent: &Agent) -> String {
    let files = node
        .files
        .iter()
        .map(|file| (gzip(&file.content).len(), format!("{} ({})", file.path, file.at)));
    let keys = node.settings.iter().map(|(key, value)| {
        let size = gzip(yaml::write(value, Charset::Utf8).unwrap_or_default().as_bytes()).len();
        (size, format!("`{}` ({})", key.spelling().unwrap_or_default(), key.at))
    });
    let variables =
        node.environment.prefixed().map(|(name, value)| (gzip(value.as_bytes()).len(), name));
    let agent = match agent {
        Agent::Present(Installation { delivery: Delivery::Embedded(binary), .. }) => {
            Some((gzip(&binary.bytes).len(), "the embedded agent".to_owned()))
        }
        _ => None,
    };
    let mut parts: Vec<(usize, String)> = files.chain(keys).chain(variables).chain(agent).collect();
    parts.sort_by_key(|(size, _)| std::cmp::Reverse(*size));
    parts.iter().take(5).fold(String::new(), |mut list, (size, name)| {
        let _ = write!(list, "\n{size:>8}  {name}");
        list
    })
}
