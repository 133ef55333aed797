//! An inventory's `boots`: the kernel, initrd and arguments with which a machine boots from the network.

use crate::diagnostic::{Code, Diagnostics, suggest};
use crate::fields::{self, Fields};
use crate::yaml::Yaml;
use pilotlight_protocol::snippet::is_valid_name;
use std::collections::BTreeMap;
use std::fmt;

/// The boot of machines that are not in the inventory.
pub const DEFAULT: &str = "default";

pub const SEED_URL: &str = "@SEED_URL@";
pub const CONFIG_URL: &str = "@CONFIG_URL@";
pub const REPORT_URL: &str = "@REPORT_URL@";
pub const INSTALLED_URL: &str = "@INSTALLED_URL@";
pub const PUBLIC_URL: &str = "@PUBLIC_URL@";
const PLACEHOLDERS: [&str; 5] = [SEED_URL, CONFIG_URL, REPORT_URL, INSTALLED_URL, PUBLIC_URL];
/// Linux on x86 takes 2,047 bytes, and drops the rest without a word. Ours come on top.
const ARGUMENT_BYTES: usize = 1536;

/// By name. One that has a mistake is `None`.
pub type Boots = BTreeMap<String, Option<Boot>>;

#[derive(Debug)]
pub struct Boot {
    pub kernel: Image,
    pub initrds: Vec<Image>,
    /// Printable ASCII, without `${`.
    pub arguments: Vec<String>,
    /// It installs the machine, which boots from its disk after that.
    pub once: bool,
    /// For a machine that has neither a config nor a profile.
    pub profile: Option<String>,
}

#[derive(Debug)]
pub enum Image {
    /// Of printable ASCII, without spaces or `${`.
    Url(String),
    /// Under the static directory.
    Path(String),
}

pub fn parse(top: &Fields<'_>, found: &mut Diagnostics) -> Boots {
    let mut boots = Boots::new();
    let map = top.get("boots").and_then(|value| fields::map(value, "boots", found));
    for (key, value) in map.into_iter().flat_map(|map| map.iter()) {
        let (name, mut own) = (key.spelling().unwrap_or_default(), Diagnostics::default());
        boots.insert(
            name.to_owned(),
            Boot::parse(name, value, &mut own).filter(|_| !own.has_errors()),
        );
        found.extend(own);
    }
    boots
}

pub fn profile(value: &Yaml, found: &mut Diagnostics) -> Option<String> {
    let name = fields::scalar(value, "profile", found)?.trim();
    if !is_valid_name(name) {
        let fix = "use only ASCII letters, digits, `.`, `_` and `-`";
        found.error(Code::BadName, &value.at, "no profile can have this name", fix);
        return None;
    }
    Some(name.to_owned())
}

impl Boot {
    fn parse(name: &str, value: &Yaml, found: &mut Diagnostics) -> Option<Self> {
        let map = Fields::of(value, name, found)?;
        let items = |field| map.get(field).map(fields::one_or_many).unwrap_or_default();
        let kernel = map.get("kernel");
        let initrds =
            items("initrd").iter().filter_map(|item| Image::parse(item, "initrd", found)).collect();
        let arguments: Vec<String> =
            items("args").iter().filter_map(|item| argument(item, found)).collect();
        let once =
            map.get("once").filter(|value| fields::boolean(value, "once", found) == Some(true));
        if let Some(once) = map.entry("once").filter(|once| once.value.is_null()) {
            found.error(Code::BadValue, &once.key.at, "`once` has no value", "write true or false");
        }
        warn_of_commas(items("args"), found);
        let profile = map.get("profile").and_then(|value| profile(value, found));
        map.refuse_unasked(found);
        if let Some(once) = once.filter(|_| name == DEFAULT) {
            let message = "the boot `default` is for unknown machines, of which the server cannot tell whether they are installed";
            found.error(Code::BadValue, &once.at, message, "give this boot another name");
        }
        if arguments.join(" ").len() > ARGUMENT_BYTES {
            let message = format!(
                "these `args` are over {ARGUMENT_BYTES} bytes, so the kernel could lose ours"
            );
            found.error(Code::Limit, &value.at, message, "move some settings into the config");
        }
        let Some(kernel) = kernel.filter(|kernel| kernel.spelling().is_some()) else {
            let message = format!("the boot `{name}` needs one `kernel`");
            found.error(Code::MissingKey, &value.at, message, "give its path or URL");
            return None;
        };
        let kernel = Image::parse(kernel, "kernel", found)?;
        Some(Self { kernel, initrds, arguments, once: once.is_some(), profile })
    }

