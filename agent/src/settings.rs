//! Settings come from the environment, else the kernel command line, else a file.

use crate::error::Error;
use crate::store::{Store, read_if_present};
use pilotlight_protocol::plan::SETTINGS_PATH;
use pilotlight_source::location::Location;
use pilotlight_source::text;
use pilotlight_system::duration;
use pilotlight_system::http::{self, JOIN_TOKEN};
use pilotlight_system::seal::Ticket;
use std::path::Path;
use std::time::Duration;

/// For a baked image. What `pilotlight build` says comes before it.
const IMAGE_PATH: &str = "/etc/pilotlight/agent.conf";
const USUAL_WAIT: Duration = Duration::from_secs(600);

/// `PILOTLIGHT_REPORT_URL` is `pilotlight.report_url` on the kernel command line.
pub fn get(name: &str, store: &Store) -> Result<Option<String>, Error> {
    let kernel_name = name.to_ascii_lowercase().replacen('_', ".", 1);
    let command_line = kernel_command_line();
    let mut value =
        std::env::var(name).ok().or_else(|| find(&kernel_name, command_line.split_whitespace()));
    for path in [&store.path(SETTINGS_PATH), Path::new(IMAGE_PATH)] {
        if value.is_none() {
            value = from_file(name, path)?;
        }
    }
    Ok(value.filter(|value| !value.is_empty()))
}

fn from_file(name: &str, path: &Path) -> Result<Option<String>, Error> {
    let Some(bytes) = read_if_present(path)? else { return Ok(None) };
    let text = text::decode(&bytes, &Location::new(path.to_string_lossy()))
        .map_err(|error| Error::Refused(format!("{}: {error}", error.at)))?;
    Ok(find(name, text.lines()))
}

/// A sealed build has a ticket where another has the join token. No token from elsewhere can stand in for it.
pub fn ticket_or_join_token(store: &Store) -> Result<Option<String>, Error> {
    let built_in = from_file(JOIN_TOKEN, &store.path(SETTINGS_PATH))?;
    match built_in.filter(|text| Ticket::parse(text).is_some()) {
        Some(ticket) => Ok(Some(ticket)),
        None => Ok(http::token(JOIN_TOKEN, get(JOIN_TOKEN, store)?)?),
    }
}

/// In a container, `/proc/cmdline` is the host's. So this reads init's arguments there, as systemd
/// and cloud-init do.
fn kernel_command_line() -> String {
    let is_container = Path::new("/run/systemd/container").exists();
    let path = if is_container { "/proc/1/cmdline" } else { "/proc/cmdline" };
    std::fs::read_to_string(path).unwrap_or_default().replace('\0', " ")
}

/// The last `name=value` among the entries.
fn find<'a>(name: &str, entries: impl DoubleEndedIterator<Item = &'a str>) -> Option<String> {
    let assignments = entries
        .rev()
        .filter_map(|entry| entry.trim().trim_start_matches("export ").split_once('='));
    let (_, value) =
        assignments.into_iter().find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?;
    Some(value.split(" #").next().unwrap_or(value).trim().trim_matches(['"', '\'']).to_owned())
}

pub fn wait_timeout(flag: Option<Duration>, store: &Store) -> Result<Duration, Error> {
    flag.map_or_else(|| time("PILOTLIGHT_WAIT_TIMEOUT", USUAL_WAIT, store), Ok)
}

pub fn time(name: &str, usual: Duration, store: &Store) -> Result<Duration, Error> {
    let Some(text) = get(name, store)? else { return Ok(usual) };
    duration::parse(&text).map_err(|rule| Error::Refused(format!("{name}: {rule}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_assignments_as_people_write_them() {
        for text in ["A=x=1", "# A=no\nA=old\n  export a = \"x=1\"  # why\n#A=no", "A='x=1'\nAB=2"]
        {
            assert_eq!(find("A", text.lines()).as_deref(), Some("x=1"), "{text}");
        }
    }
}
