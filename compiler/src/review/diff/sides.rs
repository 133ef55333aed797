//! Tells what each side of a diff is, and reads or builds its nodes.

use super::compiled;
use super::plan::{Unfolded, unfold};
use crate::emit::nocloud::{SEED_FILES, Seed};
use crate::input::directory::PARTS;
use crate::input::{self, Host, inventory, user_data};
use crate::model::own;
use crate::pipeline;
use crate::request::{Input, Request, Servers, Target};
use crate::review::unpack;
use indexmap::IndexMap;
use pilotlight_protocol::file::OWN_DIRECTORY;
use pilotlight_protocol::index::INDEX_NAME;
use pilotlight_source::diagnostic::{Code, Diagnostics, suggest};
use pilotlight_source::files::{self, SourceFile, location};
use pilotlight_source::yaml;
use std::path::{Path, PathBuf};

/// By name. A node on its own has none.
pub type Nodes = IndexMap<Option<String>, Unfolded>;

pub struct Side {
    path: PathBuf,
    form: Form,
}

enum Form {
    Directory,
    /// A spec or an inventory.
    Fleet(Input),
    /// What `--all-servers` wrote, by the machines' names.
    Output(IndexMap<String, Written>),
    Built(Written),
    /// A script, a message, or a cloud-config that has the `pilotlight` key.
    Source(SourceFile),
    /// It may have been written by hand or by `build`.
    CloudConfig(SourceFile),
}

enum Written {
    Seed(Seed),
    File(SourceFile),
}

impl Side {
    pub fn read(path: &Path, host: &Host, found: &mut Diagnostics) -> Option<Self> {
        let has_parts = || PARTS.iter().any(|part| path.join(part).exists());
        let form = if path.join("user-data").is_file() {
            Form::Built(read_seed(path, host, found)?)
        } else if !path.is_dir() {
            form_of_file(found.take(host.disk().read_argument(path))?, path)
        } else if inventory::inside(path, host).is_some() {
            Form::Fleet(Input::Path(path.to_owned()))
        } else if path.join(INDEX_NAME).is_file() || !has_parts() {
            let machines = read_output(path, host, found);
            if machines.is_empty() { Form::Directory } else { Form::Output(machines) }
        } else {
            Form::Directory
        };
        Some(Self { path: path.to_owned(), form })
    }

    pub fn may_have_several(&self) -> bool {
        matches!(self.form, Form::Fleet(_) | Form::Output(_))
    }

    /// The target that it looks like the output of.
    pub fn built_for(&self) -> Option<Target> {
        match &self.form {
            Form::Built(written) => written.target(),
            Form::Output(machines) => {
                let first = machines.first()?.1.target();
                first.filter(|_| machines.values().all(|written| written.target() == first))
            }
            _ => None,
        }
    }

    pub fn nodes(
        &self,
        other: &Self,
        request: &Request,
        host: &Host,
        found: &mut Diagnostics,
    ) -> Nodes {
        // Sealed data cannot be compared line by line, so it is left unsealed, unless the other side
        // may be the output of a build.
        let is_other_built =
            matches!(other.form, Form::Output(_) | Form::Built(_) | Form::CloudConfig(_));
        let request = &Request { leaves_unsealed: !is_other_built, ..request.clone() };
        let alone = |unfolded| Nodes::from([(None, unfolded)]);
        match &self.form {
            Form::Directory => build(Input::Path(self.path.clone()), request, host, found),
            Form::Fleet(input) => build(input.clone(), request, host, found),
            Form::Output(machines) => self.chosen(machines, &request.servers, found),
            Form::Built(written) => alone(written.unfold(&self.path, found)),
            Form::Source(file) | Form::CloudConfig(file)
                if request.target != Target::CloudConfig =>
            {
                build(Input::Read(file.clone(), PathBuf::new()), request, host, found)
            }
            Form::Source(file) => build_or_unpack(file, &for_a_file(request), host, found),
            // Two files are compared as cloud-init would get them. Beside anything else, one is given what
            // `build` mends, and the agent if the other was built with one.
            Form::CloudConfig(file) => match other.form {
                Form::CloudConfig(_) => alone(unfold(unpack::artefact(file.clone(), found))),
                Form::Directory | Form::Fleet(_) => {
                    build_or_unpack(file, &Request::default(), &Host::default(), found)
                }
                _ if request.agent.is_some() => {
                    build_or_unpack(file, &for_a_file(request), host, found)
                }
                _ => build_or_unpack(file, &Request::default(), &Host::default(), found),
            },
        }
    }

    fn chosen(
        &self,
        machines: &IndexMap<String, Written>,
        servers: &Servers,
        found: &mut Diagnostics,
    ) -> Nodes {
        let mut nodes = Nodes::new();
        for (name, written) in machines {
            if matches!(servers, Servers::All | Servers::Any)
                || *servers == Servers::Named(name.clone())
            {
                let format = Some(written.target().unwrap_or_default());
                nodes.insert(
                    Some(name.clone()),
                    Unfolded { format, ..written.unfold(&self.path, found) },
                );
            }
        }
        if nodes.is_empty() {
            let names: Vec<&str> = machines.keys().map(String::as_str).collect();
            let (message, fix) = match servers {
                Servers::Named(name) => {
                    (format!("there is no machine `{name}`"), suggest(name, &names))
                }
                _ => (
                    "this holds a fleet, and the other side one node".to_owned(),
                    "pass --server NAME".to_owned(),
                ),
            };
            found.error(Code::UnknownServer, &location(&self.path), message, fix);
        }
        nodes
    }
}

