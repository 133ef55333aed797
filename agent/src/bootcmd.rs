//! cloud-init runs `bootcmd` itself, before the agent may even be there. This makes a step of the
//! Report from what that run has left.

use crate::entries::{self, End};
use crate::kept_log::{self, Bounded, TAIL_BYTES, end_of};
use crate::secrets;
use crate::store::Store;
use pilotlight_protocol::entries::{BOOTCMD_OFFSET, BOOTCMD_SCRIPT, CLOUD_INIT_OUTPUT, marker};
use pilotlight_protocol::report::{Outcome, StepReport};
use pilotlight_system::log::Log;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

pub const NAME: &str = "bootcmd";

/// This boot's run, which may not have ended.
pub fn now(store: &Store) -> Option<StepReport> {
    describe(&output(store)?)
}

/// The same once it has ended, with its output kept.
pub fn keep(store: &Store) -> Option<StepReport> {
    let output = output(store)?;
    let step = describe(&output).filter(|step| step.outcome.is_finished())?;
    let _ = kept_log::open(NAME, false, store).write_all(&output);
    Some(step)
}

fn describe(output: &[u8]) -> Option<StepReport> {
    let mut step =
        StepReport { outcome: Outcome::Running, attempts: 1, ..StepReport::pending(NAME, NAME) };
    let end = entries::add_to(&mut step, Path::new(BOOTCMD_SCRIPT), output);
    let failed = step.entries.iter().find(|entry| entry.outcome.is_failure());
    match end {
        Some(End::TimedOut { seconds }) => {
            (step.outcome, step.duration_ms) = (Outcome::TimedOut, seconds * 1000)
        }
        Some(End::Exited { duration_ms, .. }) => {
            step.outcome = if failed.is_some() { Outcome::Failed } else { Outcome::Succeeded };
            (step.exit_code, step.duration_ms) =
                (failed.map_or(Some(0), |entry| entry.exit_code), duration_ms);
        }
        None => {}
    }
    if step.outcome != Outcome::Succeeded {
        end_of(&String::from_utf8_lossy(output), TAIL_BYTES).clone_into(&mut step.log_tail);
    }
    entries::name_failure(&mut step);
    (!step.entries.is_empty()).then_some(step)
}

/// Its part of cloud-init's output, masked. That is empty on an image that sends the output elsewhere.
pub fn output(store: &Store) -> Option<Vec<u8>> {
    if !Path::new(BOOTCMD_SCRIPT).exists() {
        return None;
    }
    let (secrets, mut masked, mut no_echo) = (secrets::of_node(store), Vec::new(), io::sink());
    let mut bounded = Bounded::new(&mut masked, marker(NAME));
    let mut log = Log::new(&secrets, &mut no_echo).with_copy(&mut bounded);
    let _ = copy_output(&mut log);
    log.into_tail();
    let _ = bounded.flush();
    let text = String::from_utf8_lossy(&masked);
    let start = text.find(&marker(NAME)).unwrap_or(text.len());
    let own = text.get(start..).unwrap_or_default();
    Some(own.split(&format!("{}end", marker(NAME))).next().unwrap_or_default().into())
}

fn copy_output(log: &mut Log<'_>) -> io::Result<u64> {
    let offset = std::fs::read_to_string(BOOTCMD_OFFSET)?.trim().parse().unwrap_or_default();
    let mut file = File::open(CLOUD_INIT_OUTPUT)?;
    file.seek(SeekFrom::Start(offset))?;
    io::copy(&mut file.take(64 << 20), log)
}
