//! `build --seal`: takes a node's secrets out of what its target delivers, and encrypts them for the agent.

mod early;
mod secret;
mod survey;

use crate::lower::work::{Phase, Work};
use crate::model::agent::Agent;
use crate::model::environment::PREFIX;
use crate::model::template::is_placeholder;
use crate::model::{File, Node, Parsed, Platform};
use crate::request::Request;
use pilotlight_protocol::file::{Mode, NodePath};
use pilotlight_protocol::fleet::{is_node_name, is_same_host};
use pilotlight_protocol::plan::{Action, Plan, SETTINGS_PATH};
use pilotlight_protocol::sealed::{Contents, SEALED_PATH, STEP_NAME, SealedFile};
use pilotlight_protocol::secrets::SECRETS_PATH;
use pilotlight_protocol::versioned::Versioned;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_system::digest::sha256;
use pilotlight_system::http::JOIN_TOKEN;
use pilotlight_system::seal::{SealKeys, Sealed};
use secret::Secret;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use survey::{Occurrence, Place};

/// What is to be sealed of one node.
pub struct Seal<'a> {
    node: &'a Node,
    keys: &'a SealKeys,
    /// The name of the machine that the ticket is for.
    name: Option<&'a str>,
    /// Changes with anything in the build that is not sealed.
    context: String,
    /// The files to seal, both the author's and ours, by the path that each is first written to.
    paths: HashSet<NodePath>,
    variables: Vec<String>,
    /// If not, the node gets only a ticket, and its Plan suits any agent.
    has_secrets: bool,
    /// What may be a secret, and cannot be sealed.
    clear_secrets: BTreeSet<String>,
    platform: Platform,
}

impl<'a> Seal<'a> {
    /// `None` unless the build is sealed.
    pub fn of(
        parsed: &'a Parsed,
        agent: &'a Agent,
        request: &Request,
        server: Option<&'a str>,
        found: &mut Diagnostics,
    ) -> Option<Self> {
        let Agent::Present(installation) = agent else { return None };
        let revision = request.revision.as_ref().map_or("", |revision| &revision.0);
        let mut seal = Self {
            node: &parsed.node,
            keys: installation.seal_keys.as_deref()?,
            name: name(&parsed.node, server),
            context: format!("{} {} {revision}", parsed.history.digest, server.unwrap_or_default()),
            paths: HashSet::from([NodePath::fixed(SECRETS_PATH)]),
            variables: Vec::new(),
            has_secrets: false,
            clear_secrets: BTreeSet::new(),
            platform: request.target.platform(),
        };
        for occurrence in survey::of(parsed, seal.platform) {
            seal.add(occurrence, request, found);
        }
        if seal.name.is_none() && !request.is_trial {
            let message = "this node has no `hostname`, so its ticket can take any free name, and replaces no earlier installation";
            found.note(Code::Ignored, &Location::new("--seal"), message);
        }
        Some(seal)
    }

    fn add(&mut self, occurrence: Occurrence, request: &Request, found: &mut Diagnostics) {
        let Occurrence { secret, place, at } = occurrence;
        match place {
            Place::Variable(name) => self.variables.extend([format!("{PREFIX}{name}"), name]),
            Place::File(path) => {
                let is_rewritten = self.platform == Platform::Flatcar
                    && !request.first_boot_run_files
                    && (path.is_within("/run") || path.is_within("/var/run"));
                if is_rewritten {
                    let message =
                        format!("{path} is sealed, so it is written in the first boot only");
                    let fix =
                        "move it out of /run, or pass --first-boot-run-files if that is right";
                    found.warning(Code::Differs, &at, message, fix);
                }
                self.paths.insert(path);
            }
            Place::Runcmd => {
                self.paths.insert(Work::script_path("runcmd"));
            }
            Place::Checks => {}
            Place::OutOfReach(_) if matches!(secret, Secret::PrivateFile) => return,
            Place::OutOfReach(place) => {
                if secret.is_dangerous() {
                    self.clear_secrets.insert(secret.to_string());
                }
                let message = format!("{secret} cannot be sealed, since it is in {place}");
                let fix = "put it into a file of its own, or use it from `runcmd`";
                return found.finding(
                    matches!(secret, Secret::Certain(_)),
                    Code::Unsealable,
                    &at,
                    message,
                    fix,
                );
            }
        }
        self.has_secrets = true;
    }

    /// Whether the agent writes this file of the author's, so that the target must not.
    pub fn hides(&self, file: &File) -> bool {
        self.paths.contains(file.written_path())
    }

