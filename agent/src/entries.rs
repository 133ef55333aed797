//! What became of each entry of `runcmd` or `bootcmd`, from what their script has noted.

use crate::kept_log::{TAIL_BYTES, end_of};
use pilotlight_protocol::entries::{DOWNLOAD_FAILED, Entry, HEADER_START, events_path, marker};
use pilotlight_protocol::plan::{Action, Step};
use pilotlight_protocol::report::{EntryReport, Outcome, StepReport};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

/// Nobody reads far back in the log of an entry that worked.
const SUCCESS_TAIL_BYTES: usize = 256;
/// For all tails of one step, since the control plane limits the size of a Report.
const ALL_TAILS_BYTES: usize = 256 * 1024;
const MOST_WARNINGS: usize = 20;

/// The script of a step that has entries.
pub fn script_of(step: &Step) -> Option<&Path> {
    let Action::Run(run) = &step.action else { return None };
    run.arguments
        .last()
        .filter(|_| ["bootcmd", "runcmd"].contains(&step.name.as_str()))
        .map(Path::new)
}

/// How the script ended, as far as its own notes tell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Exited { status: i32, duration_ms: u64 },
    TimedOut { seconds: u64 },
}

/// Fills in the entries of a step whose own outcome is known, and names the one that failed. A script
/// from a compiler that listed no entries leaves the step as it is.
pub fn add_to(step: &mut StepReport, script: &Path, log: impl BufRead) -> Option<End> {
    let events = BufReader::new(File::open(events_path(&step.name)).ok()?);
    let listed = listed(BufReader::new(File::open(script).ok()?));
    let uptime = std::fs::read_to_string("/proc/uptime").unwrap_or_default();
    describe(step, &listed, events, log, milliseconds(uptime.split(' ').next().unwrap_or_default()))
}

pub fn listed(script: impl BufRead) -> Vec<Entry> {
    let comments = script.lines().map_while(Result::ok).take_while(|line| line.starts_with('#'));
    comments
        .filter_map(|line| serde_json::from_str(line.strip_prefix(HEADER_START)?).ok())
        .collect()
}

#[derive(Default)]
struct Run {
    began: u64,
    ended: Option<Ended>,
    /// By line.
    downloads: BTreeMap<usize, String>,
    /// Each line that failed while this entry ran, in order.
    lines: Vec<FailedLine>,
}

struct Ended {
    /// 0 for a test that was false.
    judged: i32,
    at: u64,
}

#[derive(PartialEq)]
struct FailedLine {
    source: String,
    status: i32,
}

#[derive(Default)]
struct Events {
    runs: BTreeMap<usize, Run>,
    end: Option<End>,
    ended_at: Option<u64>,
}

pub fn describe(
    step: &mut StepReport,
    listed: &[Entry],
    events: impl BufRead,
    log: impl BufRead,
    now: u64,
) -> Option<End> {
    let events = read_events(events, listed);
    let mut tails = tails(log, &marker(&step.name));
    let (mut room, mut warnings) = (ALL_TAILS_BYTES, Vec::new());
    step.entries.clear();
    for (index, entry) in listed.iter().enumerate() {
        let is_over = step.outcome.is_finished() || events.end.is_some();
        let mut report = EntryReport {
            source: entry.source.clone(),
            command: entry.command.clone(),
            outcome: if is_over { Outcome::Skipped } else { Outcome::Pending },
            exit_code: None,
            duration_ms: 0,
            reason: None,
            log_tail: String::new(),
        };
        if let Some(run) = events.runs.get(&entry.number) {
            let ended_at = run.ended.as_ref().map(|ended| ended.at).or(events.ended_at);
            report.duration_ms = ended_at.unwrap_or(now).saturating_sub(run.began);
            judge(run, entry, events.end, step, &mut report);
            let tail = tails.remove(&entry.number).unwrap_or_default();
            if let Some(status) =
                failed_download(&tail).filter(|_| report.outcome == Outcome::Succeeded)
            {
                report.outcome = Outcome::Failed;
                report.reason =
                    Some(format!("gave a shell a download that exited with status {status}"));
            }
            // The last line to fail is the one that has failed the entry.
            let is_told = report.outcome.is_failure()
                && run.lines.last().map(|line| line.status) == report.exit_code;
            for FailedLine { source, status } in
                run.lines.iter().take(run.lines.len().saturating_sub(is_told.into()))
            {
                warnings.push(format!("{}: the command at {source} exited with status {status}, and its entry went on", step.name));
            }
            if let Some(next) = listed
                .get(index + 1)
                .filter(|_| run.ended.is_none() && report.outcome == Outcome::Succeeded)
            {
                warnings.push(format!("{}: the entry at {} ended the script with status 0, so the entries from {} on never ran", step.name, entry.source, next.source));
            }
            let bytes = if report.outcome == Outcome::Succeeded {
                SUCCESS_TAIL_BYTES.min(room / 4)
            } else {
                TAIL_BYTES.min(room)
            };
            end_of(&tail, bytes).clone_into(&mut report.log_tail);
            room -= report.log_tail.len();
        }
        step.entries.push(report);
    }
    warnings.truncate(MOST_WARNINGS);
    step.warnings = warnings;
    if step.outcome == Outcome::Succeeded
        && step.entries.iter().any(|entry| entry.outcome.is_failure())
    {
        step.outcome = Outcome::Failed;
    }
    name_failure(step);
    events.end
}

/// Gives a step that has failed the reason of its first entry that did.
pub fn name_failure(step: &mut StepReport) {
    let failed = step.entries.iter().find(|entry| entry.outcome.is_failure());
    if let Some(EntryReport { reason: Some(reason), source, .. }) =
        failed.filter(|_| step.outcome.is_failure())
    {
        step.reason = Some(format!("{reason} at {source}"));
    }
}

