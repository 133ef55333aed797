//! The step that trades the node's ticket for the key to its secrets, and puts them in place. Every part
//! of it can be done twice, so a reboot may interrupt it anywhere.

use crate::attempt::Attempt;
use crate::enrolment::{self, Enrolment};
use crate::error::{Error, IoContext};
use crate::store::{Store, Stored, read_if_present};
use crate::verify::Baseline;
use crate::{accounts, identity, record, settings, systemd};
use pilotlight_protocol::fleet::{KeyAnswer, KeyRequest};
use pilotlight_protocol::plan::Plan;
use pilotlight_protocol::sealed::{Contents, PlanPart, SEALED_PATH, SealedFile};
use pilotlight_protocol::versioned::Versioned;
use pilotlight_system::atomic::Draft;
use pilotlight_system::{http, seal};
use serde::{Deserialize, Serialize};
use std::fs;
use std::io::Write;
use std::os::unix::fs::{chown, fchown};
use std::path::Path;
use std::time::Duration;

/// Half of the daemon's wait, so that the node fails with this reason and does not merely time out.
const USUAL_PATIENCE: Duration = Duration::from_secs(300);
/// The pauses stop growing after so many failures, since the whole boot is waiting.
const LONGEST_PAUSE_AFTER: u32 = 3;
const MOST_LINKS: usize = 40;

/// What later boots and repairs need of the sealed data, without asking for the key again.
#[derive(Serialize, Deserialize)]
struct Unsealed {
    version: u32,
    /// Of the sealed data.
    sha256: String,
    plan: PlanPart,
}

impl Versioned for Unsealed {
    const NAME: &'static str = "record of the secrets";
    const VERSION: u32 = 1;
}

impl Stored for Unsealed {
    const FILE: &'static str = "unsealed.json";
}

/// The Plan with its sealed part, if that has been opened, and with each variable under all its names.
pub fn whole_plan(mut plan: Plan, store: &Store) -> Result<Plan, Error> {
    if let Some(sha256) = plan.sealed()
        && let Some(unsealed) = store.load::<Unsealed>()?
        && unsealed.sha256 == sha256
    {
        for (name, value) in unsealed.plan.environment {
            plan.environment.insert(name, value);
        }
        plan.checks = unsealed.plan.checks;
    }
    Ok(plan.with_aliases_resolved())
}

pub fn run(sha256: &str, store: &Store, attempt: &mut Attempt<'_>) -> Result<(), Error> {
    let path = store.path(SEALED_PATH);
    let sealed = fs::read(&path).context("read", &path)?;
    // This comes first, so that no ticket is spent on data that could never be opened.
    if pilotlight_system::digest::sha256(&sealed) != sha256 {
        return Err(Error::Refused(format!("{} is damaged", path.display())));
    }
    let bytes = seal::open(&fetch_key(store, attempt)?, sealed).ok_or_else(|| {
        Error::Refused("the key for this node's ticket does not open its secrets".to_owned())
    })?;
    let Contents { plan, files, follows_links, .. } =
        Contents::from_bytes(&bytes).map_err(|source| Error::Format { path, source })?;
    for file in &files {
        place(file, follows_links)?;
        attempt.say(&format!("wrote {}", file.path));
    }
    reload_what_reads(&files, attempt);
    store.save(&Unsealed { version: Unsealed::VERSION, sha256: sha256.to_owned(), plan })?;
    // If an earlier attempt failed, the baseline of `verify` lists these files as missing.
    store.remove::<Baseline>()
}

fn fetch_key(store: &Store, attempt: &mut Attempt<'_>) -> Result<String, Error> {
    let url = settings::get(http::REPORT_URL, store)?.unwrap_or_default();
    if http::is_exposed(&url) {
        let reason = "the key to the secrets would cross the network in the clear; use an https:// report URL";
        return Err(Error::Refused(reason.to_owned()));
    }
    let (http, ticket) = (enrolment::client(&url, store)?, settings::ticket_or_join_token(store)?);
    let patience = settings::time("PILOTLIGHT_SEAL_TIMEOUT", USUAL_PATIENCE, store)?;
    let node_key = stored_node_key(store)?;
    let request = serde_json::to_vec(&KeyRequest { node: identity::node_name() })?;
    let mut failures = 0;
    loop {
        let answer =
            http.request("POST", "/api/v1/enrol", Some(&node_key), ticket.as_deref(), &request);
        let error = match answer {
            Ok(json) => return Ok(serde_json::from_slice::<KeyAnswer>(&json)?.key),
            Err(error) => error,
        };
        if !error.is_temporary()
            || attempt.start.elapsed() >= patience
            || systemd::is_shutting_down()
        {
            let seconds = attempt.start.elapsed().as_secs();
            let reason = format!("got no key to the secrets in {seconds}s: {error}");
            return Err(Error::Refused(reason));
        }
        failures += 1;
        if u32::is_power_of_two(failures) {
            attempt.say(&format!("{error}; trying again (attempt {failures})"));
        }
        std::thread::sleep(enrolment::backoff(failures.min(LONGEST_PAUSE_AFTER)));
    }
}

/// The ticket will belong to this key, so the key has to outlast a power cut.
fn stored_node_key(store: &Store) -> Result<String, Error> {
    let _lock = store.lock_named(enrolment::LOCK)?;
    let enrolment = Enrolment::of(&record::instance_id(store), None, store)?;
    store.save(&enrolment)?;
    Ok(enrolment.key)
}

/// As in cloud-init, the directories that are made for a file get its owner.
fn place(file: &SealedFile, follows_links: bool) -> Result<(), Error> {
    let (path, (user, group)) = (&file.path, accounts::ids(&file.owner)?);
    let missing: Vec<&str> =
        path.parents().take_while(|parent| !Path::new(parent).exists()).collect();
    for directory in missing.into_iter().rev() {
        fs::create_dir(directory).context("create", directory)?;
        chown(directory, Some(user), Some(group)).context("set the owner of", directory)?;
    }
    let mut path = Path::new(path.as_str()).to_owned();
    for _ in 0..MOST_LINKS {
        let Some(target) = fs::read_link(&path).ok().filter(|_| follows_links) else { break };
        path.pop();
        path.push(target);
    }
    let path = &path;
    let earlier = if file.append { read_if_present(path)? } else { None };
    let mut content = earlier.unwrap_or_default();
    if !content.ends_with(&file.content) {
        content.extend(&file.content);
    }
    let mut draft = Draft::new(path).context("write", path)?;
    draft.file().write_all(&content).context("write", path)?;
    fchown(draft.file(), Some(user), Some(group)).context("set the owner of", path)?;
    draft.commit(file.mode).context("write", path)
}

/// Without sealing, these files would have been there sooner. A node need not run networkd, so a failure
/// only shows in the log.
fn reload_what_reads(files: &[SealedFile], attempt: &mut Attempt<'_>) {
    let has = |part: &str| files.iter().any(|file| file.path.as_str().contains(part));
    if has("/systemd/system/") {
        let _ = attempt.tool("systemctl", &["daemon-reload"]);
    }
    if has("/systemd/network/") {
        let _ = attempt.tool("networkctl", &["reload"]);
    }
}
