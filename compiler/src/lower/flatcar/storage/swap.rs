//! `swap`: a file that a step makes, and a unit that turns it on.

use crate::lower::flatcar::config::Unit;
use crate::lower::flatcar::{Lowering, systemd};
use crate::lower::work::Phase;
use crate::model::swap::{Size, Swap};
use crate::shell;
use pilotlight_source::location::Location;

pub fn lower(Swap { filename, size, most_mebibytes, at }: &Swap, lowering: &mut Lowering<'_>) {
    let Some(path) = lowering.path(filename, at) else { return };
    let size = match size {
        Size::Auto => "auto".to_owned(),
        Size::Mebibytes(mebibytes) => mebibytes.to_string(),
    };
    let unit = unit(path.as_str(), "defaults", at);
    let make = shell::join(["make_swap", path.as_str(), &size, &most_mebibytes.to_string()]);
    let start = shell::join(["systemctl", "enable", "--now", "--", &unit.name]);
    lowering.config.units.push(unit);
    let functions = include_str!("../shell/swap.sh");
    lowering.work.commands(Phase::Mounts, "swap", functions, &[format!("{make} && {start}")], at);
}

pub fn unit(what: &str, options: &str, at: &Location) -> Unit {
    let contents = format!(
        "[Swap]\nWhat={}\nOptions={}\n\n[Install]\nWantedBy=swap.target\n",
        systemd::value(what),
        systemd::value(options)
    );
    Unit::new(&format!("{}.swap", systemd::unit_name(what)), Some(contents), at)
}
