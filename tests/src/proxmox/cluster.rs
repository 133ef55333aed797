//! The simulator's state. Its clock is the count of requests, so a run can be repeated.

use std::collections::BTreeMap;
use std::time::Duration;

pub type Config = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Vm {
    pub node: String,
    pub config: Config,
    pub is_running: bool,
    pub is_container: bool,
    pub is_under_ha: bool,
    /// The keys whose values in `config` wait for a restart.
    pub pending: Vec<String>,
    /// The NICs that were pulled from the running guest.
    pub unplugged: Vec<String>,
    pub pool: Option<String>,
}

impl Vm {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.config.get(key).map(String::as_str)
    }

    pub fn set(&mut self, key: &str, value: &str) -> &mut Self {
        self.config.insert(key.to_owned(), value.to_owned());
        self
    }

    pub fn digest(&self) -> String {
        pilotlight_system::digest::sha256(format!("{:?}", self.config).as_bytes())[..40].to_owned()
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// After `/api2/json`, with its query.
    pub path: String,
    pub body: Vec<u8>,
    /// The body's fields, decoded once.
    pub form: Config,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    /// Nothing is done. The message quotes the request, as a careless server's might.
    Status(u16),
    /// Nothing is done, and this is the message.
    Says(&'static str),
    /// The same, with this status and with a body that is no JSON.
    Bare(u16, &'static str),
    DropRequest,
    DropAnswer,
    TaskFails,
    /// This many keys of a write land, the description first.
    Partial(usize),
    /// A backup locks every VM for this many requests.
    Lock(usize),
    /// Somebody sets this key of this VM just before.
    Edit(u32, &'static str, &'static str),
}

pub(super) type Outcome = Result<(), String>;
type Effect = Box<dyn FnOnce(&mut Cluster) -> Outcome + Send>;

#[derive(Default)]
pub struct Cluster {
    pub vms: BTreeMap<u32, Vm>,
    /// ISO and import volumes.
    pub files: BTreeMap<String, Vec<u8>>,
    /// The nodes that have a file which was downloaded to a storage that is not shared.
    pub only_on: BTreeMap<String, Vec<String>>,
    /// What the nodes can download, by URL.
    pub web: BTreeMap<String, Vec<u8>>,
    /// Without any, `n1` and `n2`.
    pub nodes: Vec<&'static str>,
    /// The token has privileges on this pool, and on no other VM.
    pub confined_to: Option<String>,
    pub requests: Vec<Request>,
    /// Each strikes once, at the first request whose `#NUMBER METHOD PATH` has the text in it.
    pub faults: Vec<(String, Fault)>,
    /// Each VM's config as it was when it started.
    pub starts: Vec<(u32, Config)>,
    /// Requests that were refused for their content.
    pub rejections: Vec<String>,
    /// As before 2025, errors have no message in the body.
    pub is_old: bool,
    pub latency: Duration,
    pub most_at_once: usize,
    pub(super) under_way: usize,
    pub(super) fault: Option<Fault>,
    pub(super) endings: BTreeMap<String, Option<Outcome>>,
    due: Vec<(usize, String, Effect)>,
    serial: u32,
}

impl Cluster {
    /// A stopped VM on `n1`, from `key: value` lines.
    pub fn add(&mut self, vmid: u32, lines: &str) -> &mut Vm {
        let entry = |line: &str| {
            line.trim().split_once(": ").map(|(key, value)| (key.to_owned(), value.to_owned()))
        };
        let vm = Vm {
            node: "n1".to_owned(),
            config: lines.lines().filter_map(entry).collect(),
            ..Vm::default()
        };
        self.vms.entry(vmid).insert_entry(vm).into_mut()
    }

    #[track_caller]
    pub fn vm(&mut self, vmid: u32) -> &mut Vm {
        self.vms.get_mut(&vmid).expect("no such VM")
    }

    pub fn holds(&self, node: &str, volume: &str) -> bool {
        let is_there = |nodes: &Vec<String>| nodes.iter().any(|own| own == node);
        self.files.contains_key(volume) && self.only_on.get(volume).is_none_or(is_there)
    }

    pub(super) fn may_see(&self, vmid: u32) -> bool {
        self.confined_to.is_none()
            || self.vms.get(&vmid).is_some_and(|vm| vm.pool == self.confined_to)
    }

    pub fn inject(&mut self, at: &str, fault: Fault) {
        self.faults.push((at.to_owned(), fault));
    }

    pub fn writes(&self) -> Vec<&Request> {
        self.requests.iter().filter(|request| request.method != "GET").collect()
    }

    pub(super) fn next_serial(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    /// Starts a task that has its effect two requests later, and returns its id.
    pub(super) fn task(
        &mut self,
        kind: &str,
        effect: impl FnOnce(&mut Self) -> Outcome + Send + 'static,
    ) -> String {
        let id =
            format!("UPID:n1:{:08X}:0000AB12:6950A000:{kind}::ci@pve!tests:", self.next_serial());
        self.endings.insert(id.clone(), None);
        self.due.push((self.requests.len() + 2, id.clone(), Box::new(effect)));
        id
    }

    pub(super) fn later(
        &mut self,
        requests: usize,
        effect: impl FnOnce(&mut Self) -> Outcome + Send + 'static,
    ) {
        self.due.push((self.requests.len() + requests, String::new(), Box::new(effect)));
    }

    pub fn lock(&mut self, vmid: u32, requests: usize) {
        self.vm(vmid).set("lock", "backup");
        let unlock = move |cluster: &mut Self| {
            cluster.vm(vmid).config.remove("lock");
            Ok(())
        };
        self.later(requests, unlock);
    }

    pub(super) fn receive(&mut self, request: &Request) {
        self.requests.push(request.clone());
        let now = self.requests.len();
        for (_, id, effect) in self.due.extract_if(.., |(due, ..)| *due <= now).collect::<Vec<_>>()
        {
            let ending = effect(self);
            self.endings.insert(id, Some(ending));
        }
        let line = format!("#{now} {} {}", request.method, request.path);
        let strikes = self.faults.iter().position(|(text, _)| line.contains(text));
        self.fault = strikes.map(|index| self.faults.remove(index).1);
        match self.fault {
            Some(Fault::Edit(vmid, key, value)) => drop(self.vm(vmid).set(key, value)),
            Some(Fault::Lock(requests)) => {
                let free = self.vms.iter().filter(|(_, vm)| vm.get("lock").is_none());
                let vmids: Vec<u32> = free.map(|(vmid, _)| *vmid).collect();
                for vmid in vmids {
                    self.lock(vmid, requests);
                }
            }
            _ => {}
        }
    }
}
