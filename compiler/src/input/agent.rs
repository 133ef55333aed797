//! Reads the agent's binary, where the output carries it or its hash.

use super::Host;
use crate::node::agent::{Agent, Binary, Delivery, Installation};
use crate::request::{AgentSource, Request, Target, WebUrl};
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_system::http::{self, JOIN_TOKEN};
use std::path::Path;

const PROGRAM_INTERPRETER: u64 = 3;

/// After an error this still gives an agent, so that the rest of the input is checked as for one.
pub fn load(request: &Request, host: &Host, found: &mut Diagnostics) -> Agent {
    let usual =
        if request.target == Target::Installimage { AgentSource::Embed } else { AgentSource::None };
    let source = request.agent.clone().unwrap_or(usual);
    if request.agent_binary.is_some() && matches!(source, AgentSource::None | AgentSource::Baked) {
        let (at, fix) = (Location::new("--agent-binary"), "add --agent embed or --agent URL");
        found.error(Code::Ignored, &at, "the output would not use this binary", fix);
    }
    let delivery = match source {
        AgentSource::None => {
            if request.report_url.is_some() {
                let fix = "add --agent baked, --agent embed or --agent URL";
                found.error(
                    Code::NeedsAgent,
                    &Location::new("--report-url"),
                    "only the agent can report",
                    fix,
                );
            }
            return Agent::None;
        }
        AgentSource::Baked => Ok(Delivery::Baked),
        AgentSource::Embed => binary(request, host).map(Delivery::Embedded),
        AgentSource::Url(url) => {
            binary(request, host).map(|binary| Delivery::Download { url: url.0, binary })
        }
    };
    let delivery = found.take(delivery).unwrap_or(Delivery::Baked);
    let report_ca =
        request.report_ca.as_deref().and_then(|path| found.take(certificate(path, host)));
    Agent::Present(Installation { delivery, settings: settings(request, host, found), report_ca })
}

fn settings(
    request: &Request,
    host: &Host,
    found: &mut Diagnostics,
) -> Vec<(&'static str, String)> {
    let Some(WebUrl(url)) = &request.report_url else { return Vec::new() };
    let at = Location::new(JOIN_TOKEN);
    let token = http::token(
        JOIN_TOKEN,
        host.setting(JOIN_TOKEN).map(|token| token.to_string_lossy().into_owned()),
    );
    let token = found
        .take(token.map_err(|error| {
            Diagnostic::error(
                Code::BadVariable,
                &at,
                error.to_string(),
                "make one with `openssl rand -hex 32`",
            )
        }))
        .flatten();
    if token.is_some() && http::is_exposed(url) {
        found.warning(
            Code::ClearText,
            &at,
            "nodes will send this token over the network in the clear",
            "use an https:// --report-url",
        );
    }
    if token.is_none() && !http::is_loopback(url) {
        let message = "this is not set, so the server will refuse the node unless it runs with --trust-inventory";
        // Plain HTTP is for closed networks, where that is the usual way.
        if http::is_exposed(url) {
            found.note(Code::NoJoinToken, &at, message);
        } else {
            found.warning(Code::NoJoinToken, &at, message, "export the server's join token");
        }
    }
    [("PILOTLIGHT_REPORT_URL", url.clone())]
        .into_iter()
        .chain(token.map(|token| (JOIN_TOKEN, token)))
        .collect()
}

fn certificate(path: &Path, host: &Host) -> Result<String, Diagnostic> {
    let file = host.disk().read_stream(path)?;
    let pem = Some(file.text()?)
        .filter(|pem| pem.contains("-----BEGIN CERTIFICATE-----") && !pem.contains("PRIVATE KEY"));
    pem.ok_or_else(|| {
        Diagnostic::error(
            Code::BadValue,
            &file.at,
            "this is no PEM certificate, or has a private key too",
            "give the authority's certificate alone",
        )
    })
}

pub fn binary(request: &Request, host: &Host) -> Result<Binary, Diagnostic> {
    let path = request
        .agent_binary
        .clone()
        .unwrap_or_else(|| host.program.with_file_name("pilotlight-agent"));
    let fix = "install pilotlight-agent beside pilotlight, or name one that is built for Linux with --agent-binary";
    let refuse = |problem: &str| {
        Diagnostic::error(Code::BadAgent, &super::disk::location(&path), problem, fix)
    };
    if !path.exists() {
        return Err(refuse("there is no agent here"));
    }
    let bytes = host.disk().read(&path)?.bytes;
    match inspect(&bytes) {
        Some((architecture, false)) => Ok(Binary { bytes, architecture }),
        Some((_, true)) => {
            Err(refuse("this program is dynamically linked, so a node may lack its libraries"))
        }
        None => Err(refuse("this is no Linux program for x86_64, aarch64 or riscv64")),
    }
}

/// The architecture of a 64-bit little-endian ELF file, and whether it asks for a dynamic loader.
fn inspect(elf: &[u8]) -> Option<(&'static str, bool)> {
    let number = |offset: u64, size: usize| {
        let bytes = elf.get(usize::try_from(offset).ok()?..)?.get(..size)?;
        Some(bytes.iter().rev().fold(0, |sum: u64, byte| sum << 8 | u64::from(*byte)))
    };
    elf.strip_prefix(b"\x7fELF\x02\x01")?;
    let architecture = match number(18, 2)? {
        62 => "x86_64",
        183 => "aarch64",
        243 => "riscv64",
        _ => return None,
    };
    let (headers, header_size, count) = (number(32, 8)?, number(54, 2)?, number(56, 2)?);
    let kinds: Option<Vec<u64>> =
        (0..count).map(|index| number(headers.checked_add(index * header_size)?, 4)).collect();
    Some((architecture, kinds?.contains(&PROGRAM_INTERPRETER)))
}
