//! The files that the editor has open, and what is wrong with them.

use super::text::Lines;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use pilotlight_compiler::{Host, editor};
use pilotlight_source::diagnostic::{Diagnostic, Severity};
use pilotlight_source::files::{Disk, identity};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_');

pub struct Buffer {
    pub path: PathBuf,
    pub text: String,
}

pub struct Workspace {
    host: Host,
    /// By URI.
    pub buffers: BTreeMap<String, Buffer>,
    /// By URI. A directory's findings may be in files that are not open.
    findings: BTreeMap<String, Vec<Diagnostic>>,
}

/// A buffer that has no file yet gets a path at which nothing lies.
pub fn path_of(uri: &str) -> PathBuf {
    match uri.strip_prefix("file://") {
        Some(path) => PathBuf::from(&*percent_decode_str(path).decode_utf8_lossy()),
        None => Path::new("/unsaved").join(uri.replace('/', "_")),
    }
}

impl Workspace {
    pub fn new(host: Host) -> Self {
        Self { host, buffers: BTreeMap::new(), findings: BTreeMap::new() }
    }

    /// Checks all open files, since one may change what another means. Returns the parameters of one
    /// `publishDiagnostics` for each file that has findings, or has had some.
    pub fn check(&mut self) -> Vec<Value> {
        let mut host = self.host.clone();
        let mut checked = Vec::new();
        for Buffer { path, text } in self.buffers.values() {
            host = host.with_file(path, text.as_bytes());
            if editor::is_ours(path, text) {
                checked.push(path.clone());
            }
        }
        // The files stay listed, so that the editor is told when one has no findings any more.
        for findings in self.findings.values_mut() {
            findings.clear();
        }
        let open: BTreeMap<PathBuf, &String> =
            self.buffers.iter().map(|(uri, buffer)| (identity(&buffer.path), uri)).collect();
        for mut finding in editor::findings(&checked, &host) {
            let path = identity(Path::new(&*finding.at.file));
            let uri = if let Some(uri) = open.get(&path) {
                (*uri).clone()
            } else if path.is_absolute() && path.is_file() {
                format!("file://{}", utf8_percent_encode(&path.to_string_lossy(), ESCAPED))
            } else {
                // It is about a directory or an option, so it goes to the top of a file that it concerns.
                let mut files = checked.iter().map(|file| identity(file));
                let owner = files.clone().find(|file| file.starts_with(&path)).or(files.next());
                let Some(uri) = owner.and_then(|file| open.get(&file)) else { continue };
                finding.message = format!("{}: {}", finding.at, finding.message);
                (finding.at.position, finding.at.end) = (None, None);
                (*uri).clone()
            };
            self.findings.entry(uri).or_default().push(finding);
        }
        let published =
            self.findings.iter().map(|(uri, findings)| self.publish(uri, findings)).collect();
        self.findings.retain(|_, findings| !findings.is_empty());
        published
    }

    fn publish(&self, uri: &str, findings: &[Diagnostic]) -> Value {
        let on_disk = || Disk::default().read(&path_of(uri)).ok()?.text().ok();
        let text = self.buffers.get(uri).map(|buffer| buffer.text.clone()).or_else(on_disk);
        let lines = Lines::new(text.as_deref().unwrap_or_default());
        let diagnostics: Vec<Value> =
            findings.iter().map(|finding| diagnostic(finding, &lines)).collect();
        json!({"uri": uri, "diagnostics": diagnostics})
    }

    /// For the findings that start in these rows.
    pub fn quick_fixes(&self, uri: &str, rows: std::ops::RangeInclusive<usize>) -> Vec<Value> {
        let lines = Lines::new(self.buffers.get(uri).map_or("", |buffer| &buffer.text));
        let mut actions = Vec::new();
        for finding in self.findings.get(uri).into_iter().flatten() {
            let row = finding.at.position.map_or(0, |start| start.line.saturating_sub(1));
            if let Some(fix) = editor::fix(finding, lines.all()).filter(|_| rows.contains(&row)) {
                let range = json!({"start": lines.position(row, fix.replaced.start), "end": lines.position(row, fix.replaced.end)});
                actions.push(json!({
                    "title": fix.title,
                    "kind": "quickfix",
                    "isPreferred": true,
                    "diagnostics": [diagnostic(finding, &lines)],
                    "edit": {"changes": {uri: [{"range": range, "newText": fix.text}]}},
                }));
            }
        }
        actions.dedup_by(|one, other| one.get("edit") == other.get("edit"));
        actions
    }
}

fn diagnostic(finding: &Diagnostic, lines: &Lines<'_>) -> Value {
    let severity = match finding.severity {
        Severity::Error => 1,
        Severity::Warning => 2,
        Severity::Note => 3,
    };
    let mut message = finding.message.clone();
    if let Some(fix) = &finding.fix {
        message += &format!("\nOn the node: {}\nFix: {fix}", editor::effect_of(finding));
    }
    json!({
        "range": lines.range(&finding.at),
        "severity": severity,
        "code": finding.code.name(),
        "source": "pilotlight",
        "message": message,
    })
}
