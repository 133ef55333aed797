//! Copies what cloud-init knows into the record, before a reboot or a `cloud-init clean` can lose it.

use crate::cloud_init::history::{self, History, Situation};
use crate::cloud_init::{self, lost_writes, messages};
use crate::error::Error;
use crate::record::{CloudInitRecord, Record, remember};
use crate::state::{WaitResult, Waited};
use crate::store::Store;
use crate::{bootcmd, identity};
use pilotlight_protocol::plan::PLAN_PATH;

/// Saves what cloud-init has logged so far, before a step can reboot the node. It does so only while
/// cloud-init is still at work, as when its last stage runs `apply`.
pub fn before_steps(store: &Store) -> Result<(), Error> {
    if cloud_init::findings().is_none_or(|findings| findings.finished) {
        return Ok(());
    }
    Record::update(store, |record| {
        let is_first_time = !record.cloud_init.has_run;
        let history = read_history(record, store);
        // An image may keep its logs in memory, and so lose an earlier boot's errors.
        if is_first_time && !history.unaccounted.is_empty() && lost_writes::error().is_none() {
            let names: Vec<&str> = history.unaccounted.iter().map(String::as_str).collect();
            let text = format!(
                "its log does not say how these modules ended in an earlier boot: {}",
                names.join(", ")
            );
            remember(
                &mut record.cloud_init.warnings,
                [messages::plain(&text)],
                &identity::boot_id(),
            );
        }
        add(history, &mut record.cloud_init, store);
    })
}

/// Once cloud-init has ended, or has turned out not to run.
pub fn after_wait(result: &WaitResult, store: &Store) -> Result<(), Error> {
    Record::update(store, |record| {
        if !record.cloud_init.has_run {
            // No step has run, so nothing has been synced yet.
            store.sync_node();
        }
        // `status.json` has each message in full, and the log only its first line. `remember` keeps
        // the version that it sees first, so these go before those of the log.
        if cloud_init::findings().is_some() {
            remember(&mut record.cloud_init.errors, result.errors.clone(), &identity::boot_id());
            remember(
                &mut record.cloud_init.warnings,
                result.warnings.clone(),
                &identity::boot_id(),
            );
        }
        let history = read_history(record, store);
        add(history, &mut record.cloud_init, store);
    })
}

/// For `apply --afresh`.
pub fn forget(store: &Store) -> Result<(), Error> {
    store.remove::<Record>()?;
    Record::update(store, |record| {
        record.cloud_init.forgotten_until = read_history(record, store).last_boot_line;
        record.cloud_init.has_run = !record.cloud_init.forgotten_until.is_empty();
        record.cloud_init.bootcmd_boot_id = identity::boot_id();
    })
}

/// For a node that cloud-init has given another config. What went wrong with the old one counts no
/// more. The log's history begins where cloud-init started afresh, so it has all that still does.
pub fn forget_earlier_config(store: &Store) -> Result<(), Error> {
    match store.load::<Waited>()? {
        Some(waited) if waited.boot_id == identity::boot_id() => {
            store.save(&Waited { earlier_errors: Vec::new(), ..waited })?;
        }
        _ => store.remove::<Waited>()?,
    }
    Record::update(store, |record| {
        let history = read_history(record, store);
        let CloudInitRecord { has_run, forgotten_until, .. } =
            std::mem::take(&mut record.cloud_init);
        record.cloud_init = CloudInitRecord { has_run, forgotten_until, ..Default::default() };
        record.repaired.clear();
        record.repaired_steps.clear();
        add(history, &mut record.cloud_init, store);
    })
}

fn read_history(record: &Record, store: &Store) -> History {
    history::read(&Situation {
        instance_id: &record.instance_id,
        has_plan: store.path(PLAN_PATH).exists(),
        runs_now: cloud_init::runs_in_this_boot(),
        forgotten_until: &record.cloud_init.forgotten_until,
    })
}

fn add(history: History, record: &mut CloudInitRecord, store: &Store) {
    let boot_id = identity::boot_id();
    record.has_run |= cloud_init::runs_in_this_boot();
    for (messages, boot_id) in [(history.earlier, ""), (history.current, boot_id.as_str())] {
        remember(&mut record.errors, messages.errors, boot_id);
        remember(&mut record.warnings, messages.warnings, boot_id);
    }
    if record.forgotten_until.is_empty() {
        remember(&mut record.errors, lost_writes::error(), "");
    }
    for warning in history.explained {
        if !record.explained.contains(&warning) {
            record.explained.push(warning);
        }
    }
    let has_failed = record.bootcmd.as_ref().is_some_and(|step| step.outcome.is_failure());
    if record.bootcmd_boot_id != boot_id
        && !has_failed
        && let Some(step) = bootcmd::keep(store)
    {
        (record.bootcmd, record.bootcmd_boot_id) = (Some(step), boot_id);
    }
}
