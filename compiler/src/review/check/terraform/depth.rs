//! Keeps the parser of templates within bounds.

use crate::limits;

/// Measures what the parser would recurse over: brackets, directives, and the operators of one value.
pub fn is_too_deep(text: &str) -> bool {
    let (mut open, mut directives, mut start) = (Vec::new(), 0_usize, 0);
    let mut characters = text.char_indices().peekable();
    while let Some((offset, c)) = characters.next() {
        let is_in_text = matches!(open.last(), None | Some('"'));
        match c {
            '$' | '%' if is_in_text && characters.next_if(|(_, next)| *next == c).is_some() => {
                characters.next_if(|(_, next)| *next == '{');
            }
            '$' | '%' if is_in_text && characters.next_if(|(_, next)| *next == '{').is_some() => {
                let word = text
                    .get(offset + 2..)
                    .unwrap_or_default()
                    .trim_start_matches(['~', ' ', '\t', '\n']);
                if c == '%' && !word.starts_with("else") {
                    directives = if word.starts_with("end") {
                        directives.saturating_sub(1)
                    } else {
                        directives + 1
                    };
                }
                start = if open.is_empty() { offset } else { start };
                open.push('{');
            }
            '\\' if open.last() == Some(&'"') => drop(characters.next()),
            '"' if open.last() == Some(&'"') => drop(open.pop()),
            '"' | '(' | '[' | '{' if !is_in_text => open.push(c),
            ')' | ']' | '}' if !is_in_text => drop(open.pop()),
            _ => {}
        }
        let is_long = !open.is_empty() && offset - start > limits::EXPRESSION_BYTES;
        if is_long || open.len() + directives > limits::TEMPLATE_DEPTH {
            return true;
        }
    }
    false
}
