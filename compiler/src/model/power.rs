//! `power_state`.

use super::commands::Command;
use super::problems::Problems;
use super::shape::Shape::{self, Any, Either, Flag, Form, List, Map, Old, Text, Whole, Word};
use super::shape::{FieldShapes, is_digits};
use pilotlight_source::diagnostic::Code;
use pilotlight_source::fields::Fields;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::Value;

const MODES: &[&str] = &["poweroff", "reboot", "halt"];
const FIELDS: FieldShapes = &[
    ("mode", Word(MODES)),
    ("message", Text),
    ("timeout", Whole),
    ("delay", Either(&[Whole, Word(&["now"]), Old(&Form(is_minutes, "5"), "a number of minutes")])),
    ("condition", Either(&[Text, Flag, List(&Any)])),
];
pub const SHAPE: Shape = Map(FIELDS, &["mode"]);

pub struct Power {
    /// One of `MODES`, each of which is a verb of `systemctl` too.
    pub mode: &'static str,
    pub delay_minutes: u32,
    pub message: Option<String>,
    /// A command that has to succeed first.
    pub condition: Option<Command>,
    pub at: Location,
}

fn is_minutes(text: &str) -> bool {
    is_digits(text.strip_prefix('+').unwrap_or(text))
}

/// `None` also for `condition: false`.
pub fn parse(top: &Fields<'_>, problems: &mut Problems) -> Option<Power> {
    let map = problems.fields(top.get("power_state")?, "power_state")?;
    let (mode, delay) = (problems.text(&map, "mode"), problems.text(&map, "delay"));
    let message = problems.text(&map, "message").map(|message| message.value);
    let condition = map.get("condition");
    // This is how long cloud-init waits for itself to end. Elsewhere ours is the last step anyway.
    map.get("timeout");
    problems.finish(&map, FIELDS);

    let Some(written) = mode else {
        let fix = "add it, as reboot, poweroff or halt";
        problems.lost.error(Code::BadValue, map.at, "`power_state` has no `mode`", fix);
        return None;
    };
    let Some(mode) = MODES.iter().find(|mode| **mode == written.value) else {
        let (message, fix) = ("`power_state` has no such mode", "use reboot, poweroff or halt");
        problems.lost_in(&written.value).error(Code::BadValue, &written.at, message, fix);
        return None;
    };
    let mut delay_minutes = 0;
    if let Some(delay) = delay.filter(|delay| delay.value != "now") {
        let Ok(minutes) = delay.value.parse() else {
            let fix = "give `now` or a number of minutes";
            problems.lost_in(&delay.value).error(
                Code::BadValue,
                &delay.at,
                "this is no delay",
                fix,
            );
            return None;
        };
        delay_minutes = minutes;
    }
    let condition = match condition {
        Some(value) if value.value == Value::Bool(false) => return None,
        Some(value) if value.value != Value::Bool(true) => {
            Some(problems.lost.take(Command::parse(value, "condition", 1))?)
        }
        _ => None,
    };
    Some(Power { mode, delay_minutes, message, condition, at: map.at.clone() })
}