    pub fn places(&self, placeholder: &str) -> bool {
        self.arguments.iter().any(|argument| argument.contains(placeholder))
    }
}

/// iPXE expands its settings again and again, so no spelling can bring a `${` through it.
fn text<'a>(value: &'a Yaml, name: &str, found: &mut Diagnostics) -> Option<&'a str> {
    let text = fields::line(value, name, found)?.trim();
    if text.contains("${") {
        let message = "iPXE would take this `${` for a setting of its own";
        let fix = format!("write the value out, or use one of {}", PLACEHOLDERS.join(", "));
        found.error(Code::BadValue, &value.at, message, fix);
        return None;
    }
    Some(text)
}

/// In `[console=ttyS0,115200n8]`, YAML sees two arguments.
fn warn_of_commas(items: &[Yaml], found: &mut Diagnostics) {
    for (before, item) in items.iter().zip(items.iter().skip(1)) {
        let Some((start, next)) = before.at.position.zip(item.at.position) else { continue };
        let text = before.spelling().unwrap_or_default();
        if text.contains('=')
            && start.line == next.line
            && next.column == start.column + text.len() + 1
        {
            let message = "this comma ends one argument and starts another";
            found.warning(
                Code::Retyped,
                &item.at,
                message,
                "quote the whole argument, or put a space after the comma",
            );
        }
    }
}

fn argument(value: &Yaml, found: &mut Diagnostics) -> Option<String> {
    let text = text(value, "args", found)?;
    if !text.is_ascii() {
        let message = "under UEFI, iPXE garbles what is not ASCII";
        found.error(Code::BadValue, &value.at, message, "move this setting into the config");
    }
    for word in text.split('@').filter(|word| word.to_ascii_uppercase().ends_with("URL")) {
        let written = format!("@{word}@");
        if text.contains(&written) && !PLACEHOLDERS.contains(&written.as_str()) {
            let fix = suggest(&written, &PLACEHOLDERS);
            found.error(Code::BadValue, &value.at, format!("there is no `{written}`"), fix);
        }
    }
    Some(text.to_owned())
}

impl Image {
    fn parse(value: &Yaml, name: &str, found: &mut Diagnostics) -> Option<Self> {
        let text = text(value, name, found)?;
        let path = text.trim_start_matches("./");
        let is_url = ["http://", "https://", "tftp://"].iter().any(|start| text.starts_with(start));
        if is_url && text.chars().all(|c| c.is_ascii_graphic() && c != '\\') {
            return Some(Self::Url(text.to_owned()));
        }
        if path.split('/').all(|part| !part.is_empty() && !part.starts_with('.')) {
            return Some(Self::Path(path.to_owned()));
        }
        let fix = "give a path relative to --static-dir, without `..`, or an http://, https:// or tftp:// URL without spaces";
        found.error(Code::BadPath, &value.at, format!("no machine could fetch this `{name}`"), fix);
        None
    }

    pub fn as_str(&self) -> &str {
        let (Self::Url(text) | Self::Path(text)) = self;
        text
    }
}

/// One line that changes when the boot does.
impl fmt::Display for Boot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut words = vec![format!("kernel={}", self.kernel.as_str())];
        words.extend(self.initrds.iter().map(|initrd| format!("initrd={}", initrd.as_str())));
        words.extend(self.arguments.iter().map(|argument| format!("args={argument}")));
        if self.once {
            words.push("once".to_owned());
        }
        words.extend(self.profile.iter().map(|profile| format!("profile={profile}")));
        f.write_str(&words.join(" "))
    }
}
