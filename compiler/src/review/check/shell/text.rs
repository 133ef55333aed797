//! Shell as it will stand in one script, and where each of its lines was written.

use crate::model::commands::CommandList;
use pilotlight_source::location::Location;

pub struct ShellText {
    pub text: String,
    pieces: Vec<Piece>,
}

struct Piece {
    /// How many lines of the script come before it.
    lines_before: usize,
    at: Location,
}

impl ShellText {
    pub fn whole(text: &str, at: &Location) -> Self {
        Self { text: text.to_owned(), pieces: vec![Piece { lines_before: 0, at: at.clone() }] }
    }

    /// cloud-init puts each entry on a line of its own.
    pub fn of_list(list: &CommandList) -> Self {
        let (mut shell, mut lines_before) = (Self { text: String::new(), pieces: Vec::new() }, 0);
        for entry in &list.entries {
            shell.pieces.push(Piece { lines_before, at: entry.at.clone() });
            shell.text += &format!("{}\n", entry.text);
            lines_before += entry.text.matches('\n').count() + 1;
        }
        shell
    }

    /// `line` counts from 1.
    pub fn place(&self, line: usize) -> Location {
        let index =
            self.pieces.partition_point(|piece| piece.lines_before < line).saturating_sub(1);
        match self.pieces.get(index) {
            Some(Piece { lines_before, at }) => {
                at.within(&at.at(line.saturating_sub(*lines_before), 1))
            }
            None => Location::new(""),
        }
    }
}
