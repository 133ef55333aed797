//! `swap`: a file that a step makes, and a unit that turns it on.

use crate::node::fields;
use crate::shell;
use crate::target::flatcar::config::Unit;
use crate::target::flatcar::{Lowering, Phase, systemd};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::yaml::Yaml;

pub fn lower(lowering: &mut Lowering<'_>) -> Option<()> {
    let value = lowering.get("swap")?;
    let map = fields::map(value, "swap", lowering.found)?;
    fields::only(map, "swap", &["filename", "size", "maxsize"], lowering.found);
    let filename = fields::text(map, "filename", lowering.found).unwrap_or("/swap.img");
    let path = lowering.path(filename, &value.at)?;
    let most = map.get("maxsize").map_or(Some(0), |size| mebibytes(size, lowering.found))?;
    let size = match map.get("size") {
        Some(size) if size.as_str() == Some("auto") => "auto".to_owned(),
        size => size.map_or(Some(0), |size| mebibytes(size, lowering.found))?.to_string(),
    };
    if size == "0" {
        lowering.found.note(
            Code::Ignored,
            &value.at,
            "as in cloud-init, no swap is made without a `size`",
        );
        return None;
    }
    let (name, contents) = unit(path.as_str(), "defaults");
    lowering.config.units.push(Unit::new(&name, Some(contents), &value.at));
    let make = shell::join(["make_swap", path.as_str(), &size, &most.to_string()]);
    let command =
        format!("{make} && {}", shell::join(["systemctl", "enable", "--now", "--", &name]));
    lowering.work.commands(
        Phase::Mounts,
        "swap",
        include_str!("../shell/swap.sh"),
        &[command],
        &value.at,
    );
    Some(())
}

/// A swap unit's name and contents.
pub fn unit(what: &str, options: &str) -> (String, String) {
    let contents = format!(
        "[Swap]\nWhat={}\nOptions={}\n\n[Install]\nWantedBy=swap.target\n",
        systemd::value(what),
        systemd::value(options)
    );
    (format!("{}.swap", systemd::unit_name(what)), contents)
}

/// Bytes, or a number with K, M, G or T, each a power of 1024. Rounded up.
fn mebibytes(size: &Yaml, found: &mut Diagnostics) -> Option<u64> {
    let written = fields::scalar(size, "size", found)?.trim().to_ascii_uppercase();
    let text = written.trim_end_matches('B').trim_end_matches('I');
    let (number, power) = ["K", "M", "G", "T"]
        .iter()
        .zip(1..)
        .find_map(|(unit, power)| Some((text.strip_suffix(unit)?, power)))
        .unwrap_or((text, 0));
    let mebibytes =
        number.trim().parse::<f64>().ok().map(|number| (number * 1024_f64.powi(power - 2)).ceil());
    let mebibytes = mebibytes.filter(|size| (0.0..1e9).contains(size)).map(|size| size as u64);
    if mebibytes.is_none() {
        found.error(Code::BadValue, &size.at, "this is no size", "write it like 2G, or in bytes");
    }
    mebibytes
}
