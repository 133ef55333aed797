//! Settles how the agent reaches a node, and with which settings and keys. Its binary is read where
//! the output carries it or its hash.

use super::Host;
use crate::model::agent::{Agent, Binary, Delivery, Installation, Setting};
use crate::model::certificates::is_pem_certificate;
use crate::request::{AgentSource, Decryption, Request, Target, WebUrl};
use object::LittleEndian;
use object::elf::{EM_AARCH64, EM_RISCV, EM_X86_64, FileHeader64, PT_INTERP};
use object::read::elf::{FileHeader, ProgramHeader};
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::files;
use pilotlight_source::location::Location;
use pilotlight_system::digest::sha256;
use pilotlight_system::http::{self, JOIN_TOKEN, REPORT_URL};
use pilotlight_system::seal::{SEAL_KEY, SealKeys};
use std::path::Path;

/// For output that is only looked at, or only boots a throwaway guest.
pub const STAND_IN_SEAL_KEY: &str = "a-stand-in-key-that-protects-nothing";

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
            let fix = "add --agent baked, --agent embed or --agent URL";
            if request.seal {
                let message = "only the agent can open sealed secrets";
                found.error(Code::NeedsAgent, &Location::new("--seal"), message, fix);
            }
            if request.report_url.is_some() {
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
    let (settings, seal_keys) = if request.seal {
        (settings_for_sealing(request, found), found.take(seal_keys(request, host)).map(Box::new))
    } else {
        (settings(request, host, found), None)
    };
    Agent::Present(Installation { delivery, settings, report_ca, seal_keys })
}

/// The ticket is added once the node is known.
fn settings_for_sealing(request: &Request, found: &mut Diagnostics) -> Vec<Setting> {
    let at = Location::new("--seal");
    let fix = "give it an https:// --report-url";
    let Some(WebUrl(url)) = &request.report_url else {
        let message = "a sealed node gets its key from the control plane, and this names none";
        found.error(Code::MissingKey, &at, message, fix);
        return Vec::new();
    };
    if http::is_exposed(url) {
        let message = "the key to the secrets would cross the network in the clear";
        found.error(Code::ClearText, &at, message, fix);
    }
    vec![Setting { variable: REPORT_URL, value: url.clone() }]
}

/// Only output that is meant for a real machine needs the real key.
fn seal_keys(request: &Request, host: &Host) -> Result<SealKeys, Diagnostic> {
    let refuse = |message: String| {
        let fix = "give `build` and `serve` the same key, from `openssl rand -hex 32`";
        Diagnostic::error(Code::BadVariable, &Location::new(SEAL_KEY), message, fix)
    };
    let text = match host.setting(SEAL_KEY).filter(|_| !request.is_trial) {
        Some(text) => text.to_string_lossy(),
        None if request.is_trial || request.decryption != Decryption::Needed => {
            STAND_IN_SEAL_KEY.into()
        }
        None => return Err(refuse("a sealed build needs this key, and it is not set".to_owned())),
    };
    SealKeys::parse(&text).map_err(|error| refuse(error.to_string()))
}

fn settings(request: &Request, host: &Host, found: &mut Diagnostics) -> Vec<Setting> {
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
    let mut settings = vec![Setting { variable: REPORT_URL, value: url.clone() }];
    if let Some(token) = token {
        settings.push(Setting { variable: JOIN_TOKEN, value: token });
    }
    settings
}

fn certificate(path: &Path, host: &Host) -> Result<String, Diagnostic> {
    let file = host.disk().read_stream(path)?;
    let pem = Some(file.text()?).filter(|pem| is_pem_certificate(pem));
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
    let refuse =
        |problem: &str| Diagnostic::error(Code::BadAgent, &files::location(&path), problem, fix);
    if !path.exists() {
        return Err(refuse("there is no agent here"));
    }
    let bytes = host.disk().read(&path)?.bytes;
    let Some(program) = inspect(&bytes) else {
        return Err(refuse("this is no Linux program for x86_64, aarch64 or riscv64"));
    };
    if program.needs_loader {
        return Err(refuse("this program is dynamically linked, so a node may lack its libraries"));
    }
    Ok(Binary { sha256: sha256(&bytes), bytes, architecture: program.architecture })
}

struct Program {
    /// As `uname -m` prints it.
    architecture: &'static str,
    needs_loader: bool,
}

fn inspect(elf: &[u8]) -> Option<Program> {
    let header = FileHeader64::<LittleEndian>::parse(elf).ok()?;
    let endian = header.endian().ok()?;
    let architecture = match header.e_machine(endian) {
        EM_X86_64 => "x86_64",
        EM_AARCH64 => "aarch64",
        EM_RISCV => "riscv64",
        _ => return None,
    };
    let segments = header.program_headers(endian, elf).ok()?;
    let needs_loader = segments.iter().any(|segment| segment.p_type(endian) == PT_INTERP);
    Some(Program { architecture, needs_loader })
}
