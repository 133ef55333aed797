//! Values that only the booted node knows.

use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::location::Location;

/// What is left of the input's Jinja.
#[derive(Clone)]
pub enum Template {
    /// The node's values hold the tokens of these placeholders, if any.
    Rendered(Vec<&'static Placeholder>),
    /// The text needs more than placeholders, so the node holds nothing else.
    Unresolved { text: String, problem: Diagnostic },
}

impl Template {
    /// If not, a token in the input is just text.
    pub fn has_placeholders(&self) -> bool {
        matches!(self, Self::Rendered(placeholders) if !placeholders.is_empty())
    }
}

impl Default for Template {
    fn default() -> Self {
        Self::Rendered(Vec::new())
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Placeholder {
    /// As the input's dialect spells it.
    pub name: &'static str,
    pub fact: Fact,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fact {
    FullHostname,
    ShortHostname,
    InstanceId,
    /// The instance id if the cloud gives one, or else the machine id.
    AnyId,
    PrivateIpv4,
    PublicIpv4,
    PrivateIpv6,
    PublicIpv6,
}

pub const TOKEN_START: &str = "__PILOTLIGHT_";

impl Placeholder {
    /// A word that survives YAML, shell and unit files unquoted.
    pub fn token(&self) -> String {
        let words = self.name.split(|c: char| !c.is_ascii_alphanumeric());
        let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        format!("{TOKEN_START}{}__", words.join("_"))
    }

    /// The Jinja expression for it, such as `{{ v1.instance_id }}`.
    pub fn as_jinja(&self) -> String {
        format!("{{{{ {} }}}}", self.name)
    }
}

const fn placeholder(name: &'static str, fact: Fact) -> Placeholder {
    Placeholder { name, fact }
}

/// `$INSTANCE_ID` in `bootcmd`, which only has to tell instances apart.
pub static INSTANCE_ID: Placeholder = placeholder("any_id", Fact::AnyId);

pub static JINJA: [Placeholder; 12] = [
    placeholder("ds.meta_data.local_hostname.split('.')[0]", Fact::ShortHostname),
    placeholder("ds.meta_data.hostname.split('.')[0]", Fact::ShortHostname),
    placeholder("ds.meta_data.local_hostname", Fact::FullHostname),
    placeholder("ds.meta_data.hostname", Fact::FullHostname),
    placeholder("v1.local_hostname", Fact::ShortHostname),
    placeholder("local_hostname", Fact::ShortHostname),
    placeholder("ds.meta_data.instance_id", Fact::InstanceId),
    placeholder("v1.instance_id", Fact::InstanceId),
    placeholder("instance_id", Fact::InstanceId),
    placeholder("ds.meta_data.local_ipv4", Fact::PrivateIpv4),
    placeholder("ds.meta_data.public_ipv4", Fact::PublicIpv4),
    placeholder("ds.meta_data.ipv6", Fact::PublicIpv6),
];

/// coreos-cloudinit's, each written with a `$`.
pub static COREOS: [Placeholder; 4] = [
    placeholder("private_ipv4", Fact::PrivateIpv4),
    placeholder("public_ipv4", Fact::PublicIpv4),
    placeholder("private_ipv6", Fact::PrivateIpv6),
    placeholder("public_ipv6", Fact::PublicIpv6),
];

/// Whether the text has something that a template engine has yet to fill in.
pub fn is_placeholder(text: &str) -> bool {
    text.starts_with('<')
        || text.contains("${")
        || text.contains("{{")
        || text.contains("%{")
        || ["__", "@@"].iter().any(|mark| text.starts_with(mark) && text.ends_with(mark))
        || text.contains(TOKEN_START)
        || (text.starts_with('$') && !text.contains(' ') && text.matches('$').count() == 1)
}

pub fn has_token(text: &[u8]) -> bool {
    std::str::from_utf8(text).is_ok_and(|text| text.contains(TOKEN_START))
}

/// For text that is needed before the node boots.
pub fn refuse_token(text: &str, at: &Location, found: &mut Diagnostics) {
    if text.contains(TOKEN_START) {
        let message = "this is needed before the node boots, so it cannot be filled in there";
        found.error(Code::Template, at, message, "write the value out, or pass --instance-data");
    }
}

/// The text with each placeholder as its author wrote it.
pub fn without_tokens(text: &str) -> String {
    let mut text = text.to_owned();
    for placeholder in &JINJA {
        text = text.replace(&placeholder.token(), &placeholder.as_jinja());
    }
    for placeholder in &COREOS {
        text = text.replace(&placeholder.token(), &format!("${}", placeholder.name));
    }
    text
}
