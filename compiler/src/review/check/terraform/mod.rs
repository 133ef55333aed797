//! A Terraform template, unrendered. It is checked once for each way through its `if`s, and whatever is
//! said of a value that only Terraform knows is left out.

mod depth;
mod findings;
mod lines;
mod render;
mod values;

use super::{Checker, inputs};
use crate::input::{Kind, kind, without_jinja_header};
use crate::model::template::TOKEN_START;
use crate::{limits, stack};
use findings::{place_in_source, with_expressions};
use lines::Lines;
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics, Severity};
use pilotlight_source::files::SourceFile;
use pilotlight_source::location::Location;
use render::{Renderer, Rendering};
use std::collections::HashSet;
use std::path::Path;

/// Neither a shell nor cloud-init has any of these.
#[rustfmt::skip]
const SIGNS: &[&str] = &[
    "%{ if ", "%{if ", "%{~ if ", "%{ for ", "%{for ", "%{~ for ", "${indent(", "${jsonencode(", "${yamlencode(", "${file(", "${join(",
    "${base64encode(", "${var.",
];

/// Returns whether the file is a Terraform template. If not, the caller has to check it.
pub fn check(
    file: &SourceFile,
    base: &Path,
    checker: &mut Checker<'_>,
    found: &mut Diagnostics,
) -> bool {
    let Ok(text) = file.text() else { return false };
    let name = file.at.file.to_ascii_lowercase();
    let has_sign = SIGNS.iter().any(|sign| text.contains(sign));
    let is_certain = name.contains(".tftpl");
    let is_named = name.ends_with(".tpl") || name.contains(".tpl.");
    if !(is_certain || has_sign || is_named) {
        return false;
    }
    let renderings = match render_all(&text, &file.at) {
        Ok(renderings) => renderings,
        // Other engines call their templates `.tpl` too, and a config may deliver a template as a file.
        Err(error) if !(is_certain || (has_sign && is_named)) => {
            if is_named && !text.contains("{{") {
                found.push(Diagnostic { severity: Severity::Warning, ..error });
            }
            return false;
        }
        Err(error) => {
            found.push(error);
            return true;
        }
    };
    if renderings.len() > limits::TEMPLATE_VARIANTS {
        let message =
            "this template has so many nested `if`s that some of their arms are not checked";
        found.warning(Code::Unchecked, &file.at, message, "check the rendered user-data too");
    }
    let source = Lines::new(&text, &file.at);
    values::check_directives(&text, &file.at, found);
    let mut told = HashSet::new();
    for rendering in renderings {
        let findings = check_rendering(rendering, &source, file, base, checker);
        for finding in findings {
            if told.insert((finding.code, finding.at.clone(), finding.message.clone())) {
                found.push(finding);
            }
        }
    }
    true
}

fn render_all(text: &str, at: &Location) -> Result<Vec<Rendering>, Diagnostic> {
    let render = || {
        let template = hcl_edit::parser::parse_template(text).map_err(|error| {
            // The parser has limits of its own, which Terraform has not, and no type for them.
            if error.message().contains("at most") {
                return too_deep(at);
            }
            let before = text.get(..error.location().offset()).unwrap_or_default();
            let fix =
                "correct it; a `${` or `%{` that is meant for the node is written `$${` or `%%{`";
            Diagnostic::error(
                Code::Template,
                &at.after(before),
                format!("Terraform cannot read this: {}", error.message()),
                fix,
            )
        })?;
        let (mut renderer, mut renderings) = (Renderer::new(text), Vec::new());
        while renderings.len() <= limits::TEMPLATE_VARIANTS
            && let Some(rendering) = renderer.next(&template, renderings.is_empty())
        {
            renderings.push(rendering);
        }
        Ok(renderings)
    };
    let rendered = if depth::is_too_deep(text) {
        None
    } else {
        stack::with_room_for(limits::RECURSION, render)
    };
    rendered.unwrap_or_else(|| Err(too_deep(at)))
}

fn too_deep(at: &Location) -> Diagnostic {
    let message = "this template nests too deeply, or has too long an expression";
    Diagnostic::error(Code::Limit, at, message, "compute the value in Terraform, and pass it in")
}

fn check_rendering(
    mut rendering: Rendering,
    source: &Lines<'_>,
    file: &SourceFile,
    base: &Path,
    checker: &mut Checker<'_>,
) -> Vec<Diagnostic> {
    // A template that is all inside one `if` gives no user-data when that is false, which is fine.
    if rendering.text.trim().is_empty() && !source.text.trim().is_empty() {
        return Vec::new();
    }
    let mut about_values = Diagnostics::default();
    let starts_with_value = rendering.text.trim_start().starts_with(TOKEN_START);
    let is_yaml =
        matches!(kind(without_jinja_header(&rendering.text)), Kind::CloudConfig | Kind::Unknown);
    let has_blanks = is_yaml && values::check(&mut rendering, source, &mut about_values);
    let mut findings = about_values.into_vec();
    // Then we cannot even tell what kind of user-data it is.
    if starts_with_value && has_blanks {
        return findings;
    }

    let at = Location::new(format!("{} (rendered)", file.at));
    let rendered = SourceFile { at: at.clone(), bytes: rendering.text.clone().into_bytes() };
    let mut said = Diagnostics::default();
    checker.sources.keep(&rendered);
    inputs::check_rendered(rendered, base, checker, &mut said);
    checker.sources.forget(&at.file);

    let (lines, has_choices) =
        (Lines::new(&rendering.text, &at), has_blanks || source.text.contains("%{"));
    for mut finding in said.into_vec() {
        // What is not in this rendering may let somebody in, fill an empty key, or finish a block.
        let is_about_absence =
            finding.code == Code::LockOut || finding.message.ends_with("has no value");
        if (has_choices && is_about_absence) || finding.code == Code::TooLarge {
            continue;
        }
        if finding.code == Code::ShellSyntax && (has_blanks || rendering.has_gap) {
            finding.severity = Severity::Warning;
        }
        finding.message = with_expressions(&finding.message, &rendering, source)
            .replace(&*at.file, &file.at.file);
        if finding.at.file == at.file {
            let Some(place) = place_in_source(&finding, &rendering, &lines, source) else {
                continue;
            };
            finding.at = Location { file: file.at.file.clone(), ..place };
        }
        findings.push(finding);
    }
    findings
}
