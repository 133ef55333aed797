//! One row of the table of keys.

use super::shape::Shape;

/// Why the script target refuses a key or a field.
pub const NEEDS_CLOUD_INIT: &str = "it takes cloud-init";

pub struct Key {
    pub name: &'static str,
    pub shape: Shape,
    pub description: &'static str,
    pub origin: Origin,
    /// `None` if cloud-init reads the key before it runs any module.
    pub module: Option<Module>,
    pub flatcar: Support,
    pub script: Support,
    /// On Flatcar its value ends up in files, where a placeholder can be filled in at boot.
    pub is_fillable: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    CloudInit,
    /// cloud-init's schema has dropped it. This is its place today.
    Retired(&'static str),
    Coreos,
    /// It never reaches the output.
    Pilotlight,
}

#[derive(Clone, Copy)]
pub struct Module {
    pub name: &'static str,
    pub stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Init,
    Config,
    Final,
}

/// What a target without cloud-init does with a key.
#[derive(Clone, Copy)]
pub enum Support {
    /// With what the manual adds, if anything.
    Converted(
        #[cfg_attr(not(test), expect(dead_code, reason = "a test writes the manual"))] &'static str,
    ),
    /// Nothing needs doing, for this reason.
    AlreadyTrue(&'static str),
    Refused(&'static str),
}

/// A key of cloud-init's that no other target supports, until its row says so.
pub const fn key(name: &'static str, shape: Shape, description: &'static str) -> Key {
    Key {
        name,
        shape,
        description,
        origin: Origin::CloudInit,
        module: None,
        flatcar: Support::Refused("it steers cloud-init, which Flatcar lacks"),
        script: Support::Refused(NEEDS_CLOUD_INIT),
        is_fillable: false,
    }
}

impl Key {
    pub const fn module(self, name: &'static str, stage: Stage) -> Self {
        Self { module: Some(Module { name, stage }), ..self }
    }

    pub const fn flatcar(self, flatcar: Support) -> Self {
        Self { flatcar, ..self }
    }

    pub const fn script(self, script: Support) -> Self {
        Self { script, ..self }
    }

    pub const fn fillable(self) -> Self {
        Self { is_fillable: true, ..self }
    }
}
