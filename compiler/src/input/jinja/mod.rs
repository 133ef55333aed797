//! cloud-init's Jinja templates.

mod bounds;

use super::{Context, cloud_config, skip};
use crate::limits::BoundedBuffer;
use crate::model::Document;
use crate::model::template::{self, Placeholder, Template};
use bounds::with_room;
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior};
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Charset, Value, Yaml};
use regex_lite::{Captures, Regex};
use std::collections::{BTreeMap, HashSet};

const INSTANCE_DATA_FIX: &str =
    "pass --instance-data with a node's /run/cloud-init/instance-data.json, or write the value out";

const UNRESOLVED: &str = "__PILOTLIGHT_UNRESOLVED_";

pub fn has_header(text: &str) -> bool {
    let first_line: String =
        text.trim_start().lines().next().unwrap_or_default().split_whitespace().collect();
    first_line.eq_ignore_ascii_case("##template:jinja")
}

pub struct Rendered {
    pub text: String,
    /// Those whose tokens stand in the text.
    pub placeholders: Vec<&'static Placeholder>,
    /// Where the text stands. That is no file if its lines have moved.
    pub at: Location,
}

pub fn load(text: &str, at: &Location, context: &mut Context<'_>) -> Option<Document> {
    let rendered = match render_for_node(text, at, context)? {
        Ok(rendered) => rendered,
        Err(problem) => return Some(unresolved(text, problem, at, context)),
    };
    let root = cloud_config::parse(&rendered.text, &rendered.at, context.found)?;
    Some(Document {
        template: Template::Rendered(rendered.placeholders),
        ..cloud_config::load(root, &rendered.at, context)
    })
}

/// The inner error says why only the node could render it.
pub fn render_for_node(
    text: &str,
    at: &Location,
    context: &mut Context<'_>,
) -> Option<Result<Rendered, Diagnostic>> {
    let whole = Location::new(at.file.clone());
    let (rendered, placeholders) = if context.request.instance_data.is_some() {
        (render_with_instance_data(text, at, context)?, Vec::new())
    } else {
        match with_room(text, &whole, || {
            render_with_placeholders(text, &whole, &context.request.skip)
        }) {
            Ok(rendered) => rendered,
            Err(problem) => return Some(Err(Diagnostic { at: at.within(&problem.at), ..problem })),
        }
    };
    let lines_moved = rendered.lines().count() != text.lines().count();
    let at = if lines_moved { Location::new(format!("{at} (rendered)")) } else { at.clone() };
    Some(Ok(Rendered { text: rendered, placeholders, at }))
}

/// A document that holds nothing but the template's text.
pub fn unresolved(
    text: &str,
    problem: Diagnostic,
    at: &Location,
    context: &mut Context<'_>,
) -> Document {
    Document {
        template: Template::Unresolved { text: text.to_owned(), problem },
        ..cloud_config::load(Yaml::new(Value::Null, at), at, context)
    }
}

/// With tokens for the placeholders. `None` if it needs more than those.
pub fn render_alone(text: &str, at: &Location) -> Option<Yaml> {
    let (rendered, _) = with_room(text, at, || render_with_placeholders(text, at, &[])).ok()?;
    Some(yaml::read(&rendered, at).ok()?.root)
}

pub fn render_with_instance_data(
    text: &str,
    at: &Location,
    context: &mut Context<'_>,
) -> Option<String> {
    let Some(path) = &context.request.instance_data else {
        let message = "a template in a config directory is merged with the rest, so it has to be rendered now";
        context.found.error(Code::Template, &at.at(1, 1), message, INSTANCE_DATA_FIX);
        return None;
    };
    let file = context.found.take(context.disk.read_stream(path))?;
    let data = context.found.take(file.text())?;
    let data = cloud_config::parse(&data, &file.at, context.found)?;
    let data = Yaml::new(cloud_config::into_map(data, "the instance data", context), &file.at);
    // cloud-init offers v1's keys at the top level too.
    let mut variables = data.get("v1").map(entries).unwrap_or_default();
    variables.extend(entries(&data));
    let rendered = with_room(text, at, || render(text, variables, at));
    context.found.take(rendered.map_err(|error| Diagnostic { at: at.within(&error.at), ..error }))
}

