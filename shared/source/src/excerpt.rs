//! The line that a finding points into, with its place underlined.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use std::ops::Range;

/// Of a long line, this many characters show on each side of the place's start.
const CONTEXT: usize = 60;
/// No excerpt shows more characters than this.
pub const LONGEST: usize = 2 * CONTEXT;
/// Line numbers stand in a column this wide, so that all excerpts of a report line up.
const NUMBER_WIDTH: usize = 6;

pub struct Excerpt {
    /// The part of the line that shows.
    pub text: String,
    line_number: usize,
    /// In bytes of `text`.
    underlined: Range<usize>,
}

impl Excerpt {
    /// `place` counts characters from 0, and may reach past the line's end.
    pub fn new(line: &[char], line_number: usize, place: Range<usize>) -> Self {
        let start = place.start.min(line.len());
        let cut = start.saturating_sub(CONTEXT);
        let visible = line.iter().skip(cut).take(LONGEST).copied();
        let text: String = visible.map(|c| if c.is_control() { '→' } else { c }).collect();
        let offset = |column: usize| {
            text.char_indices().nth(column - cut).map_or(text.len(), |(offset, _)| offset)
        };
        let underlined = offset(start)..offset(place.end.max(start));
        Self { text, line_number, underlined }
    }

    /// How many characters are underlined.
    pub fn width(&self) -> usize {
        self.text.get(self.underlined.clone()).map_or(0, |text| text.chars().count()).max(1)
    }

    /// The line and its underline, which is in the right place below wide characters too.
    pub fn draw(&self) -> String {
        let snippet = Snippet::source(&self.text)
            .line_start(self.line_number)
            .annotation(AnnotationKind::Primary.span(self.underlined.clone()));
        let report = [Group::with_level(Level::ERROR).element(snippet)];
        // The line has been cut already, so the renderer is given room for all of it.
        let drawn = Renderer::plain().term_width(8 * CONTEXT).render(&report);
        let mut lines = String::new();
        for line in drawn.lines().filter(|line| line.trim() != "|") {
            let (number, rest) = line.split_once('|').unwrap_or_default();
            lines += &format!("{:>NUMBER_WIDTH$} |{rest}\n", number.trim());
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_underline_is_below_its_place() {
        let line = |text: &str| Vec::from_iter(text.chars());
        assert_eq!(
            Excerpt::new(&line("名前: off"), 12, 4..7).draw(),
            "    12 | 名前: off\n       |       ^^^\n"
        );
        assert_eq!(Excerpt::new(&line("a:"), 1, 2..9).draw(), "     1 | a:\n       |   ^\n");
        let long = Excerpt::new(&line(&format!("{}here", "a".repeat(500))), 1, 500..504);
        assert_eq!((long.text.len(), long.width()), (64, 4));
    }
}
