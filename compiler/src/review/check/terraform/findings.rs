//! Takes a finding about a rendering back to the template.

use super::lines::Lines;
use super::render::{Piece, Rendering};
use crate::model::template::TOKEN_START;
use pilotlight_source::diagnostic::{Code, Diagnostic};
use pilotlight_source::location::{Location, Position};

/// Two conditions may exclude each other, which we cannot know.
const ABOUT_TWO_PLACES: &[Code] = &[
    Code::DuplicateKey,
    Code::PathConflict,
    Code::BadName,
    Code::GroupClash,
    Code::Overridden,
    Code::PartOverrides,
];

/// `None` if the finding may be untrue, as it is about a value that we do not know.
pub fn place_in_source(
    finding: &Diagnostic,
    rendering: &Rendering,
    lines: &Lines<'_>,
    source: &Lines<'_>,
) -> Option<Location> {
    let Some(position) = finding.at.position else { return Some(finding.at.clone()) };
    let line_end = Position { column: usize::MAX, ..position };
    let end = finding.at.end.filter(|end| end.line == position.line);
    let (start, stop) = (lines.offset(position), lines.offset(end.unwrap_or(line_end)));
    let from = if end.is_some() { start } else { lines.offset(Position { column: 1, ..position }) };
    let first = rendering.pieces.partition_point(|piece| piece.rendered.end <= from);
    let mut touched = rendering
        .pieces
        .iter()
        .skip(first)
        .take_while(|piece| piece.rendered.start < stop.max(from + 1));
    let is_about_form = matches!(
        finding.code,
        Code::YamlSyntax
            | Code::CommandIsMap
            | Code::HiddenFailure
            | Code::NoHome
            | Code::LastStatus
            | Code::NeedsDefer
    );
    let is_doubtful = |piece: &Piece| {
        (piece.is_value && !is_about_form)
            || (piece.is_conditional && ABOUT_TWO_PLACES.contains(&finding.code))
    };
    if touched.any(is_doubtful) {
        return None;
    }
    let to_source = |offset: usize| {
        let piece = rendering
            .pieces
            .get(rendering.pieces.partition_point(|piece| piece.rendered.end <= offset));
        let within = |piece: &Piece| {
            if piece.is_value { 0 } else { offset.saturating_sub(piece.rendered.start) }
        };
        piece.map_or(source.text.len(), |piece| piece.source.start + within(piece))
    };
    let place = source.span(&(to_source(start)..to_source(stop)));
    Some(if end.is_some() { place } else { place.start() })
}

/// Puts each value back as the author wrote it.
pub fn with_expressions(message: &str, rendering: &Rendering, source: &Lines<'_>) -> String {
    let mut pieces = message.split(TOKEN_START);
    let mut shown = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (number, rest) = piece.split_once("__").unwrap_or_default();
        let index = number.parse().map(|offset: usize| {
            rendering.pieces.partition_point(|piece| piece.source.end <= offset)
        });
        let value = index
            .ok()
            .and_then(|index| source.text.get(rendering.pieces.get(index)?.source.clone()));
        shown += value.unwrap_or("${…}");
        shown += rest;
    }
    shown
}