/// A key with `-` or `.` also goes by its name with `_`.
fn entries(map: &Yaml) -> BTreeMap<String, minijinja::Value> {
    let mut entries = BTreeMap::new();
    for (key, value) in map.as_map().into_iter().flat_map(|map| map.iter()) {
        let (name, value) = (key.spelling().unwrap_or_default(), convert(value));
        entries.entry(name.replace(['-', '.'], "_")).or_insert_with(|| value.clone());
        entries.insert(name.to_owned(), value);
    }
    entries
}

fn convert(yaml: &Yaml) -> minijinja::Value {
    match &yaml.value {
        Value::Null => ().into(),
        Value::Bool(truth) => (*truth).into(),
        Value::Int(number) => (*number).into(),
        Value::Float(number) => (*number).into(),
        Value::List(items) => items.iter().map(convert).collect::<Vec<_>>().into(),
        Value::Map(_) => entries(yaml).into(),
        _ => yaml.spelling().unwrap_or_default().into(),
    }
}

/// Only a bare `{{ name }}` becomes a placeholder: a filter or a test would work on its token, and
/// not on the value. Any other use of the node's data is the error, unless `--skip` drops it.
fn render_with_placeholders(
    text: &str,
    at: &Location,
    skipped: &[String],
) -> Result<(String, Vec<&'static Placeholder>), Diagnostic> {
    let wanted = node_variables(text, at)?;
    let needs_node = |name: &str, at: &Location| {
        let message = format!(
            "this use of `{name}` needs the node's data; only a plain hostname, instance id or address is filled in at boot"
        );
        Diagnostic::error(Code::Template, at, message, INSTANCE_DATA_FIX)
    };
    let mut used: Vec<&'static Placeholder> = Vec::new();
    let mut unresolved = Vec::new();
    let raw_or_output =
        regex(r"(?s)\{%[-+]?\s*raw\s*[-+]?%\}.*?\{%[-+]?\s*endraw|\{\{(-?)(.*?)(-?)\}\}", at)?;
    let marked = raw_or_output.replace_all(text, |found: &Captures<'_>| {
        let group = |index: usize| found.get(index).map_or("", |group| group.as_str());
        let Some(root) = words(group(2)).find(|word| wanted.contains(*word)) else {
            return group(0).to_owned();
        };
        let name = dotted(group(2).trim());
        let token = match template::JINJA.iter().find(|placeholder| placeholder.name == name) {
            Some(placeholder) => {
                if !used.contains(&placeholder) {
                    used.push(placeholder);
                }
                placeholder.token()
            }
            None => {
                unresolved.push((root.to_owned(), found.get(0).map_or(0, |whole| whole.start())));
                format!("{UNRESOLVED}{}_", unresolved.len() - 1)
            }
        };
        format!("{{{{{} '{token}' {}}}}}", group(1), group(3))
    });
    if let Some(name) = node_variables(&marked, at)?.into_iter().min() {
        let line = marked
            .lines()
            .position(|line| line.contains("{%") && words(line).any(|word| word == name));
        return Err(needs_node(&name, &at.at(line.unwrap_or(0) + 1, 1)));
    }
    let rendered = render(&marked, BTreeMap::new(), at)?;
    let survivor =
        (!unresolved.is_empty()).then(|| first_unresolved(&rendered, at, skipped)).flatten();
    match survivor.and_then(|index| unresolved.get(index)) {
        Some((name, offset)) => {
            Err(needs_node(name, &at.after(text.get(..*offset).unwrap_or_default())))
        }
        None => Ok((rendered, used)),
    }
}

/// The number of the first unresolved expression outside comments and skipped keys.
fn first_unresolved(rendered: &str, at: &Location, skipped: &[String]) -> Option<usize> {
    let kept = yaml::read(rendered, at).ok().and_then(|mut document| {
        if let Value::Map(settings) = &mut document.root.value {
            skip::remove_all(settings, skipped, &mut Diagnostics::default());
        }
        yaml::write(&document.root, Charset::Utf8).ok()
    });
    kept.as_deref().unwrap_or(rendered).split(UNRESOLVED).nth(1)?.split('_').next()?.parse().ok()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}

