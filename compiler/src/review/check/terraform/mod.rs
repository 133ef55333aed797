//! A Terraform template, unrendered. It is checked once for each way through its `if`s, and whatever is
//! said of a value that only Terraform knows is left out.

mod depth;
mod findings;
mod lines;
mod render;
mod values;

use super::{Checker, inputs};
use crate::input::{Kind, kind, without_jinja_header};
use crate::{limits, stack};
use findings::{place_in_source, with_expressions};
use lines::Lines;
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::files::SourceFile;
use pilotlight_source::location::Location;
use render::{Renderer, Rendering};
use std::path::Path;

/// Neither a shell nor cloud-init has any of these.
#[rustfmt::skip]
const SIGNS: &[&str] = &[
    "%{ if ", "%{if ", "%{~ if ", "%{ for ", "%{for ", "%{~ for ", "${indent(", "${jsonencode(", "${yamlencode(", "${file(", "${join(",
    "${base64encode(", "${var.",
];
/// Returns whether the file is one.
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
        Err(_) if !is_certain && !(has_sign && is_named) => return false,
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
    for rendering in renderings {
        check_rendering(rendering, &source, file, base, checker, found);
    }
    true
}

fn render_all(text: &str, at: &Location) -> Result<Vec<Rendering>, Diagnostic> {
    let render = || {
        let template = hcl_edit::parser::parse_template(text).map_err(|error| {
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
    rendered.unwrap_or_else(|| {
        Err(Diagnostic::error(
            Code::Limit,
            at,
            "this template nests too deeply, or has too long an expression",
            "compute the value in Terraform, and pass it in",
        ))
    })
}

fn check_rendering(
    mut rendering: Rendering,
    source: &Lines<'_>,
    file: &SourceFile,
    base: &Path,
    checker: &mut Checker<'_>,
    found: &mut Diagnostics,
) {
    let is_yaml =
        matches!(kind(without_jinja_header(&rendering.text)), Kind::CloudConfig | Kind::Unknown);
    let has_blanks = is_yaml && values::check(&mut rendering, source, found);
    let at = Location::new(format!("{} (rendered)", file.at));
    let rendered = SourceFile { at: at.clone(), bytes: rendering.text.clone().into_bytes() };
    let mut said = Diagnostics::default();
    checker.sources.keep(&rendered);
    inputs::check_rendered(rendered, base, checker, &mut said);
    checker.sources.forget(&at.file);

    let has_choices = has_blanks || source.text.contains("%{");
    let lines = Lines::new(&rendering.text, &at);
    for mut finding in said.into_vec() {
        // An arm or a value that is not in this rendering may let somebody in, or fill an empty key.
        let is_about_absence =
            finding.code == Code::LockOut || finding.message.ends_with("has no value");
        if (has_choices && is_about_absence) || finding.code == Code::TooLarge {
            continue;
        }
        finding.message = with_expressions(&finding.message, &rendering, source)
            .replace(&*at.file, &file.at.file);
        if finding.at.file == at.file {
            let Some(place) = place_in_source(&finding, &rendering, &lines, source) else {
                continue;
            };
            finding.at = Location { file: file.at.file.clone(), ..place };
        }
        found.push(finding);
    }
}
