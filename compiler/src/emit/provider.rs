//! Fits user-data into each cloud's size limit.

use super::Job;
use super::gzip::gzip;
use super::user_data::Text;
use crate::model::agent::{Agent, Delivery, Installation};
use crate::model::environment::{Names, PREFIX};
use crate::request::Provider;
use base64::prelude::{BASE64_STANDARD, Engine};
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Charset};

/// How many parts the error for too large an output names.
const LARGEST_PARTS: usize = 5;

struct Rules {
    name: &'static str,
    /// In bytes.
    limit: usize,
    packing: Packing,
}

#[derive(Clone, Copy)]
enum Packing {
    Gzip,
    /// cloud-init's Hetzner datasource decodes this, but only as one line with no newline.
    Base64Gzip,
    /// For clouds that carry only text: cloud-init itself unpacks a gzip MIME part.
    MimeGzip,
}

struct Part {
    name: String,
    /// Compressed alone.
    bytes: usize,
}

fn rules(provider: Provider) -> Rules {
    let rules = |name, limit, packing| Rules { name, limit, packing };
    match provider {
        Provider::Hetzner => rules("Hetzner", 32_768, Packing::Base64Gzip),
        Provider::Aws => rules("AWS", 16_384, Packing::Gzip),
        Provider::Gce => rules("GCE", 262_144, Packing::MimeGzip),
        Provider::Azure => rules("Azure", 65_535, Packing::Gzip),
        // Nova allows 65,535 bytes after the client's base64.
        Provider::Openstack => rules("OpenStack", 49_149, Packing::Gzip),
        Provider::Digitalocean => rules("DigitalOcean", 65_536, Packing::MimeGzip),
    }
}

pub fn fit(text: &Text<'_>, job: &Job<'_>, found: &mut Diagnostics) -> Option<Vec<u8>> {
    let plain = found.take(text.plain())?.into_bytes();
    let Some(provider) = job.request.provider else { return Some(plain) };
    let Rules { name, limit, packing } = rules(provider);
    if plain.len() <= limit {
        return Some(plain);
    }
    let (packed, form) = match packing {
        Packing::Gzip => (gzip(&plain), "gzip"),
        Packing::Base64Gzip => {
            (BASE64_STANDARD.encode(gzip(&plain)).into_bytes(), "gzip in base64")
        }
        // cloud-init discards a compressed part that is not all ASCII.
        Packing::MimeGzip => {
            (in_mime(&found.take(text.write(Charset::Ascii))?), "gzip in a MIME message")
        }
    };
    let sizes = format!(
        "the output is {} bytes, and {} as {form}; {name} takes {limit}",
        plain.len(),
        packed.len()
    );
    if packed.len() > limit {
        found.push(too_large(&sizes, job));
        return None;
    }
    found.note(Code::Compressed, &job.node.at, sizes);
    Some(packed)
}

/// An Ignition config's files are compressed already, each alone.
pub fn check_ignition(size: usize, provider: Provider, job: &Job<'_>) -> Result<(), Diagnostic> {
    let Rules { name, limit, .. } = rules(provider);
    if size > limit {
        return Err(too_large(
            &format!("the Ignition config is {size} bytes; {name} takes {limit}"),
            job,
        ));
    }
    Ok(())
}

/// For a file that goes to the cloud as it is.
pub fn check_raw_size(size: usize, provider: Provider, at: &Location) -> Result<(), Diagnostic> {
    let Rules { name, limit, .. } = rules(provider);
    if size > limit {
        let message = format!("this file is {size} bytes; {name} takes {limit}");
        let fix = "shrink it, or let `pilotlight build --provider` compress it";
        return Err(Diagnostic::error(Code::TooLarge, at, message, fix));
    }
    Ok(())
}

fn in_mime(text: &str) -> Vec<u8> {
    let mut message = "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"=_part\"\n\n\
        --=_part\nContent-Type: application/x-gzip\nContent-Transfer-Encoding: base64\n\n"
        .to_owned();
    for line in gzip(text.as_bytes()).chunks(57) {
        BASE64_STANDARD.encode_string(line, &mut message);
        message.push('\n');
    }
    message.push_str("--=_part--\n");
    message.into_bytes()
}

fn too_large(sizes: &str, job: &Job<'_>) -> Diagnostic {
    let mut parts = parts(job);
    parts.sort_by_key(|part| std::cmp::Reverse(part.bytes));
    let mut message = format!("{sizes}. The largest parts, each compressed alone:");
    for Part { name, bytes } in parts.iter().take(LARGEST_PARTS) {
        message += &format!("\n{bytes:>8}  {name}");
    }
    let fix = "drop or shrink these, or download them from a script; give an embedded agent a URL instead";
    Diagnostic::error(Code::TooLarge, &job.node.at, message, fix)
}

fn parts(job: &Job<'_>) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut add =
        |name: String, content: &[u8]| parts.push(Part { name, bytes: gzip(content).len() });
    for file in &job.node.files {
        add(format!("{} ({})", file.path, file.at), &file.content);
    }
    for (key, value) in job.settings.written.iter() {
        let text = yaml::write(value, Charset::Utf8).unwrap_or_default();
        add(format!("`{}` ({})", key.spelling().unwrap_or_default(), key.at), text.as_bytes());
    }
    for (name, variable) in job.node.environment.iter() {
        if variable.for_steps != Names::NONE {
            add(format!("{PREFIX}{name}"), variable.value.as_bytes());
        }
    }
    if let Agent::Present(Installation { delivery: Delivery::Embedded(binary), .. }) = job.agent {
        add("the embedded agent".to_owned(), &binary.bytes);
    }
    parts
}
