//! The checks that the author has declared.

use super::finding::{Fault, report};
use super::units;
use crate::attempt::Attempt;
use crate::console::say;
use crate::kept_log::Bounded;
use pilotlight_protocol::check::{Check, Probe};
use pilotlight_protocol::entries::marker;
use pilotlight_protocol::plan::Invocation;
use pilotlight_protocol::report::CheckReport;
use pilotlight_system::http::{self, HttpError};
use pilotlight_system::log::Log;
use pilotlight_system::redact::Secrets;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::io::{self, BufRead, BufReader};
use std::time::{Duration, Instant};

const PAUSE: Duration = Duration::from_millis(500);

pub fn check(
    check: &Check,
    environment: &BTreeMap<String, String>,
    secrets: &Secrets,
) -> CheckReport {
    let name = format!("{:.200}", secrets.mask_output(&check.probe.to_string()));
    say(format_args!("checking {name}"));
    let (start, within) = (Instant::now(), Duration::from_secs(check.within_seconds));
    let result = loop {
        // The last try gets a moment too, so that it tells why it fails, and not that time is up.
        let time = within.saturating_sub(start.elapsed()).max(Duration::from_secs(2));
        let result = match &check.probe {
            Probe::Unit(unit) => unit_is_active(unit),
            Probe::Port { number, is_udp } => port_is_open(*number, *is_udp),
            Probe::Http(url) => url_answers(url, time),
            Probe::File { path, contains } => file_is_there(path, contains.as_deref()),
            Probe::Run(shell) => command_succeeds(shell, time, environment, secrets),
        };
        if result.is_ok() || start.elapsed() >= within {
            break result;
        }
        std::thread::sleep(PAUSE);
    };
    let explain = |fault: Fault| Fault {
        reason: if fault.reason.starts_with("timed out") {
            fault.reason
        } else {
            format!("{}, after {}s", secrets.mask_output(&fault.reason), check.within_seconds)
        },
        log: if let Probe::Unit(unit) = &check.probe { units::journal(unit) } else { fault.log },
    };
    report(name, &check.source, result.map_err(explain))
}

/// A oneshot that has run to its end counts too.
fn unit_is_active(name: &str) -> Result<(), Fault> {
    let unit = units::show([name])
        .and_then(|mut units| units.pop())
        .ok_or_else(|| Fault::new("systemd does not answer"))?;
    let has_run =
        unit.get("Type") == "oneshot" && unit.get("ExecMainExitTimestampMonotonic") != "0";
    match unit.get("ActiveState") {
        "active" => Ok(()),
        "inactive" if has_run => Ok(()),
        _ if unit.get("LoadState") == "not-found" => Err(Fault::new("does not exist")),
        state => Err(Fault::new(format!("is {state}"))),
    }
}

/// The kernel's tables also show a server that listens on one address alone.
fn port_is_open(number: u16, is_udp: bool) -> Result<(), Fault> {
    let (table, listening) = if is_udp { ("udp", "07") } else { ("tcp", "0A") };
    let port = format!(":{number:04X}");
    for family in ["", "6"] {
        let Ok(sockets) = File::open(format!("/proc/net/{table}{family}")) else { continue };
        for line in BufReader::new(sockets).lines().map_while(Result::ok) {
            if let [_, local, _, state, ..] = line.split_whitespace().collect::<Vec<_>>().as_slice()
                && local.ends_with(&port)
                && *state == listening
            {
                return Ok(());
            }
        }
    }
    Err(Fault::new("nothing listens there"))
}

fn url_answers(url: &str, time: Duration) -> Result<(), Fault> {
    match http::status_of(url, time.min(Duration::from_secs(30))) {
        Ok(..400) => Ok(()),
        Ok(status) => Err(Fault::new(format!("answers with status {status}"))),
        // That error's own words are about the control plane.
        Err(HttpError::Transport(why)) => Err(Fault::new(format!("does not answer: {why}"))),
        Err(error) => Err(Fault::new(error.to_string())),
    }
}

fn file_is_there(path: &str, contains: Option<&str>) -> Result<(), Fault> {
    let metadata = fs::metadata(path).map_err(|_| Fault::new("does not exist"))?;
    let Some(text) = contains else { return Ok(()) };
    // Opening a pipe would wait for ever.
    let file = metadata
        .is_file()
        .then(|| File::open(path).ok())
        .flatten()
        .ok_or_else(|| Fault::new("cannot be read"))?;
    let mut lines = BufReader::new(file).split(b'\n').map_while(Result::ok);
    let is_found = lines.any(|line| String::from_utf8_lossy(&line).contains(text));
    if is_found { Ok(()) } else { Err(Fault::new("lacks the text of `contains`")) }
}

fn command_succeeds(
    shell: &str,
    time: Duration,
    environment: &BTreeMap<String, String>,
    secrets: &Secrets,
) -> Result<(), Fault> {
    let (mut no_echo, mut output) = (io::sink(), Vec::new());
    let mut kept = Bounded::new(&mut output, marker(shell));
    let log = Log::new(secrets, &mut no_echo).with_copy(&mut kept);
    let mut attempt = Attempt::new(environment, time, log);
    let result = attempt.invoke(&Invocation::new("sh", ["-c", shell]), None);
    // Each of these holds back the end of the output until it is told that no more will come.
    attempt.log.into_tail();
    let _ = kept.flush();
    let log = String::from_utf8_lossy(&output).into_owned();
    result.map_err(|error| Fault { reason: error.to_string(), log })
}
