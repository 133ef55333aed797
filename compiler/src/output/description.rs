//! `build --json`. Every value is a string, since Terraform's `external` data source takes no other.

use crate::emit::Artefact;
use crate::pipeline::Compiled;
use base64::prelude::{BASE64_STANDARD, Engine};
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics, Severity};
use pilotlight_source::location::Location;
use serde_json::json;

pub fn describe(compiled: &Compiled, found: &Diagnostics) -> Result<(), Diagnostic> {
    let Compiled { server, request, node, artefact, secrecy, .. } = compiled;
    let Artefact::File { bytes, .. } = artefact else {
        let message = "a NoCloud seed is a directory, which JSON cannot hold";
        let fix = "build the target cloud-config, or pass -o in place of --json";
        return Err(Diagnostic::error(Code::Output, &Location::new("--json"), message, fix));
    };
    let mut warnings = Vec::new();
    for finding in found.iter().filter(|finding| finding.severity == Severity::Warning) {
        // What was taken for a variable's name may be the end of a password with a `$` in it.
        if request.seal && finding.code == Code::UnsetVariable {
            let message = "a variable here is not set, and becomes empty".to_owned();
            warnings.push(Diagnostic { message, fix: None, ..finding.clone() }.to_string());
        } else {
            warnings.push(finding.to_string());
        }
    }
    let host_name = node.names.host.as_ref().map(|host| &host.name);
    let description = json!({
        "version": "1",
        "name": server.as_ref().or(host_name).map_or("", String::as_str),
        "target": request.target.name(),
        "revision": request.revision.as_ref().map_or("", |revision| &revision.0),
        "report_url": request.report_url.as_ref().map_or("", |url| &url.0),
        "report_ca": request.report_ca.as_ref().map(|path| path.to_string_lossy()).unwrap_or_default(),
        "content": std::str::from_utf8(bytes).unwrap_or_default(),
        "content_base64": BASE64_STANDARD.encode(bytes),
        "warnings": warnings.join("\n"),
        "clear_secrets": secrecy.clear_secrets.join(", "),
    });
    super::print(format!("{description:#}\n").as_bytes())
}
