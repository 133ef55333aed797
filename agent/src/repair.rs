//! `pilotlight-agent retry` and `check`. A node that has been put right says so, and keeps its earlier
//! failure in view.

use crate::attempt::Attempt;
use crate::checks::{self, Occasion};
use crate::cloud_init::messages;
use crate::console::say;
use crate::error::Error;
use crate::record::{self, Message, Record};
use crate::store::Store;
use crate::{apply, bootcmd, identity, report, reporter, secrets, status, steps};
use pilotlight_protocol::check::Implied;
use pilotlight_protocol::entries::BOOTCMD_SCRIPT;
use pilotlight_protocol::plan::{Action, Invocation, PLAN_PATH, Plan, Step};
use pilotlight_protocol::report::{Outcome, StepReport};
use pilotlight_system::duration::LONGEST_SECONDS;
use pilotlight_system::log::Log;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

/// cloud-init's other modules may append to a file twice or wipe a disk, so they have to be named.
const SAFE_TO_REPEAT: [&str; 2] = ["package_update_upgrade_install", bootcmd::NAME];
const FILES_MODULE: &str = "write_files";

pub fn retry(only: Option<&str>, store: &Store) -> Result<bool, Error> {
    let judged = report::judge(store)?;
    refuse_while_provisioning(store)?;
    let failed_steps: Vec<&StepReport> =
        judged.report.steps.iter().filter(|step| step.outcome.is_failure()).collect();
    let mut names: Vec<String> = failed_steps.iter().map(|step| step.name.clone()).collect();
    names.extend(judged.cloud_init_errors.iter().filter_map(|error| messages::module(&error.text)));
    // cloud-init only warns of a file that it cannot fetch.
    let lacks_files = judged
        .report
        .checks
        .iter()
        .any(|check| check.outcome.is_failure() && checks::is_about_files(check));
    let files_module = (lacks_files && judged.report.cloud_init.is_some()).then_some(FILES_MODULE);
    names.extend(files_module.map(str::to_owned));
    let is_named =
        |name: &str| only.is_some_and(|only| only == name || only.replace('-', "_") == name);
    if let Some(only) = only.filter(|_| !names.iter().any(|name| is_named(name))) {
        let failed = if names.is_empty() {
            "nothing has".to_owned()
        } else {
            format!("these have: {}", names.join(", "))
        };
        return Err(Error::Refused(format!("no step or module `{only}` has failed; {failed}")));
    }

    let is_wanted = |name: &str| only.is_none() || is_named(name);
    if let Some(step) =
        failed_steps.iter().find(|step| step.name == bootcmd::NAME && is_wanted(&step.name))
    {
        retry_bootcmd(step.failure(), store)?;
    }
    for error in &judged.cloud_init_errors {
        let Some(module) = messages::module(&error.text) else { continue };
        if is_named(&module) || (only.is_none() && SAFE_TO_REPEAT.contains(&module.as_str())) {
            retry_module(&module, Some(&error.text), store)?;
        } else if only.is_none() {
            say(format_args!(
                "cloud-init's module {module} runs again only if you name it: `retry {module}`"
            ));
        }
    }
    let has_error = |module: &str| {
        judged
            .cloud_init_errors
            .iter()
            .any(|error| messages::module(&error.text).as_deref() == Some(module))
    };
    if let Some(module) = files_module.filter(|module| is_named(module) && !has_error(module)) {
        retry_module(module, None, store)?;
    }
    if store.path(PLAN_PATH).exists() {
        apply::retry(&is_wanted, store)?;
    }
    check(store)
}

pub fn check(store: &Store) -> Result<bool, Error> {
    report::judge(store)?;
    refuse_while_provisioning(store)?;
    let lock = store.lock()?;
    checks::after_steps(Occasion::Repair, Some(Implied::default()), store)?;
    drop(lock);
    let is_well = status::show(store, false)?;
    reporter::send_now(store);
    Ok(is_well)
}

/// Checks would judge a node that is half set up, and a step that asked for them would wait for itself.
fn refuse_while_provisioning(store: &Store) -> Result<(), Error> {
    if store.is_locked(crate::wait::JUDGING_LOCK) || store.hold_idle().is_none() {
        return Err(Error::Refused(
            "provisioning is still at work; `wait` returns when it has ended".to_owned(),
        ));
    }
    Ok(())
}

/// Under cloud-init, `bootcmd` is no step of the Plan, and this boot has left its script.
fn retry_bootcmd(failure: String, store: &Store) -> Result<(), Error> {
    if !Path::new(BOOTCMD_SCRIPT).exists() {
        return Ok(());
    }
    let step = Step {
        name: bootcmd::NAME.to_owned(),
        source: bootcmd::NAME.to_owned(),
        timeout_seconds: LONGEST_SECONDS,
        retries: 0,
        early: true,
        every_boot: false,
        required: false,
        action: Action::Run(Invocation::new("sh", [BOOTCMD_SCRIPT])),
    };
    let environment = BTreeMap::from([("INSTANCE_ID".to_owned(), record::instance_id(store))]);
    let plan = Plan {
        version: 1,
        fail_fast: false,
        environment,
        steps: Vec::new(),
        files: Vec::new(),
        checks: Vec::new(),
        aliases: BTreeMap::new(),
    };
    let mut report = StepReport { attempts: 1, ..StepReport::pending(&step.name, &step.source) };
    let _lock = store.lock()?;
    say(format_args!("running {}", step.name));
    steps::attempt(&step, &plan, &secrets::of_node(store), store, &mut report);
    Record::update(store, |record| {
        if report.outcome == Outcome::Succeeded {
            record.note_retry(bootcmd::NAME, failure);
            record
                .cloud_init
                .repaired
                .push(Message { text: bootcmd::NAME.to_owned(), boot_id: identity::boot_id() });
        }
        record.cloud_init.bootcmd = Some(report);
        record.cloud_init.bootcmd_boot_id = identity::boot_id();
    })
}

/// It holds no lock, since the module `scripts_user` runs `apply`.
fn retry_module(module: &str, error: Option<&str>, store: &Store) -> Result<(), Error> {
    let (secrets, environment, mut echo) =
        (secrets::of_node(store), BTreeMap::new(), std::io::stdout());
    let mut attempt = Attempt::new(
        &environment,
        Duration::from_secs(LONGEST_SECONDS),
        Log::new(&secrets, &mut echo),
    );
    say(format_args!("running cloud-init's module {module}"));
    let result = attempt.tool("cloud-init", &["single", "--name", module, "--frequency", "always"]);
    attempt.log.into_tail();
    if let Err(error) = result {
        say(format_args!("failed {module} ({error})"));
        return Ok(());
    }
    Record::update(store, |record| {
        record.checks.boot_id.clear();
        record.repaired.extend(error.map(str::to_owned));
        record
            .cloud_init
            .repaired
            .push(Message { text: module.to_owned(), boot_id: identity::boot_id() });
    })
}
