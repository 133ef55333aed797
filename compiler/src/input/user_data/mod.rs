//! User-data in any form but a lone cloud-config: a script, a MIME message, an archive. Its
//! cloud-config is merged as cloud-init merges it, and its scripts become steps.

mod archive;
pub mod merge;
mod mime;
mod parts;
mod scripts;
mod wrapping;

pub use parts::{Part, Role, split};
pub use scripts::boothook_text;
pub use wrapping::unwrap;

use super::variables::sending;
use super::{Context, Kind, cloud_config, jinja, kind, without_jinja_header};
use crate::model::Document;
use crate::model::template::{Placeholder, Template};
use merge::Piece;
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics, Severity};
use pilotlight_source::fields;
use pilotlight_source::files::SourceFile;
use pilotlight_source::location::Location;
use pilotlight_source::text;
use pilotlight_source::yaml::{Mapping, Yaml};
use scripts::Script;

/// Enough for any header, after a few blank lines.
const START_BYTES: usize = 512;

/// The start of a file as text, whatever follows it.
fn start_of(bytes: &[u8]) -> String {
    let start = bytes.get(..START_BYTES).unwrap_or(bytes);
    text::decode(start, &Location::new(""))
        .unwrap_or_else(|_| String::from_utf8_lossy(start).into_owned())
}

/// Whether a file is for `load`.
pub fn has_parts(file: &SourceFile) -> bool {
    let start = start_of(&file.bytes);
    match kind(without_jinja_header(&start)) {
        Kind::CloudConfig | Kind::Template => false,
        Kind::Unknown => mime::lacks_its_headers(&start),
        _ => true,
    }
}

#[derive(Default)]
struct Gathered {
    settings: Mapping,
    scripts: Vec<Script>,
    boothooks: Vec<Yaml>,
    placeholders: Vec<&'static Placeholder>,
    losses: Diagnostics,
}

pub(super) fn load(file: &SourceFile, context: &mut Context<'_>) -> Option<Document> {
    let parts = split(file, context.found)?;
    let (mut gathered, is_alone) = (Gathered::default(), parts.len() == 1);
    for (index, mut part) in parts.into_iter().enumerate() {
        if part.role == Role::Known(Kind::Template) {
            let Some(text) = part.text(context.found) else { continue };
            match jinja::render_for_node(&text, &part.file.at, context)? {
                Ok(rendered) => gathered.take_rendered(rendered, &mut part),
                Err(problem) if is_alone => {
                    return Some(jinja::unresolved(&text, problem, &file.at, context));
                }
                Err(problem) => {
                    refuse_unread(
                        &problem.at,
                        &problem.message,
                        &problem.fix.unwrap_or_default(),
                        context,
                    );
                    continue;
                }
            }
        }
        gathered.add(part, index + 1, context);
    }
    Some(gathered.into_document(&file.at, context))
}

/// `check` turns this into a warning for a file that goes to cloud-init as it is.
fn refuse_unread(at: &Location, message: &str, fix: &str, context: &mut Context<'_>) {
    context.history.has_unread_parts = true;
    let start = if at.position.is_some() { at.start() } else { at.at(1, 1) };
    context.found.error(Code::Unchecked, &start, message, fix);
}

impl Gathered {
    fn take_rendered(&mut self, rendered: jinja::Rendered, part: &mut Part) {
        for placeholder in rendered.placeholders {
            if !self.placeholders.contains(&placeholder) {
                self.placeholders.push(placeholder);
            }
        }
        let body = without_jinja_header(&rendered.text);
        let mut at = rendered.at.within(&rendered.at.at(2, 1));
        at.end = rendered.at.end.or(rendered.at.after(&format!("{}\n", rendered.text)).position);
        part.file = SourceFile { at, bytes: body.into() };
        part.role = match kind(body) {
            own @ (Kind::CloudConfig | Kind::Script | Kind::Boothook) => Role::Known(own),
            _ => Role::Known(Kind::Unknown),
        };
    }

