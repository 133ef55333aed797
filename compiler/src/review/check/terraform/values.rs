//! Terraform pastes a value in as it is, so in YAML one with several lines needs `indent()`, and one that
//! stands alone on its line may be any number of keys.

use super::lines::Lines;
use super::render::{Piece, Rendering};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;

const MANY_LINES: &[&str] = &["file(", "yamlencode(", "join(\"\\n\""];
const DOCUMENTS: &[&str] = &["cert", "config", "content", "data", "key", "pem", "script", "yaml"];
const ONE_LINE: &[&str] =
    &["base64", "b64", "jsonencode(", "sha", "token", "password", "pub", "ssh_key"];

/// Warns of values, and blanks those that stand for whole keys, since YAML would refuse their tokens.
/// Returns whether there are any.
pub fn check(rendering: &mut Rendering, source: &Lines<'_>, found: &mut Diagnostics) -> bool {
    let (mut blanked, mut block_indent) = (Vec::new(), None);
    let mut values = rendering.pieces.iter().filter(|piece| piece.is_value).peekable();
    let (mut start, mut follows_header) = (0, false);
    for line in rendering.text.split_inclusive('\n') {
        let (indent, bare) = (line.len() - line.trim_start().len(), line.trim());
        let is_in_block = block_indent.is_some_and(|outer| indent > outer || bare.is_empty());
        let own: Vec<&Piece> = std::iter::from_fn(|| {
            values.next_if(|value| value.rendered.start < start + line.len())
        })
        .collect();
        let is_alone = own.iter().map(|value| value.rendered.len()).sum::<usize>() == bare.len();
        for value in own {
            if is_alone && !is_in_block {
                let message = "this value may stand for any keys, which are not checked";
                found.warning(
                    Code::Unchecked,
                    &source.span(&value.source),
                    message,
                    "check the rendered user-data too",
                );
                blanked.push(value.rendered.clone());
            }
            let column = value.rendered.start - start;
            if indent > 0 && !bare.starts_with('#') {
                let is_content = is_alone
                    && is_in_block
                    && (follows_header || has_any(source, value, DOCUMENTS));
                check_indent(value, is_alone.then_some(column), is_content, source, found);
            }
        }
        if !is_in_block {
            let header =
                bare.trim_end_matches(['-', '+']).trim_end_matches(|c: char| c.is_ascii_digit());
            let key_indent = line.len() - line.trim_start_matches([' ', '-']).len();
            let own = if bare.contains(':') { key_indent } else { indent };
            block_indent = header.ends_with(['|', '>']).then_some(own);
        }
        follows_header = !is_in_block && block_indent.is_some();
        start += line.len();
    }
    for range in &blanked {
        rendering.text.replace_range(range.clone(), &" ".repeat(range.len()));
    }
    !blanked.is_empty()
}

fn has_any(source: &Lines<'_>, value: &Piece, words: &[&str]) -> bool {
    let expression = source.text.get(value.source.clone()).unwrap_or_default().to_ascii_lowercase();
    words.iter().any(|word| expression.contains(word))
}

/// `column` is where the value starts, if nothing else stands on its line.
fn check_indent(
    value: &Piece,
    column: Option<usize>,
    is_content: bool,
    source: &Lines<'_>,
    found: &mut Diagnostics,
) {
    let (expression, at) =
        (source.text.get(value.source.clone()).unwrap_or_default(), source.span(&value.source));
    let spaces = expression
        .split_once("indent(")
        .and_then(|(_, rest)| rest.split(',').next()?.trim().parse::<usize>().ok());
    let fix = format!(
        "write it as `indent({}, …)`",
        column.map_or("SPACES".to_owned(), |column| column.to_string())
    );
    match (spaces, column) {
        (Some(spaces), Some(column)) if spaces < column => found.warning(
            Code::NoIndent,
            &at,
            format!("this indents by {spaces} spaces, and stands after {column}"),
            fix,
        ),
        _ if expression.contains("indent(") || has_any(source, value, ONE_LINE) => {}
        _ if has_any(source, value, MANY_LINES) || is_content => found.warning(
            Code::NoIndent,
            &at,
            "if this value has several lines, only its first is indented",
            fix,
        ),
        _ => {}
    }
}

/// `~}` takes the line break after it away, and leaves the spaces before the directive, which are then
/// added to the next line's own.
pub fn check_directives(text: &str, file: &Location, found: &mut Diagnostics) {
    for (index, (line, next)) in text.lines().zip(text.lines().skip(1)).enumerate() {
        let (bare, indent) = (line.trim(), line.len() - line.trim_start().len());
        let is_alone =
            bare.starts_with("%{") && bare.ends_with("~}") && bare.matches('}').count() == 1;
        if indent > 0 && is_alone && !bare.starts_with("%{~") && next.trim_start().starts_with("- ")
        {
            let message = "the spaces before this directive are added to the next line's, which moves that entry";
            found.warning(
                Code::NoIndent,
                &file.at(index + 1, indent + 1),
                message,
                "start the directive at the start of its line",
            );
        }
    }
}
