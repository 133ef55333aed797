//! Renders a Terraform template as Terraform would, with a token for each value, and remembers where
//! each piece of the result came from.

use crate::model::template::TOKEN_START;
use hcl_edit::Span;
use hcl_edit::template::{Directive, Element, Strip, Template};
use std::collections::{HashMap, HashSet};
use std::ops::Range;

#[derive(Default)]
pub struct Rendering {
    pub text: String,
    /// In order.
    pub pieces: Vec<Piece>,
    /// An `if` without an `else` was false. Its condition may never be so along with the others.
    pub has_gap: bool,
}

pub struct Piece {
    /// Offsets in the result, and in the template.
    pub rendered: Range<usize>,
    pub source: Range<usize>,
    pub is_value: bool,
    /// It stands in an arm of an `if`.
    pub is_conditional: bool,
}

/// Renders again and again, until each arm of each `if` has been seen.
pub struct Renderer<'a> {
    source: &'a str,
    /// Each arm by the offset of its `if`.
    seen: HashSet<(usize, bool)>,
    /// In one rendering, a condition has one answer.
    answers: HashMap<String, bool>,
    rendering: Rendering,
    /// What came before asks for the white space after it to go.
    strips_next: bool,
}

impl<'a> Renderer<'a> {
    pub fn new(source: &'a str) -> Self {
        Self {
            source,
            seen: HashSet::new(),
            answers: HashMap::new(),
            rendering: Rendering::default(),
            strips_next: false,
        }
    }

    /// `None` once a rendering would show no new arm.
    pub fn next(&mut self, template: &Template, is_first: bool) -> Option<Rendering> {
        let count = self.seen.len();
        self.answers.clear();
        self.strips_next = false;
        self.template(template, false);
        let rendering = std::mem::take(&mut self.rendering);
        (is_first || self.seen.len() > count).then_some(rendering)
    }

    fn template(&mut self, template: &Template, is_conditional: bool) {
        for element in template {
            let span = element.span().unwrap_or_default();
            match element {
                Element::Literal(_) => self.literal(span, is_conditional),
                Element::Interpolation(value) => {
                    self.strip(value.strip);
                    self.push(
                        &format!("{TOKEN_START}{}__", span.start),
                        span,
                        true,
                        is_conditional,
                    );
                }
                Element::Directive(directive) => {
                    self.directive(directive, span.start, is_conditional)
                }
            }
        }
    }

    fn directive(&mut self, directive: &Directive, offset: usize, is_conditional: bool) {
        match directive {
            Directive::For(repeated) => {
                self.strip(repeated.for_expr.strip);
                self.template(&repeated.for_expr.template, is_conditional);
                self.strip(repeated.endfor_expr.strip);
            }
            Directive::If(choice) => {
                let condition =
                    choice.if_expr.cond_expr.to_string().replace(char::is_whitespace, "");
                let is_negated = condition.starts_with('!') != condition.contains("!=");
                let question = condition.trim_start_matches('!').replace("!=", "==");
                let wanted = !self.seen.contains(&(offset, true))
                    || self.has_unseen_arm(&choice.if_expr.template);
                let is_true =
                    *self.answers.entry(question).or_insert(wanted != is_negated) != is_negated;
                self.seen.insert((offset, is_true));
                self.strip(choice.if_expr.strip);
                if is_true {
                    self.template(&choice.if_expr.template, true);
                }
                // A marker strips only the text that stands right beside it in the template.
                match &choice.else_expr {
                    Some(other) if is_true => self.strip_before(other.strip),
                    Some(other) => {
                        self.strips_next = other.strip.strip_end();
                        self.template(&other.template, true);
                        self.strip_before(choice.endif_expr.strip);
                    }
                    None if is_true => self.strip_before(choice.endif_expr.strip),
                    None => self.rendering.has_gap = true,
                }
                self.strips_next = choice.endif_expr.strip.strip_end();
            }
        }
    }

    fn has_unseen_arm(&self, template: &Template) -> bool {
        template.iter().any(|element| match element.as_directive() {
            Some(Directive::For(repeated)) => self.has_unseen_arm(&repeated.for_expr.template),
            Some(Directive::If(choice)) => {
                let offset = element.span().unwrap_or_default().start;
                [true, false].iter().any(|arm| !self.seen.contains(&(offset, *arm)))
                    || self.has_unseen_arm(&choice.if_expr.template)
                    || choice
                        .else_expr
                        .as_ref()
                        .is_some_and(|other| self.has_unseen_arm(&other.template))
            }
            None => false,
        })
    }

    fn strip(&mut self, strip: Strip) {
        self.strip_before(strip);
        self.strips_next = strip.strip_end();
    }

    /// Terraform takes a text line by line, so a marker reaches no further than one line.
    fn strip_before(&mut self, strip: Strip) {
        let Rendering { text, pieces, .. } = &mut self.rendering;
        if let Some(last) = pieces.last_mut().filter(|last| strip.strip_start() && !last.is_value) {
            let kept = text.get(last.rendered.clone()).unwrap_or_default().trim_end().len();
            last.rendered.end = last.rendered.start + kept;
            text.truncate(last.rendered.end);
        }
    }

    fn literal(&mut self, span: Range<usize>, is_conditional: bool) {
        let mut start = span.start;
        for line in self.source.get(span).unwrap_or_default().split_inclusive('\n') {
            let kept = if std::mem::take(&mut self.strips_next) { line.trim_start() } else { line };
            let end = start + line.len();
            self.push(
                &kept.replace("$${", "${").replace("%%{", "%{"),
                end - kept.len()..end,
                false,
                is_conditional,
            );
            start = end;
        }
    }

    fn push(&mut self, text: &str, source: Range<usize>, is_value: bool, is_conditional: bool) {
        let start = self.rendering.text.len();
        self.rendering.text += text;
        self.rendering.pieces.push(Piece {
            rendered: start..start + text.len(),
            source,
            is_value,
            is_conditional,
        });
    }
}
