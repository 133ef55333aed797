//! The units that a config delivers, and what its commands ask of them.

use super::{Known, Text, ordering, programs};
use crate::lower::flatcar::unit_name;
use crate::model::{File, Node, Platform};
use crate::review::check::scripts::{awaited_scripts, place_of};
use crate::shell::Call;
use crate::syntax::unit::{self, Setting, TYPES};
use pilotlight_protocol::file::{Mode, NodePath};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use std::collections::{BTreeMap, HashSet};

/// By name.
pub type Units = BTreeMap<String, Unit>;

#[derive(Default)]
pub struct Unit {
    /// Those of its own file and of its drop-ins, each at the author's line.
    pub settings: Vec<Setting>,
    /// If not, the config only adjusts it.
    pub is_delivered: bool,
    pub is_enabled: bool,
    may_gain_lines: bool,
}

/// What a call of `systemctl` or `service`, or an entry of `coreos.units`, does to one unit.
pub struct UnitAction {
    pub unit: String,
    pub enables: bool,
    /// It starts the unit, and waits for that, while cloud-init waits for the command.
    pub waits: bool,
    pub at: Location,
}

impl Unit {
    pub fn values(&self, key: &str) -> impl Iterator<Item = (&str, &Location)> {
        let settings = self.settings.iter().filter(move |setting| setting.key == key);
        settings
            .flat_map(|setting| setting.value.split_whitespace().map(|word| (word, &setting.at)))
    }

    pub fn value(&self, key: &str) -> &str {
        self.values(key).last().map_or("", |(word, _)| word)
    }
}