    pub fn secrecy(self) -> Secrecy {
        let sealed_files = self.node.files.iter().filter(|file| self.hides(file));
        Secrecy {
            sealed_files: sealed_files.map(|file| file.path.clone()).collect(),
            seal_key_id: self.keys.ids().next(),
            clear_secrets: self.clear_secrets.into_iter().collect(),
        }
    }

    /// The step comes as early as every file's owner and mount point are there.
    pub fn add_step(&self, work: &mut Work) {
        if self.has_secrets {
            let action = Action::Unseal { sha256: String::new() };
            work.action(Phase::Secrets, STEP_NAME.to_owned(), STEP_NAME, action).required = true;
        }
    }

    /// Takes the secrets out of the Plan and out of `own_files`, and encrypts them. The result is added
    /// to `own_files` as one file, and the ticket is appended to the agent's settings.
    pub fn close(&self, plan: &mut Plan, own_files: &mut Vec<File>, found: &mut Diagnostics) {
        let data = if self.has_secrets {
            self.extract_secrets(plan, own_files).to_bytes()
        } else {
            Vec::new()
        };
        let Some(Sealed { ticket, bytes }) = self.keys.seal(self.name, &self.context, data) else {
            let fix = "make the files that hold them smaller";
            return found.error(Code::Limit, &self.node.at, "the secrets cannot be encrypted", fix);
        };
        for file in own_files.iter_mut().filter(|file| file.path.as_str() == SETTINGS_PATH) {
            let line = format!("{JOIN_TOKEN}={ticket}\n");
            file.content = [&file.content, line.as_bytes()].concat().into();
        }
        for step in &mut plan.steps {
            if let Action::Unseal { sha256: digest } = &mut step.action {
                *digest = sha256(&bytes);
            }
        }
        if self.has_secrets {
            let path = NodePath::fixed(SEALED_PATH);
            own_files.push(File::plain(path, bytes, Mode::PRIVATE, &self.node.at));
        }
        *plan = plan.clone().with_oldest_version();
    }

    fn extract_secrets(&self, plan: &mut Plan, own_files: &mut Vec<File>) -> Contents {
        let follows_links = self.platform == Platform::CloudInit;
        let mut contents =
            Contents { version: Contents::VERSION, follows_links, ..Contents::default() };
        for name in &self.variables {
            contents.plan.environment.extend(plan.environment.remove_entry(name));
        }
        // Any of them may need a secret, and none should run without.
        contents.plan.checks = std::mem::take(&mut plan.checks);

        let ours = own_files.extract_if(.., |file| self.paths.contains(&file.path));
        let authors = self.node.files.iter().filter(|file| self.hides(file)).map(File::as_written);
        // All writes to a path are joined into one, which the agent can repeat without harm.
        let mut writes: BTreeMap<NodePath, SealedFile> = BTreeMap::new();
        for File { path, content, mode, owner, append, .. } in ours.chain(authors) {
            let (append, content) = match writes.remove(&path).filter(|_| append) {
                Some(earlier) => (earlier.append, [&earlier.content, &*content].concat()),
                None => (append, content.to_vec()),
            };
            let bytes = content.len();
            writes.insert(path.clone(), SealedFile { path, mode, owner, append, bytes, content });
        }
        contents.files = writes.into_values().collect();
        contents
    }
}

/// The name that its inventory or spec has for the machine, unless the config gives it quite another.
fn name<'a>(node: &'a Node, server: Option<&'a str>) -> Option<&'a str> {
    let host = node.names.host.as_ref().map(|host| host.full_name.trim_end_matches('.'));
    let host = host.filter(|host| !is_placeholder(host));
    let server = server.filter(|server| host.is_none_or(|host| is_same_host(server, host)));
    server.or(host).filter(|name| is_node_name(name))
}

/// What an artefact hides, and what it shows.
#[derive(Default)]
pub struct Secrecy {
    /// The author's files that only the agent can read.
    pub sealed_files: HashSet<NodePath>,
    pub seal_key_id: Option<String>,
    /// What anyone who has the artefact can read.
    pub clear_secrets: Vec<String>,
}

impl Secrecy {
    pub fn unsealed(parsed: &Parsed, agent: &Agent, platform: Platform) -> Self {
        let mut secrets = BTreeSet::new();
        for Occurrence { secret, .. } in survey::of(parsed, platform) {
            if secret.is_dangerous() {
                secrets.insert(secret.to_string());
            }
        }
        if agent.has_setting(JOIN_TOKEN) {
            secrets.insert("the join token".to_owned());
        }
        Self { clear_secrets: secrets.into_iter().collect(), ..Self::default() }
    }
}
