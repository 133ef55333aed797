//! User-data as text.

use crate::node::Node;
use crate::node::agent::Agent;
use crate::node::template::{Placeholder, Template};
use crate::request::Request;
use crate::target::write_yaml;
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Charset, Yaml};

pub enum UserData {
    Config(Yaml, Vec<&'static Placeholder>),
    /// A template that only cloud-init can render.
    Verbatim(String, Location),
}

impl UserData {
    pub fn assemble(
        node: &Node,
        agent: &Agent,
        request: &Request,
        found: &mut Diagnostics,
    ) -> Option<Self> {
        let adds_nothing = matches!(agent, Agent::None)
            && request.skip.is_empty()
            && node.environment.prefixed().next().is_none();
        match &node.template {
            Template::Rendered(placeholders) => Some(Self::Config(
                super::assemble(node, agent, request, found),
                placeholders.clone(),
            )),
            Template::Unresolved { text, .. } if adds_nothing => {
                let message =
                    "this template needs the node's own data, so it is passed on unchecked";
                found.warning(
                    Code::Template,
                    &node.at,
                    message,
                    "pass --instance-data to render and check it here",
                );
                Some(Self::Verbatim(text.clone(), node.at.clone()))
            }
            Template::Unresolved { problem, .. } => found.take(Err(problem.clone())),
        }
    }

    /// cloud-init hands user-data with `MIME-Version:` near its start to Python's mail parser, which
    /// passes ASCII alone unharmed.
    pub fn text(&self) -> Result<String, Diagnostic> {
        let text = self.write(Charset::Utf8)?;
        let mark = b"mime-version:";
        let is_mail = text
            .as_bytes()
            .windows(mark.len())
            .take(4096)
            .any(|window| window.eq_ignore_ascii_case(mark));
        if is_mail { self.write(Charset::Ascii) } else { Ok(text) }
    }

    pub fn write(&self, charset: Charset) -> Result<String, Diagnostic> {
        match self {
            Self::Config(config, placeholders) => {
                let text = format!("#cloud-config\n{}", write_yaml(config, charset)?);
                Ok(if placeholders.is_empty() { text } else { as_template(&text, placeholders) })
            }
            Self::Verbatim(text, at) if charset == Charset::Ascii && !text.is_ascii() => {
                let message = "cloud-init would discard this template, which is not all ASCII, in the form that it needs";
                Err(Diagnostic::error(
                    Code::Template,
                    at,
                    message,
                    "pass --instance-data, or keep to ASCII",
                ))
            }
            Self::Verbatim(text, _) => Ok(text.clone()),
        }
    }
}

/// Gives the placeholders back to cloud-init's Jinja, and hides everything else from it.
fn as_template(text: &str, placeholders: &[&Placeholder]) -> String {
    let mut template = "## template: jinja\n".to_owned();
    let mut characters = text.chars().peekable();
    while let Some(c) = characters.next() {
        match (c, characters.peek()) {
            ('{', Some('{' | '%' | '#' | '_')) => template.push_str("{{ '{' }}"),
            _ => template.push(c),
        }
    }
    let restore = |template: String, placeholder: &&Placeholder| {
        template.replace(&placeholder.token(), &format!("{{{{ {} }}}}", placeholder.name))
    };
    placeholders.iter().fold(template, restore)
}