impl Written {
    fn target(&self) -> Option<Target> {
        match self {
            Self::Seed(_) => Some(Target::Nocloud),
            Self::File(file) => target_of(file),
        }
    }

    fn unfold(&self, path: &Path, found: &mut Diagnostics) -> Unfolded {
        unfold(match self {
            Self::Seed(seed) => unpack::seed(seed.clone(), &location(path), found),
            Self::File(file) => unpack::artefact(file.clone(), found),
        })
    }
}

fn target_of(file: &SourceFile) -> Option<Target> {
    unpack::target_of(&file.text().map_or_else(|_| file.bytes.clone(), String::into_bytes))
}

fn form_of_file(file: SourceFile, path: &Path) -> Form {
    if target_of(&file).is_some() {
        return Form::Built(Written::File(file));
    }
    if file.text().is_ok_and(|text| input::is_spec(&text)) {
        return Form::Fleet(Input::Read(file, path.parent().unwrap_or(path).to_owned()));
    }
    let document = input::load_as_it_is(file.clone(), &mut Diagnostics::default());
    if document
        .is_some_and(|document| document.files.iter().any(|own| own.path.is_within(OWN_DIRECTORY)))
    {
        return Form::Built(Written::File(file));
    }
    let inner = user_data::unwrap(&file).map_or_else(|_| file.clone(), |unwrapped| unwrapped.file);
    let root = inner.text().ok().and_then(|text| yaml::read(&text, &file.at).ok());
    if user_data::has_parts(&inner)
        || root.is_some_and(|document| document.root.get(own::KEY).is_some())
    {
        Form::Source(file)
    } else {
        Form::CloudConfig(file)
    }
}

fn read_seed(path: &Path, host: &Host, found: &mut Diagnostics) -> Option<Written> {
    let mut seed = Seed::new();
    for name in SEED_FILES.into_iter().filter(|name| path.join(name).exists()) {
        seed.push((name, found.take(host.disk().read(&path.join(name)))?.bytes));
    }
    Some(Written::Seed(seed))
}

/// It goes by the files and not by the index, which the first release did not write, and which would not
/// show a file that was added by hand.
fn read_output(path: &Path, host: &Host, found: &mut Diagnostics) -> IndexMap<String, Written> {
    let (mut machines, mut others) = (IndexMap::new(), Vec::new());
    for entry in found.take(files::list(path)).unwrap_or_default() {
        if entry.name == INDEX_NAME || entry.name.starts_with('.') {
            continue;
        }
        let stem = [".yaml", ".bu", ".ign", ".sh", ".iso"]
            .iter()
            .find_map(|ending| entry.name.strip_suffix(ending));
        let machine = match stem {
            _ if entry.path.join("user-data").is_file() => {
                read_seed(&entry.path, host, found).map(|seed| (entry.name.as_str(), seed))
            }
            Some(name) => found
                .take(host.disk().read(&entry.path))
                .filter(unpack::is_an_artefact)
                .map(|file| (name, Written::File(file))),
            None => None,
        };
        match machine {
            Some((name, written)) if !machines.contains_key(name) => {
                drop(machines.insert(name.to_owned(), written))
            }
            Some((_, written)) => drop(machines.insert(entry.name.clone(), written)),
            None => others.push(location(&entry.path)),
        }
    }
    for at in others.iter().filter(|_| !machines.is_empty()) {
        found.warning(
            Code::Unchecked,
            at,
            "this is no machine's output, and is not compared",
            "move it away",
        );
    }
    machines
}

/// The other side may be a directory, which these options are for.
fn for_a_file(request: &Request) -> Request {
    Request {
        modules: None,
        library: None,
        user: None,
        group: None,
        ssh_pub_path: None,
        servers: Servers::Unspecified,
        ..request.clone()
    }
}

fn build(input: Input, request: &Request, host: &Host, found: &mut Diagnostics) -> Nodes {
    let keep = |compiled: pipeline::Compiled, found: &mut Diagnostics| {
        let (name, machine) = (compiled.server.clone(), compiled.history.machine.clone());
        let identity = machine.map(|machine| machine.identity);
        let has_stand_ins = compiled.node.environment.secret_values().any(input::is_stand_in);
        (name, Unfolded { identity, has_stand_ins, ..unfold(compiled::contents(compiled, found)) })
    };
    pipeline::compile_each(&Request { input, ..request.clone() }, host, found, keep)
        .into_iter()
        .collect()
}

/// What `build` refuses, or passes over, can still be compared as it is.
fn build_or_unpack(
    file: &SourceFile,
    request: &Request,
    host: &Host,
    found: &mut Diagnostics,
) -> Nodes {
    let mut said = Diagnostics::default();
    let nodes = build(Input::Read(file.clone(), PathBuf::new()), request, host, &mut said);
    let is_lost = |code: Code| {
        matches!(code, Code::MissingHeader | Code::BadHeader | Code::NoShebang | Code::PartSkipped)
    };
    if !said.has_errors() {
        let mut nodes = nodes;
        for finding in said.iter().filter(|finding| is_lost(finding.code)) {
            for node in nodes.values_mut() {
                node.add_fault(&finding.message);
            }
        }
        found.extend(said);
        return nodes;
    }
    if said.iter().any(|finding| matches!(finding.code, Code::BadSecret | Code::UnsetVariable)) {
        found.extend(said);
        return Nodes::new();
    }
    Nodes::from([(None, unfold(unpack::artefact(file.clone(), found)))])
}
