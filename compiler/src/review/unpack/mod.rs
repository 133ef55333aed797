//! Reads an artefact that was built earlier back into its contents.

mod ignition;
mod plan_script;
mod script;
mod unquote;

pub use unquote::unquote;

use super::contents::Contents;
use crate::emit;
use crate::emit::nocloud::{self, Seed};
use crate::input::{self, Kind, user_data};
use crate::limits;
use crate::lower::plan_shell::SCRIPT_PATH;
use crate::model::template::Template;
use crate::model::write_files::gunzip;
use crate::request::Target;
use pilotlight_protocol::plan::{PLAN_PATH, Plan};
use pilotlight_protocol::versioned::Versioned;
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics, Severity};
use pilotlight_source::files::{Disk, SourceFile};
use pilotlight_source::location::Location;
use pilotlight_source::yaml;

pub struct Unpacker<'a> {
    contents: &'a mut Contents,
    /// What is unpacked counts against the limits on input.
    budget: Disk,
    found: &'a mut Diagnostics,
}

/// The target that wrote these bytes, by their look. `None` for user-data, which may be an input as well.
pub fn target_of(bytes: &[u8]) -> Option<Target> {
    let start = String::from_utf8_lossy(bytes.get(..512).unwrap_or(bytes)).into_owned();
    let has_key =
        |key: &str| bytes.split(|byte| *byte == b'\n').any(|line| line.starts_with(key.as_bytes()));
    if nocloud::is_image(bytes) {
        Some(Target::Nocloud)
    } else if emit::script::is_ours(&start) {
        Some(if start.contains("installimage") { Target::Installimage } else { Target::Script })
    } else if start.trim_start().starts_with('{')
        && bytes.windows(10).any(|window| window == b"\"ignition\"")
    {
        Some(Target::Ignition)
    } else if has_key("variant:") {
        Some(Target::Butane)
    } else {
        None
    }
}

/// Whether it has the look of something that `build` writes.
pub fn is_an_artefact(file: &SourceFile) -> bool {
    let inner = user_data::unwrap(file).ok().and_then(|unwrapped| unwrapped.file.text().ok());
    let is_user_data = |text: String| {
        matches!(input::kind(&text), Kind::CloudConfig | Kind::Template | Kind::Mime)
    };
    target_of(&file.bytes).is_some() || inner.is_some_and(is_user_data)
}

pub fn artefact(file: SourceFile, found: &mut Diagnostics) -> Contents {
    let mut contents = Contents::default();
    Unpacker::new(&mut contents, found).file(file);
    with_steps(contents)
}

pub fn seed(seed: Seed, at: &Location, found: &mut Diagnostics) -> Contents {
    let mut contents = Contents::default();
    Unpacker::new(&mut contents, found).seed(seed, at);
    with_steps(contents)
}

/// Takes the Plan out of its file. One that cannot be read stays a file, and is compared as one.
fn with_steps(mut contents: Contents) -> Contents {
    if let Some(file) = contents.remove("file", PLAN_PATH) {
        contents.plan = Plan::from_json(&file.content).ok();
        if contents.plan.is_none() {
            *contents.item("file", PLAN_PATH) = file;
        }
    }
    if let Some(file) = contents.remove("file", SCRIPT_PATH) {
        contents.plan_script = Some(plan_script::read(&String::from_utf8_lossy(&file.content)));
    }
    contents
}

impl<'a> Unpacker<'a> {
    pub fn new(contents: &'a mut Contents, found: &'a mut Diagnostics) -> Self {
        Self { contents, budget: Disk::default(), found }
    }

    fn file(&mut self, file: SourceFile) -> Option<()> {
        match target_of(&file.bytes) {
            Some(Target::Butane | Target::Ignition) => {
                let text = self.found.take(file.text())?;
                let document = self.found.take(yaml::read(&text, &file.at))?;
                self.ignition(&document.root);
            }
            Some(Target::Installimage | Target::Script) => self.script(&file),
            Some(Target::Nocloud) => {
                let seed = self.found.take(nocloud::read_image(file.bytes, &file.at))?;
                self.seed(seed, &file.at);
            }
            Some(Target::CloudConfig) | None => self.user_data(file),
        }
        Some(())
    }

    fn seed(&mut self, seed: Seed, at: &Location) {
        for (name, bytes) in seed {
            if name == "user-data" {
                self.user_data(SourceFile { at: at.clone(), bytes });
            } else {
                self.contents.add("seed", name, &bytes);
            }
        }
    }

    fn user_data(&mut self, file: SourceFile) {
        let Some(unwrapped) = self.found.take(user_data::unwrap(&file)) else { return };
        let file = unwrapped.file;
        if input::kind(&String::from_utf8_lossy(&file.bytes)) == Kind::Unknown {
            let problem = "is missing or damaged, so that cloud-init ignores the file";
            self.contents.add("header", problem, &[]);
        }
        let mut said = Diagnostics::default();
        let document = input::load_as_it_is(file.clone(), &mut said);
        let is_unread = |finding: &Diagnostic| finding.code == Code::Unchecked;
        // A part that we cannot look at still has a text that may have changed.
        if said.iter().any(is_unread) {
            for finding in said.into_vec().into_iter().filter(is_unread) {
                self.found.push(Diagnostic { severity: Severity::Warning, ..finding });
            }
            return self.contents.add("text", "user-data", &file.bytes);
        }
        self.found.extend(said);
        let Some(document) = document else { return };
        match document.template {
            Template::Unresolved { text, .. } => {
                self.contents.add("text", "user-data", text.as_bytes())
            }
            Template::Rendered(_) => {
                self.contents.add_cloud_config(&document.settings, &document.files, self.found)
            }
        }
    }

    fn gunzip(&mut self, compressed: &[u8], at: &Location) -> Result<Vec<u8>, Diagnostic> {
        // Once the limit is passed, this fails before any more work is done.
        self.budget.charge(0, at)?;
        let bytes = gunzip(compressed, at);
        self.budget.charge(bytes.as_ref().map_or(limits::FILE_BYTES, Vec::len), at)?;
        bytes
    }
}

fn damaged(at: &Location, what: &str) -> Diagnostic {
    Diagnostic::error(
        Code::BadEncoding,
        at,
        format!("this {what} does not decode"),
        "build it again",
    )
}
