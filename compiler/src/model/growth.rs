//! `growpart` and `resize_rootfs`.

use super::shape::Quirk::OneOrMany;
use super::shape::Shape::{self, Either, Flag, Map, Old, With, Word};
use super::shape::TEXTS;
use pilotlight_source::fields::{self, Fields};
use pilotlight_source::location::Located;
use pilotlight_source::yaml::Yaml;

const MODE: Shape =
    Either(&[Word(&["auto", "growpart", "gpart", "off"]), Old(&Flag, "'off', in quotes")]);
pub const GROWPART: Shape = Map(
    &[("mode", MODE), ("devices", With(OneOrMany, &TEXTS)), ("ignore_growroot_disabled", Flag)],
    &[],
);
pub const RESIZE_ROOTFS: Shape = Either(&[Flag, Word(&["noblock"])]);

/// No target grows anything itself, so all that matters is whether its image does what is asked.
pub struct Growth {
    pub growpart: Option<Located<Grows>>,
    pub resize_rootfs: Option<Located<Grows>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grows {
    Nothing,
    Root,
    OtherDevices,
}

pub fn parse(top: &Fields<'_>) -> Growth {
    Growth {
        growpart: top.get("growpart").map(grows),
        resize_rootfs: top.get("resize_rootfs").map(grows),
    }
}

fn grows(value: &Yaml) -> Located<Grows> {
    let switch = value.get("mode").unwrap_or(value);
    let devices = value.get("devices").map(fields::one_or_many).unwrap_or_default();
    let grows = if switch.spelling().and_then(fields::truth) == Some(false) {
        Grows::Nothing
    } else if devices.iter().all(|device| device.as_str() == Some("/")) {
        Grows::Root
    } else {
        Grows::OtherDevices
    };
    Located::new(grows, &value.at)
}