fn regex(pattern: &str, at: &Location) -> Result<Regex, Diagnostic> {
    Regex::new(pattern).map_err(|error| {
        Diagnostic::error(Code::Template, at, error.to_string(), INSTANCE_DATA_FIX)
    })
}

/// `a["b-c"]` as `a.b_c`.
fn dotted(expression: &str) -> String {
    const FIRST_LABEL: &str = ".split('.')[0]";
    if let Some(name) = expression.replace('"', "'").strip_suffix(FIRST_LABEL) {
        return dotted(name) + FIRST_LABEL;
    }
    let part = |part: &str| match part.trim_end_matches(']').strip_prefix(['"', '\'']) {
        Some(quoted) => quoted.trim_end_matches(['"', '\'']).replace('-', "_"),
        None => part.to_owned(),
    };
    expression.split(['.', '[']).map(part).collect::<Vec<_>>().join(".")
}

/// The variables that the template uses and never sets.
fn node_variables(text: &str, at: &Location) -> Result<HashSet<String>, Diagnostic> {
    let environment = environment();
    let mut names = environment
        .template_from_str(text)
        .map_err(|error| explain(&error, text, at))?
        .undeclared_variables(false);
    names.retain(|name| environment.globals().all(|(global, _)| global != name));
    // minijinja counts a variable as undeclared if it is set inside an `if`.
    for assignment in regex(r"\{%[-+]?\s*set\s+(\w+)", at)?.captures_iter(text) {
        names.remove(assignment.get(1).map_or("", |name| name.as_str()));
    }
    Ok(names)
}

fn environment<'a>() -> Environment<'a> {
    let mut environment = Environment::new();
    environment.set_syntax(
        SyntaxConfig::builder()
            .trim_blocks(true)
            .keep_trailing_newline(true)
            .build()
            .unwrap_or_default(),
    );
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.set_debug(true);
    environment
}

fn render(
    text: &str,
    variables: BTreeMap<String, minijinja::Value>,
    at: &Location,
) -> Result<String, Diagnostic> {
    let mut environment = environment();
    environment.set_fuel(Some(bounds::operations(text)));
    let mut rendered = BoundedBuffer::default();
    let template =
        environment.template_from_str(text).map_err(|error| explain(&error, text, at))?;
    template
        .render_captured_to(variables, &mut rendered)
        .map_err(|error| explain(&error, text, at))?;
    Ok(String::from_utf8_lossy(&rendered.0).into_owned())
}

fn explain(error: &minijinja::Error, text: &str, at: &Location) -> Diagnostic {
    let before = error.range().and_then(|range| text.get(..range.start));
    let at = before.map_or_else(|| at.at(error.line().unwrap_or(1), 1), |before| at.after(before));
    match error.kind() {
        minijinja::ErrorKind::OutOfFuel | minijinja::ErrorKind::WriteFailure => Diagnostic::error(
            Code::Limit,
            &at,
            "this template runs too long, or prints too much",
            "shorten its loops",
        ),
        minijinja::ErrorKind::UndefinedError => Diagnostic::error(
            Code::Template,
            &at,
            "this value is not defined",
            "add it to --instance-data, or correct its name",
        ),
        minijinja::ErrorKind::UnknownMethod => {
            let message = format!(
                "pilotlight's Jinja lacks this Python method: {}",
                error.detail().unwrap_or_default()
            );
            Diagnostic::error(
                Code::Template,
                &at,
                message,
                "use a filter or `+` instead, or render the template yourself",
            )
        }
        kind => {
            let message = format!("Jinja: {kind}: {}", error.detail().unwrap_or("no detail"));
            Diagnostic::error(
                Code::Template,
                &at,
                message,
                "correct it; put text that is not Jinja inside {% raw %} and {% endraw %}",
            )
        }
    }
}