    fn add(&mut self, part: Part, number: usize, context: &mut Context<'_>) {
        if part.file.bytes.trim_ascii().is_empty() {
            return context.found.note(Code::Ignored, &part.file.at.start(), "this part is empty");
        }
        let (at, name) = (part.file.at.clone(), scripts::name(part.filename.as_deref(), number));
        let mut unread = |what: &str, fix: &str| refuse_unread(&at, what, fix, context);
        match part.role {
            Role::Known(Kind::CloudConfig) => self.add_cloud_config(&part, context),
            Role::Known(Kind::Script) => {
                self.add_script(Script { file: part.file, name, frequency: None })
            }
            Role::Repeated(frequency) => {
                self.add_script(Script { file: part.file, name, frequency: Some(frequency) })
            }
            Role::Known(Kind::Boothook) => {
                self.boothooks.extend(scripts::boothook(&part.file, context.found))
            }
            Role::Known(Kind::Include) => unread(
                "this includes other user-data, which we never fetch",
                "put what it names in its place",
            ),
            Role::Known(Kind::PartHandler) => unread(
                "this is a part handler, which only cloud-init can run",
                "do its work in a script",
            ),
            Role::Known(Kind::JsonPatch) => unread(
                "this is a JSON patch, which we do not apply",
                "write the change as cloud-config",
            ),
            Role::ForLaunchIndex => unread(
                "this part is for one launch index, which we cannot know",
                "give each instance its own user-data",
            ),
            // Such as application/node.eks.aws, which nodeadm reads from the same user-data.
            Role::Unhandled(content_type)
                if !content_type.starts_with("text/")
                    && kind(&start_of(&part.file.bytes)) == Kind::Unknown =>
            {
                unread(
                    &format!(
                        "this part's type, {content_type:.60}, is for another program than cloud-init"
                    ),
                    "take it out, and join it to the output of `build` again",
                )
            }
            Role::Unhandled(content_type) => {
                self.skip(&format!("its type is {content_type:.60}"), &at, context)
            }
            Role::Known(Kind::Archive | Kind::Mime | Kind::Template | Kind::Unknown) => {
                self.skip("it is neither cloud-config nor a script", &at, context)
            }
        }
    }

    /// A part handler, or an included one, may know what to do with it.
    fn skip(&mut self, why: &str, at: &Location, context: &Context<'_>) {
        let fix = "start it with `#cloud-config` or `#!`, and give it the type text/cloud-config or text/x-shellscript";
        let message = format!("cloud-init passes over this part, since {why}");
        self.losses.finding(
            !context.history.has_unread_parts,
            Code::PartSkipped,
            &at.start(),
            message,
            fix,
        );
    }

    fn add_script(&mut self, script: Script) {
        let is_same =
            |other: &Script| (&other.name, other.frequency) == (&script.name, script.frequency);
        if let Some(index) = self.scripts.iter().position(is_same) {
            let message = format!(
                "the script at {} has the same file name, and replaces this one",
                script.file.at
            );
            let at = self.scripts.remove(index).file.at.start();
            self.losses.error(
                Code::PartOverrides,
                &at,
                message,
                "give each part a name of its own",
            );
        }
        self.scripts.push(script);
    }

    fn add_cloud_config(&mut self, part: &Part, context: &mut Context<'_>) {
        let (at, mut inner) = (&part.file.at, Diagnostics::default());
        let Some(text) = part.text(context.found) else { return };
        let root = cloud_config::parse(&text, at, &mut inner);
        context.found.extend_within(at, inner);
        let Some(mut root) = root else {
            context.history.has_unread_parts = true;
            return;
        };
        root.move_within(at);
        if root.as_map().is_none() && !root.is_null() {
            return self.skip(&format!("it is {}, and no map of keys", root.kind()), at, context);
        }
        let settings = cloud_config::into_map(root, "this part", context);
        if settings.get("launch-index").is_some() {
            return self.add(
                Part {
                    role: Role::ForLaunchIndex,
                    file: part.file.clone(),
                    filename: None,
                    merge_type: None,
                },
                0,
                context,
            );
        }
        merge::add(
            &mut self.settings,
            settings,
            part.merge_type.as_deref(),
            Piece::Part,
            &at.start(),
            &mut self.losses,
        );
    }

    fn into_document(mut self, at: &Location, context: &mut Context<'_>) -> Document {
        // The node would lose these under cloud-init too, so they do not stop a build.
        for loss in self.losses.into_vec() {
            context.found.push(Diagnostic { severity: Severity::Warning, ..loss.clone() });
            context.history.merge_losses.push(loss);
        }
        if let Some(first) = self.boothooks.first().map(|hook| hook.at.clone()) {
            if let Some(own) = self.settings.remove("bootcmd") {
                self.boothooks.extend_from_slice(fields::one_or_many(&own));
            }
            self.settings.set("bootcmd", Yaml::new(self.boothooks, &first));
        }
        let has_runcmd = self.settings.get("runcmd").is_some();
        let mut document = cloud_config::load(Yaml::new(self.settings, at), at, context);
        self.scripts.sort_by(|one, other| one.name.cmp(&other.name));
        for script in self.scripts {
            let platform = context.request.target.platform();
            document.files.extend(scripts::file(script, has_runcmd, platform, context.found));
        }
        // The scripts may name variables too.
        sending::choose(&mut document, context.request.target.platform(), context.found);
        Document { template: Template::Rendered(self.placeholders), ..document }
    }
}
