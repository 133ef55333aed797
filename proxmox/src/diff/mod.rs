//! From desired and live state to actions, as a pure function.

mod action;
mod consequences;
mod disks;
mod identity;
mod media;
mod settings;

pub use action::{Action, Change};
pub use consequences::Consequence;

use crate::desired::{Role, Source, Vm};
use crate::live::{Live, Storages};
use crate::wire::{self, UNFINISHED};

/// The template that a VM is cloned from.
#[derive(Clone, Default)]
pub struct Origin {
    pub vmid: u32,
    pub before: Option<Live>,
    /// Once its own actions are done; `None` if they cannot be.
    pub after: Option<Live>,
}

#[derive(Clone, Default)]
pub struct Diff {
    /// In the order in which they have to be done.
    pub actions: Vec<Action>,
    pub consequences: Vec<Consequence>,
    /// Differences that no safe write can remove.
    pub anomalies: Vec<String>,
    /// What the VM will be. Proxmox has yet to name new volumes and MACs.
    pub after: Live,
}

/// Why nothing can be done for a VM, with the fix.
pub type Refusal = String;

pub fn diff(
    vm: &Vm,
    live: Option<&Live>,
    origin: &Origin,
    storages: &Storages,
) -> Result<Diff, Refusal> {
    if let Some(lock) = live.filter(|live| live.is_being_made()).and_then(|live| live.get("lock")) {
        let actions = vec![Action::AwaitUnlock { lock: lock.to_owned() }];
        return Ok(Diff { actions, ..Diff::default() });
    }
    let mut draft = Draft { vm, origin, storages, diff: Diff::default() };
    match (live, &vm.template) {
        (Some(live), _) => draft.start_from(live)?,
        (None, Some(template)) => draft.start_as_clone(template)?,
        (None, None) => {}
    }

    // Drives come first: a boot order may name them, and Proxmox amends it as a CD-ROM is added.
    let detached = media::make_room(&mut draft)?;
    draft.configure(detached);
    let drives = [disks::changes(&mut draft)?, media::changes(&mut draft)?].concat();
    draft.configure(drives);
    // The boot order may name the seed, and a host's reboot must not start an unfinished clone.
    let waits = |change: &Change| match change.key.as_str() {
        "boot" => matches!(vm.source, Source::Seed { .. }),
        "onboot" => change.to.as_deref() == Some("1") && draft.live().is_unfinished(),
        _ => false,
    };
    let (late, settings): (Vec<Change>, Vec<Change>) =
        settings::changes(&draft)?.into_iter().partition(waits);
    let inherited = identity::changes(&mut draft);
    draft.configure([settings, inherited].concat());
    identity::mention_hidden_data(&mut draft);
    if live.is_none() && vm.template.is_none() {
        let changes = draft.diff.actions.drain(..).flat_map(|action| action.changes().to_vec());
        draft.diff.actions =
            vec![Action::Create { changes: changes.collect(), pool: vm.pool.clone() }];
    }
    identity::set_password(&mut draft);
    media::attach_seed(&mut draft)?;
    draft.configure(late);
    disks::grow(&mut draft);
    settings::clear_mark(&mut draft);
    draft.settle_power();
    draft.compare_pool();
    media::warn(&mut draft);

    let mut diff = draft.diff;
    if let Some(live) = live {
        consequences::add(vm, live, &mut diff);
        if let Some(lock) = live.get("lock").filter(|_| !diff.actions.is_empty()) {
            diff.actions.insert(0, Action::AwaitUnlock { lock: lock.to_owned() });
        }
    }
    Ok(diff)
}

/// A diff under way. Each part of it sees the VM as the earlier actions leave it.
struct Draft<'a> {
    vm: &'a Vm,
    origin: &'a Origin,
    storages: &'a Storages,
    diff: Diff,
}

impl Draft<'_> {
    fn start_from(&mut self, live: &Live) -> Result<(), Refusal> {
        if live.is_template() && self.vm.role != Role::Template {
            return Err("this vmid is a template, and Proxmox cannot turn one back; \
                correct the vmid, or use `kind: TemplateVM`"
                .to_owned());
        }
        if live.is_running && self.vm.role == Role::Template {
            return Err("this vmid is a running VM; correct the vmid, \
                or shut the VM down if it is to become a template"
                .to_owned());
        }
        self.diff.after = live.clone();
        Ok(())
    }

    fn start_as_clone(&mut self, template: &str) -> Result<(), Refusal> {
        let ready = self.origin.after.as_ref();
        let mut config =
            ready.ok_or_else(|| format!("its template `{template}` is not ready"))?.config.clone();
        config.retain(|key, _| !matches!(key.as_str(), "template" | "lock"));
        for (key, value) in config.iter_mut().filter(|(key, _)| wire::is_nic(key)) {
            *value = wire::Properties::parse(key, value).without("macaddr").to_string();
        }
        let name = self.vm.hostname();
        config.insert("name".to_owned(), name.clone());
        config.insert("description".to_owned(), UNFINISHED.to_owned());
        self.diff.after = Live { config, ..Live::default() };
        let (template, from) = (template.to_owned(), self.origin.vmid);
        self.diff.actions.push(Action::Clone { template, from, name, pool: self.vm.pool.clone() });
        Ok(())
    }

    fn live(&self) -> &Live {
        &self.diff.after
    }

    fn set(&self, key: &str, value: impl Into<String>) -> Change {
        Change { to: Some(value.into()), ..self.delete(key) }
    }

    fn delete(&self, key: &str) -> Change {
        Change { key: key.to_owned(), from: self.live().get(key).map(str::to_owned), to: None }
    }

    fn configure(&mut self, changes: Vec<Change>) {
        for Change { key, to, .. } in &changes {
            match to {
                Some(value) => self.diff.after.config.insert(key.clone(), value.clone()),
                None => self.diff.after.config.remove(key),
            };
        }
        if !changes.is_empty() {
            self.diff.actions.push(Action::Configure { changes });
        }
    }

    fn anomaly(&mut self, text: String) {
        self.diff.anomalies.push(text);
    }

    fn need_storage(&self, storage: &str, content: &str) -> Result<(), Refusal> {
        self.storages.need(&self.vm.node, storage, content)
    }

    fn need_volume(&self, volume: &str, content: &str) -> Result<(), Refusal> {
        let node = &self.vm.node;
        let own = volume.split([':', '/']).nth(1).unwrap_or_default();
        if own != content && ["iso", "import", "vztmpl", "backup", "snippets"].contains(&own) {
            return Err(format!(
                "{volume} is content of the type `{own}`, and here Proxmox takes only `{content}`; put the file on a storage as that"
            ));
        }
        let missing = || format!("{node} has no volume {volume}; upload or download it first");
        self.storages.holds(node, volume).then_some(()).ok_or_else(missing)
    }

    /// Moving a VM changes who may use it, and needs the right to change permissions.
    fn compare_pool(&mut self) {
        if let (Some(wanted), Some(pool)) = (&self.vm.pool, &self.live().pool)
            && wanted != pool
        {
            self.anomaly(if pool.is_empty() {
                format!("it is not in the pool `{wanted}`, or the token lacks Pool.Audit on that; it is never moved")
            } else {
                format!("it is in the pool `{pool}`, not `{wanted}`; it is never moved")
            });
        }
    }

    fn settle_power(&mut self) {
        let action = match (self.vm.role, self.live().is_running) {
            (Role::Started, false) => Action::Start,
            (Role::Stopped, true) => Action::ShutDown,
            (Role::Template, _) if !self.live().is_template() => Action::MakeTemplate,
            _ => return,
        };
        self.diff.actions.push(action);
    }
}