/// A script that exits early leaves curl or wget with nobody to write to, which is no failure.
fn failed_download(log: &str) -> Option<&str> {
    let mut statuses =
        log.lines().filter_map(|line| line.strip_prefix(DOWNLOAD_FAILED)).map(str::trim);
    statuses.find(|status| !["3", "23", "141"].contains(status))
}

fn judge(run: &Run, entry: &Entry, end: Option<End>, step: &StepReport, report: &mut EntryReport) {
    report.exit_code = match (&run.ended, end) {
        (Some(ended), _) => Some(ended.judged),
        (None, Some(End::Exited { status, .. })) => Some(status),
        (None, _) => None,
    };
    let download = run.downloads.iter().find(|(_, result)| *result != "0");
    (report.outcome, report.reason) = match (report.exit_code, end) {
        (None, Some(End::TimedOut { seconds })) => {
            (Outcome::TimedOut, Some(format!("timed out after {seconds}s")))
        }
        (None, _) if step.outcome.is_failure() => (step.outcome, step.reason.clone()),
        (None, _) => (Outcome::Running, None),
        (Some(status), _) => match download {
            Some((line, result)) => {
                let what = if result == "empty" {
                    "was empty".to_owned()
                } else {
                    format!("exited with status {result}")
                };
                let place = if line_source(entry, *line) == entry.source {
                    String::new()
                } else {
                    format!(" on line {}", entry.lines.get(line).unwrap_or(line))
                };
                (Outcome::Failed, Some(format!("gave a shell a download{place} that {what}")))
            }
            None if status == 0 => (Outcome::Succeeded, None),
            None => (Outcome::Failed, Some(format!("exited with status {status}"))),
        },
    };
}

fn read_events(events: impl BufRead, listed: &[Entry]) -> Events {
    let mut read = Events::default();
    let (mut current, mut first_began) = (0, None);
    let number = |word: &str| word.parse::<usize>().unwrap_or_default();
    let status = |word: &str| word.parse::<i32>().unwrap_or(1);
    for line in events.lines().map_while(Result::ok) {
        let words: Vec<&str> = line.split(' ').collect();
        match (words.as_slice(), read.runs.get_mut(&current)) {
            (["begin", entry, at], _) => {
                current = number(entry);
                first_began.get_or_insert(milliseconds(at));
                read.runs.insert(current, Run { began: milliseconds(at), ..Run::default() });
            }
            (["end", _, judged, _, at], Some(run)) => {
                run.ended = Some(Ended { judged: status(judged), at: milliseconds(at) })
            }
            // A line of a function belongs to the entry that defines it.
            (["line", site, code, _], Some(run)) if run.lines.len() <= MOST_WARNINGS => {
                let (entry, line) = site.split_once(':').unwrap_or_default();
                let Some(entry) = listed.iter().find(|listed| listed.number == number(entry))
                else {
                    continue;
                };
                let failed =
                    FailedLine { source: line_source(entry, number(line)), status: status(code) };
                if !run.lines.contains(&failed) {
                    run.lines.push(failed);
                }
            }
            (["download", site, result], _) => {
                let (entry, line) = site.split_once(':').unwrap_or_default();
                if let Some(run) = read.runs.get_mut(&number(entry)) {
                    run.downloads.insert(number(line), (*result).to_owned());
                }
            }
            (["timeout", seconds], _) => {
                read.end = Some(End::TimedOut { seconds: seconds.parse().unwrap_or_default() })
            }
            (["exit", code, at], _) => {
                let at = *read.ended_at.insert(milliseconds(at));
                let duration_ms = at.saturating_sub(first_began.unwrap_or(at));
                read.end.get_or_insert(End::Exited { status: status(code), duration_ms });
            }
            _ => {}
        }
    }
    read
}

fn line_source(entry: &Entry, line: usize) -> String {
    match (entry.source.rsplit_once(':'), entry.lines.get(&line)) {
        (Some((file, _)), Some(line)) => format!("{file}:{line}"),
        _ => entry.source.clone(),
    }
}

/// `/proc/uptime` has hundredths of a second.
fn milliseconds(uptime: &str) -> u64 {
    uptime.replace('.', "").parse::<u64>().unwrap_or_default().saturating_mul(10)
}

/// The end of each entry's output, by its number. Of several attempts, the last counts.
fn tails(log: impl BufRead, marker: &str) -> BTreeMap<usize, String> {
    let (mut tails, mut current) = (BTreeMap::<usize, String>::new(), None);
    for line in log.split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line) + "\n";
        // The entry before may have printed no final newline.
        let (output, next) =
            line.split_once(marker).map_or((&*line, None), |(output, next)| (output, Some(next)));
        if let Some(tail) = current.and_then(|number| tails.get_mut(&number)) {
            tail.push_str(output);
            if tail.len() > 2 * TAIL_BYTES {
                *tail = end_of(tail, TAIL_BYTES).to_owned();
            }
        }
        if let Some(next) = next {
            current = next.trim().parse().ok();
            tails.extend(current.map(|number| (number, String::new())));
        }
    }
    tails
}

/// After a reboot the script's notes are gone, and only the log tells how far it had come.
pub fn last_begun(key: &str, script: &Path, log: impl BufRead) -> Option<String> {
    let number = *tails(log, &marker(key)).last_key_value()?.0;
    let listed = listed(BufReader::new(File::open(script).ok()?));
    Some(listed.into_iter().find(|entry| entry.number == number)?.source)
}
