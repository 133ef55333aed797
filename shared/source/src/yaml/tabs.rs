//! PyYAML takes a tab only inside quotes, a block or a comment. Our parser takes more.

use crate::location::Location;
use granit_parser::{Parser, ScalarStyle};

/// The first such tab of each line.
pub fn stray_tabs(text: &str, file: &Location) -> Vec<Location> {
    if !text.contains('\t') {
        return Vec::new();
    }
    let events = Parser::new_from_str(text).map_while(Result::ok);
    let quoted = events.filter(|(event, _)| {
        event.scalar().is_some_and(|(_, style)| !matches!(style, ScalarStyle::Plain { .. }))
    });
    let mut spans = quoted.map(|(_, span)| span.start.index()..span.end.index()).peekable();
    let (mut found, mut index) = (Vec::new(), 0);
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        let (mut previous, mut is_settled) = (' ', false);
        for (column, c) in (1..).zip(line.chars()) {
            while spans.next_if(|span| span.end <= index).is_some() {}
            if !is_settled && !spans.peek().is_some_and(|span| span.contains(&index)) {
                if c == '\t' {
                    found.push(file.at(number, column));
                }
                is_settled = c == '\t' || (c == '#' && previous == ' ');
            }
            (previous, index) = (c, index + 1);
        }
    }
    found
}
