//! What `build --all-servers` wrote. A build is read whole and checked against its index, and only then
//! takes the last one's place, so no machine gets half of one.

use crate::stamp::Stamp;
use crate::{Error, limits};
use axum::body::Bytes;
use pilotlight_protocol::index::{INDEX_NAME, Index, IndexEntry};
use pilotlight_protocol::versioned::Versioned;
use pilotlight_system::digest::sha256;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::Mutex;
use tracing::{error, info};

const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
/// Requests wait while a build is read. So after a read has failed, the pause before the next one is
/// this many times as long as that read took.
const PAUSE_TO_READING: u32 = 10;

pub struct Artefact {
    /// As `build --target` names it.
    pub target: String,
    pub report_url: Option<String>,
    pub seal_key_id: Option<String>,
    /// Its one file, or a seed's `user-data`.
    pub config: Bytes,
    /// The other files of a seed, by name.
    pub seed: HashMap<String, Bytes>,
    /// It has a secret in the clear.
    pub is_withheld: bool,
}

impl Artefact {
    pub fn is_user_data(&self) -> bool {
        ["cloud-config", "nocloud"].contains(&self.target.as_str())
    }
}

type Build = HashMap<String, Arc<Artefact>>;

#[derive(Clone)]
pub struct Source {
    pub directory: PathBuf,
    pub allows_clear_secrets: bool,
    /// It is looked for, since an author may have written it into a config by hand.
    pub join_token: Option<String>,
}

pub struct Artefacts {
    source: Source,
    loaded: Mutex<Loaded>,
}

struct Loaded {
    build: Build,
    /// Of the last index that was tried.
    stamp: Option<Stamp>,
    /// Set after a failure. The files may yet arrive, without a change to the index.
    retry_at: Option<Instant>,
}

impl Artefacts {
    pub fn open(source: Source) -> Result<Self, Error> {
        let stamp = source.stamp();
        let build = source.read().map_err(Error::Artefacts)?;
        Ok(Self { source, loaded: Mutex::new(Loaded { build, stamp, retry_at: None }) })
    }

    /// From the latest build that is whole.
    pub async fn get(&self, name: &str) -> Option<Arc<Artefact>> {
        let mut loaded = self.loaded.lock().await;
        let (stamp, began) = (self.source.stamp(), Instant::now());
        if stamp != loaded.stamp || loaded.retry_at.is_some_and(|at| at <= began) {
            // A client that hangs up must not cancel this halfway.
            match tokio::task::block_in_place(|| self.source.read()) {
                Ok(build) => {
                    info!(event = "artefacts_loaded", "a build of {} machines", build.len());
                    *loaded = Loaded { build, stamp, retry_at: None };
                }
                Err(reason) => {
                    error!(
                        event = "artefacts_unreadable",
                        "{reason}; the earlier build stays in force"
                    );
                    let pause = SHORTEST_PAUSE.max(began.elapsed() * PAUSE_TO_READING);
                    (loaded.stamp, loaded.retry_at) = (stamp, Some(Instant::now() + pause));
                }
            }
        }
        loaded.build.get(name).cloned()
    }
}

impl Source {
    fn stamp(&self) -> Option<Stamp> {
        Stamp::of(&self.directory.join(INDEX_NAME))
    }

    fn read(&self) -> Result<Build, String> {
        let (path, mut room) = (self.directory.join(INDEX_NAME), limits::ARTEFACT_BYTES);
        let index = Index::from_json(&read_file(&path, &mut room)?)
            .map_err(|error| format!("{}: {error}", path.display()))?;
        let (mut build, mut withheld) = (Build::new(), Vec::new());
        for entry in index.machines {
            let mut artefact = self.read_artefact(&entry, &mut room)?;
            let secret =
                self.clear_secret(&entry, &artefact).filter(|_| !self.allows_clear_secrets);
            artefact.is_withheld = secret.is_some();
            if let Some(secret) = secret {
                withheld.push(format!("that of {} has {secret}", entry.name));
            }
            build.insert(entry.name, Arc::new(artefact));
        }
        if let Some(first) = withheld.first() {
            error!(
                event = "artefacts_withheld",
                "{} of {} configs are not served, since anyone could fetch them: {first} in the clear. Build with --seal, or pass --allow-clear-secrets",
                withheld.len(),
                build.len()
            );
        }
        Ok(build)
    }

    fn read_artefact(&self, entry: &IndexEntry, room: &mut u64) -> Result<Artefact, String> {
        let name = &entry.name;
        let mut files = HashMap::new();
        for (index, file) in entry.files.iter().enumerate() {
            if file.split('/').any(|part| part.is_empty() || part.starts_with('.')) {
                return Err(format!("the index has a file for {name} outside its directory"));
            }
            let path = self.directory.join(file);
            let bytes = read_file(&path, room)?;
            if entry.sha256.get(index) != Some(&sha256(&bytes)) {
                return Err(format!(
                    "{} is not the file that the index was written for",
                    path.display()
                ));
            }
            let role = file.split_once('/').map_or("user-data", |(_, role)| role);
            files.insert(role.to_owned(), Bytes::from(bytes));
        }
        Ok(Artefact {
            target: entry.target.clone(),
            seal_key_id: entry.seal_key_id.clone(),
            report_url: entry.report_url.clone(),
            config: files
                .remove("user-data")
                .ok_or(format!("the index has no config for {name}"))?,
            seed: files,
            is_withheld: false,
        })
    }

    fn clear_secret(&self, entry: &IndexEntry, artefact: &Artefact) -> Option<String> {
        let has_token = self.join_token.as_ref().is_some_and(|token| {
            str::from_utf8(&artefact.config).is_ok_and(|text| text.contains(token))
        });
        has_token.then(|| "the join token".to_owned()).or(entry.clear_secrets.first().cloned())
    }
}

fn read_file(path: &Path, room: &mut u64) -> Result<Vec<u8>, String> {
    let unreadable = |error| format!("cannot read {}: {error}", path.display());
    let metadata = fs::metadata(path).map_err(unreadable)?;
    // Opening a pipe could block for ever.
    if !metadata.is_file() {
        return Err(format!("{} is no regular file", path.display()));
    }
    *room = room.checked_sub(metadata.len()).ok_or(
        "the build is over 4 GiB; give --agent a URL, so that not every config carries the agent",
    )?;
    fs::read(path).map_err(unreadable)
}
