//! Names a place in the config for the node's Report.

use pilotlight_source::location::Location;

/// Relative to the config, so that output is the same in any checkout.
pub fn of(at: &Location) -> String {
    let path = &*at.file;
    let start = ["built-in:", "cloud.d/", "write_files/"].iter().find_map(|part| path.find(part));
    let file = match start {
        Some(start) => path.get(start..).unwrap_or(path),
        None => path.rsplit('/').next().unwrap_or(path),
    };
    match at.position {
        Some(position) => format!("{file}:{}", position.line),
        None => file.to_owned(),
    }
}