pub fn check(
    texts: &[Text<'_>],
    node: &Node,
    platform: Platform,
    known: &Known<'_>,
    found: &mut Diagnostics,
) {
    let own_files = coreos_files(node);
    let coreos = own_files.iter().filter_map(|file| {
        Some(Text { file, text: str::from_utf8(&file.content).ok()?, is_whole: true })
    });
    let coreos: Vec<Text<'_>> = coreos.collect();
    let with_drop_ins: HashSet<&str> = texts
        .iter()
        .chain(&coreos)
        .filter_map(|text| unit_of(text.file))
        .filter(|(_, is_drop_in)| *is_drop_in)
        .map(|(name, _)| name)
        .collect();
    let mut units = Units::new();
    for text in texts.iter().chain(&coreos) {
        let Some((name, is_drop_in)) = unit_of(text.file) else { continue };
        let mut inner = Diagnostics::default();
        let settings = unit::parse(text.text, &mut inner);
        let may_gain_lines = known.may_gain_lines(text);
        let is_whole = text.is_whole && !is_drop_in && !with_drop_ins.contains(name);
        unit::check(&settings, name.rsplit('.').next().unwrap_or_default(), is_whole, &mut inner);
        check_mount_name(name, &settings, &mut inner);
        if is_drop_in {
            check_second_start(&settings, &mut inner);
        }
        known.report(text, inner, found);
        let unit = units.entry(name.to_owned()).or_default();
        unit.may_gain_lines |= may_gain_lines;
        unit.is_delivered |= !is_drop_in && !text.file.append;
        unit.settings.extend(
            settings
                .into_iter()
                .map(|setting| Setting { at: text.file.text_at().within(&setting.at), ..setting }),
        );
    }
    if units.is_empty() {
        return;
    }
    let actions = actions(node);
    for action in actions.iter().filter(|action| action.enables) {
        enable(action, &mut units, found);
    }
    programs::check(&units, node, platform, found);
    ordering::check(&units, &actions, platform, found);
}

/// The unit's name, and whether the file is a drop-in of it.
fn unit_of(file: &File) -> Option<(&str, bool)> {
    let (_, below) = file.path.as_str().split_once("/systemd/system/")?;
    let (name, is_drop_in) = match below.split_once(".d/") {
        Some((name, own)) if own.ends_with(".conf") => (name, true),
        _ => (below, false),
    };
    (!name.contains('/')
        && TYPES.contains(&name.rsplit('.').next()?)
        && (is_drop_in || name.contains('.')))
    .then_some((name, is_drop_in))
}

fn coreos_files(node: &Node) -> Vec<File> {
    let mut files = Vec::new();
    for unit in node.coreos_units() {
        let mut add = |name: String, content: &str, at: &Location| {
            let path = NodePath::try_from(format!("/etc/systemd/system/{name}"));
            files.extend(path.map(|path| File::plain(path, content, Mode::PUBLIC, at)));
        };
        if let Some(contents) = &unit.contents {
            add(unit.name.clone(), contents, &unit.contents_at);
        }
        for drop_in in &unit.drop_ins {
            add(
                format!("{}.d/{}", unit.name, drop_in.name),
                &drop_in.contents,
                &drop_in.contents_at,
            );
        }
    }
    files
}

fn check_mount_name(name: &str, settings: &[Setting], found: &mut Diagnostics) {
    let Some(point) = unit::last(settings, "Mount", "Where")
        .filter(|point| !point.value.contains(['%', '"', '\\']))
    else {
        return;
    };
    let needed = format!("{}.mount", unit_name(&point.value));
    if name != needed {
        let message = "systemd refuses a mount whose unit is not named for its `Where`";
        found.error(Code::BadSyntax, &point.at, message, format!("call the file `{needed}`"));
    }
}

/// We do not know the unit's type, and a oneshot may have several.
fn check_second_start(settings: &[Setting], found: &mut Diagnostics) {
    if let Some(first) = settings
        .iter()
        .find(|setting| setting.key == "ExecStart")
        .filter(|first| !first.value.is_empty())
    {
        let message = "this adds to the unit's own `ExecStart`, and only a oneshot may have two";
        found.warning(Code::BadSyntax, &first.at, message, "put an empty `ExecStart=` before it");
    }
}

fn actions(node: &Node) -> Vec<UnitAction> {
    let mut actions = Vec::new();
    for (command, syntax) in node.commands.lists().flat_map(|list| list.with_syntax()) {
        for call in &syntax.calls {
            add_actions(call, &command.at, &mut actions);
        }
    }
    for (script, text_at) in awaited_scripts(node) {
        for call in &script.calls {
            add_actions(call, text_at, &mut actions);
        }
    }
    for unit in node
        .coreos
        .iter()
        .flat_map(|coreos| &coreos.units)
        .flat_map(|units| &units.value)
        .filter(|unit| unit.enable)
    {
        actions.push(UnitAction {
            unit: unit.name.clone(),
            enables: true,
            waits: false,
            at: unit.at.clone(),
        });
    }
    actions
}

fn add_actions(call: &Call, text_at: &Location, actions: &mut Vec<UnitAction>) {
    let words: Vec<&String> = call.arguments.iter().filter(|word| !word.starts_with('-')).collect();
    let (verb, words) = match (call.name(), words.as_slice()) {
        ("systemctl", [verb, units @ ..]) if !call.has_argument("--user") => (*verb, units),
        ("service", [unit, verb]) => (*verb, std::slice::from_ref(unit)),
        _ => return,
    };
    let enables = verb == "enable";
    let starts =
        ["start", "restart"].contains(&verb.as_str()) || (enables && call.has_argument("--now"));
    let waits = starts && !call.has_argument("--no-block") && !call.context.is_in_background;
    for word in words {
        let name = word.rsplit('/').next().unwrap_or(word);
        let has_type = name.rsplit_once('.').is_some_and(|(_, kind)| TYPES.contains(&kind));
        let unit = if has_type { name.to_owned() } else { format!("{name}.service") };
        actions.push(UnitAction { unit, enables, waits, at: place_of(call, text_at) });
    }
}

fn enable(action: &UnitAction, units: &mut Units, found: &mut Diagnostics) {
    let stem = action.unit.trim_end_matches(".service");
    let is_triggered = ["timer", "socket", "path"]
        .iter()
        .any(|kind| units.contains_key(&format!("{stem}.{kind}")));
    let Some(unit) = units.get_mut(&action.unit) else { return };
    unit.is_enabled = true;
    let installs = ["WantedBy", "RequiredBy", "UpheldBy", "Alias", "Also"];
    let is_installed = unit
        .settings
        .iter()
        .any(|setting| setting.section == "Install" && installs.contains(&setting.key.as_str()));
    if unit.is_delivered && !unit.may_gain_lines && !is_installed && !is_triggered {
        let message = format!(
            "{} has no `WantedBy` in an `[Install]` section, so enabling it does nothing",
            action.unit
        );
        found.error(
            Code::NotEnabled,
            &action.at,
            message,
            "add `[Install]` and `WantedBy=multi-user.target` to it, or only start it",
        );
    }
}
