//! The file by which the agent and `diff` recognise a node's secrets.

use crate::model::{File, Node};
use pilotlight_protocol::file::{Mode, NodePath};
use pilotlight_protocol::secrets::{SECRETS_PATH, Secret, SecretList};
use pilotlight_protocol::versioned::Versioned;
use pilotlight_system::redact;

pub fn file(node: &Node) -> Option<File> {
    let mut secrets = Vec::new();
    for held in &node.environment.held {
        secrets.push(Secret {
            name: held.name.clone(),
            fingerprints: redact::fingerprints(&held.text),
        });
    }
    if secrets.is_empty() {
        return None;
    }
    let list = SecretList { version: SecretList::VERSION, secrets };
    let json = serde_json::to_string(&list).unwrap_or_default() + "\n";
    Some(File::plain(NodePath::fixed(SECRETS_PATH), json, Mode::PRIVATE, &node.at))
}
