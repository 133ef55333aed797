//! Turns the Plan, as JSON or as shell, into one item for each step and variable.

use crate::review::secrets::Veil;
use crate::review::unpack::{Item, Meaning};
use crate::shell::{self, unquote};
use crate::target::PLAN_SCRIPT_PATH;
use pilotlight_protocol::plan::{Action, PLAN_PATH, Plan, Step};

pub struct Unfolded {
    pub meaning: Meaning,
    /// The steps' names.
    pub order: Vec<String>,
}

/// The veil learns the secret variables, whose values may stand in any file.
pub fn unfold(mut meaning: Meaning, veil: &mut Veil) -> Unfolded {
    let mut items: Vec<(&'static str, String, Item)> = Vec::new();
    if let Some(plan) = meaning.plan() {
        meaning.items.remove(&("file", PLAN_PATH.to_owned()));
        items.extend(from_json(plan));
    }
    if let Some(script) = meaning.items.remove(&("file", PLAN_SCRIPT_PATH.to_owned())) {
        items.extend(from_shell(&String::from_utf8_lossy(&script.content)));
    }
    let mut order = Vec::new();
    for (kind, name, item) in items {
        match kind {
            "variable" => item.properties.values().for_each(|value| veil.learn(&name, value)),
            "step" => order.push(name.clone()),
            _ => {}
        }
        meaning.items.insert((kind, name), item);
    }
    Unfolded { meaning, order }
}

fn item<const N: usize>(properties: [(&str, Option<String>); N]) -> Item {
    let given = properties.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
    Item { properties: given.collect(), content: Vec::new() }
}

fn from_json(
    Plan { steps, environment, fail_fast, .. }: Plan,
) -> impl Iterator<Item = (&'static str, String, Item)> {
    let flag = |is_set: bool| is_set.then(|| "true".to_owned());
    let step =
        move |Step {
                  name, timeout_seconds, retries, early, every_boot, required, action, ..
              }: Step| {
            let action = match &action {
                Action::Run(run) => shell::join(
                    [&run.program].into_iter().chain(&run.arguments).map(String::as_str),
                ),
                other => serde_json::json!(other).to_string(),
            };
            let properties = [
                ("runs", Some(action)),
                ("timeout", Some(format!("{timeout_seconds}s"))),
                ("retries", (retries > 0).then(|| retries.to_string())),
                ("early", flag(early)),
                ("every boot", flag(every_boot)),
                ("stops the rest", flag(required || fail_fast)),
            ];
            ("step", name, item(properties))
        };
    let variables = environment
        .into_iter()
        .map(|(name, value)| ("variable", name, item([("value", Some(value))])));
    steps.into_iter().map(step).chain(variables)
}

fn from_shell(mut rest: &str) -> Vec<(&'static str, String, Item)> {
    let (mut items, mut runner) = (Vec::new(), String::new());
    while !rest.is_empty() {
        let remembered = rest.strip_prefix("pl_remember ").and_then(|rest| {
            let (when, rest) = rest.split_once(' ')?;
            Some((when == "boot", rest.split_once(' ')?.1))
        });
        let exported = rest
            .strip_prefix("export ")
            .and_then(|rest| rest.split_once('='))
            .filter(|(name, _)| *name != "PATH");
        if let Some((name, value)) = exported {
            let (value, after) = unquote(value);
            items.push(("variable", name.to_owned(), item([("value", Some(value))])));
            rest = after.strip_prefix('\n').unwrap_or(after);
        } else if let Some((every_boot, step)) =
            remembered.or(rest.strip_prefix("pl_step ").map(|rest| (false, rest)))
        {
            let (name, after) = unquote(step);
            let (line, after) = after.trim_start().split_once('\n').unwrap_or((after, ""));
            let (retries, command) = line.split_once(' ').unwrap_or_default();
            let retries = (retries != "0").then(|| retries.to_owned());
            items.push((
                "step",
                name,
                item([
                    ("runs", Some(command.to_owned())),
                    ("retries", retries),
                    ("every boot", every_boot.then(|| "true".to_owned())),
                ]),
            ));
            rest = after;
        } else {
            let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
            runner.extend([line, "\n"]);
            rest = after;
        }
    }
    items.push((
        "runner",
        PLAN_SCRIPT_PATH.to_owned(),
        Item { content: runner.into_bytes(), ..Item::default() },
    ));
    items
}
