//! What apply can do. No action deletes a VM or a volume.

use crate::limits;
use crate::seed::Seed;
use crate::wire::{size, sshkeys};
use pilotlight_source::ssh_key::SshKey;
use serde::{Serialize, Serializer};
use std::fmt;

#[derive(Clone, PartialEq, Serialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Action {
    AwaitUnlock {
        lock: String,
    },
    Create {
        changes: Vec<Change>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pool: Option<String>,
    },
    Clone {
        template: String,
        from: u32,
        name: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        pool: Option<String>,
    },
    Configure {
        changes: Vec<Change>,
    },
    /// A request of its own, since Proxmox would store a password unhashed if `Create` carried it.
    SetPassword,
    Upload(Seed),
    Grow {
        slot: String,
        bytes: u64,
    },
    /// Clears a clone's mark. Proxmox writes key by key, so this needs a request of its own.
    Finish {
        description: String,
    },
    Regenerate,
    MakeTemplate,
    Start,
    ShutDown,
}

impl Action {
    pub fn changes(&self) -> &[Change] {
        match self {
            Self::Create { changes, .. } | Self::Configure { changes } => changes,
            _ => &[],
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AwaitUnlock { lock } => write!(f, "wait for its `{lock}` lock to end")?,
            Self::Create { .. } => f.write_str("create")?,
            Self::Clone { template, from, .. } => write!(f, "clone {template} ({from}) in full")?,
            Self::Configure { .. } => f.write_str("configure")?,
            Self::SetPassword => f.write_str("set cipassword")?,
            Self::Upload(Seed { volume, revision: Some(revision), .. }) => {
                write!(f, "upload {volume}, with revision {revision}")?
            }
            Self::Upload(seed) => write!(f, "upload {}", seed.volume)?,
            Self::Grow { slot, bytes } => write!(f, "grow {slot} to {}", size::for_people(*bytes))?,
            Self::Finish { .. } => f.write_str("mark the clone as finished")?,
            Self::Regenerate => f.write_str("regenerate the cloud-init drive")?,
            Self::MakeTemplate => f.write_str("make it a template, which cannot be undone")?,
            Self::Start => f.write_str("start")?,
            Self::ShutDown => write!(f, "shut down, by force after {:?}", limits::SHUTDOWN)?,
        }
        if let Self::Create { pool: Some(pool), .. } | Self::Clone { pool: Some(pool), .. } = self {
            write!(f, ", in the pool {pool}")?;
        }
        self.changes().iter().try_for_each(|change| write!(f, "\n    {change}"))
    }
}

/// One key, so it cannot be both set and deleted.
#[derive(Clone, PartialEq)]
pub struct Change {
    pub key: String,
    pub from: Option<String>,
    /// `None` deletes the key.
    pub to: Option<String>,
}

impl Change {
    fn shown(&self) -> [Option<String>; 2] {
        let fingerprint = |line: &String| {
            SshKey::parse(line).map_or("(an unreadable key)".to_owned(), |key| key.fingerprint)
        };
        [&self.from, &self.to].map(|value| {
            value.as_ref().map(|value| match self.key.as_str() {
                "cipassword" => "(hidden)".to_owned(),
                "sshkeys" => {
                    sshkeys::decode(value).iter().map(fingerprint).collect::<Vec<_>>().join(" ")
                }
                _ => value.clone(),
            })
        })
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = &self.key;
        match self.shown().map(|value| Some(value?.trim_end().replace('\n', "\\n"))) {
            [Some(from), Some(to)] if from == to => write!(f, "~ {key}: {to} (written anew)"),
            [Some(from), Some(to)] => write!(f, "~ {key}: {from} -> {to}"),
            [None, Some(to)] => write!(f, "+ {key}: {to}"),
            [from, None] => write!(f, "- {key}: {}", from.unwrap_or_default()),
        }
    }
}

impl Serialize for Change {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let [from, to] = self.shown();
        serde_json::json!({"key": self.key, "from": from, "to": to}).serialize(out)
    }
}
