//! The calls that the simulator answers.

use super::cluster::{Cluster, Config, Fault, Outcome, Request};
use super::{config, schema, storage};
use serde_json::{Value, json};

pub enum Refusal {
    Status(u16, String),
    Parameter(String, String),
}

impl From<String> for Refusal {
    fn from(message: String) -> Self {
        Self::Status(500, message)
    }
}

pub type Answer = Result<Value, Refusal>;

pub fn route(cluster: &mut Cluster, request: &Request, headers: &Config) -> Answer {
    let parts: Vec<&str> = request.path.split('/').skip(1).collect();
    match (request.method.as_str(), parts.as_slice()) {
        ("GET", ["cluster", "resources?type=vm"]) => {
            // As before statistics arrive: no name, no template flag, and no status.
            let row = |(vmid, vm): (&u32, &super::Vm)| json!({"vmid": vmid, "node": vm.node, "type": if vm.is_container { "lxc" } else { "qemu" }, "status": "unknown", "pool": vm.pool});
            Ok(cluster.vms.iter().filter(|(vmid, _)| cluster.may_see(**vmid)).map(row).collect())
        }
        ("GET", ["cluster", "resources?type=storage"]) => Ok(storage::all(cluster)),
        ("GET", ["nodes", node, "storage", name, query])
            if query.starts_with("content?content=") =>
        {
            Ok(storage::list(cluster, node, name, &query["content?content=".len()..]))
        }
        ("POST", ["nodes", _, "storage", name, "upload"]) => {
            storage::upload(cluster, name, &request.body, &headers["content-type"])
        }
        ("POST", ["nodes", node, "storage", name, "download-url"]) => {
            storage::download(cluster, node, name, request.form.clone())
        }
        ("GET", ["nodes", "n1", "tasks", id, "status"]) => {
            match cluster.endings.get(&super::http::decode(id)) {
                None => Err(Refusal::Parameter("upid".to_owned(), "no such task".to_owned())),
                Some(None) => Ok(json!({"status": "running"})),
                Some(Some(Ok(()))) if id.contains("qmclone") => {
                    Ok(json!({"status": "stopped", "exitstatus": "WARNINGS: 1"}))
                }
                Some(Some(ending)) => Ok(
                    json!({"status": "stopped", "exitstatus": ending.as_ref().map_or_else(String::as_str, |()| "OK")}),
                ),
            }
        }
        ("POST", ["nodes", node, "qemu"]) => create(cluster, node, request.form.clone()),
        (method, ["nodes", node, "qemu", vmid, rest @ ..]) => {
            let vmid: u32 = vmid.parse().unwrap();
            if !cluster.may_see(vmid) {
                return Err(Refusal::Status(
                    403,
                    format!("Permission check failed (/vms/{vmid}, VM.Audit)"),
                ));
            }
            if !cluster.vms.get(&vmid).is_some_and(|vm| vm.node == *node && !vm.is_container) {
                return Err(format!(
                    "Configuration file 'nodes/{node}/qemu-server/{vmid}.conf' does not exist"
                )
                .into());
            }
            on_vm(cluster, method, &rest.join("/"), vmid, request.form.clone())
        }
        _ => Err(Refusal::Status(501, "not implemented".to_owned())),
    }
}

fn on_vm(cluster: &mut Cluster, method: &str, call: &str, vmid: u32, form: Config) -> Answer {
    let allow = |allowed: &[&str]| schema::only(&form, allowed);
    match (method, call) {
        ("GET", "config") => Ok(read(cluster, vmid)),
        ("GET", "status/current") => {
            let vm = cluster.vm(vmid);
            // A stopped VM's backup runs in a QEMU whose guest never starts.
            let (status, qmpstatus) = match (vm.is_running, vm.get("lock")) {
                (true, _) => ("running", "running"),
                (false, Some("backup")) => ("running", "prelaunch"),
                (false, _) => ("stopped", "stopped"),
            };
            Ok(json!({"status": status, "qmpstatus": qmpstatus, "lock": vm.get("lock")}))
        }
        ("GET", "pending") => {
            let vm = cluster.vm(vmid);
            let row = |(key, value): (&String, &String)| json!({"key": key, if vm.pending.contains(key) { "pending" } else { "value" }: value});
            Ok(vm.config.iter().map(row).collect())
        }
        ("POST", "status/start") if cluster.vm(vmid).is_under_ha => {
            cluster.later(6, move |cluster| start(cluster, vmid));
            Ok(task(cluster, "hastart", |_| Ok(())))
        }
        ("PUT" | "POST", "config") => update(cluster, vmid, form, method == "POST"),
        ("PUT", "cloudinit") => {
            allow(&[]).and(Ok(cluster.check_writable(vmid, None).map(|()| Value::Null)?))
        }
        ("PUT", "resize") => allow(&["disk", "size", "digest"])
            .map(|()| task(cluster, "resize", move |cluster| resize(cluster, vmid, &form))),
        ("POST", "clone") => allow(&["newid", "name", "full", "description", "pool"])
            .and_then(|()| clone(cluster, vmid, &form)),
        ("POST", "template") => allow(&[])
            .map(|()| task(cluster, "qmtemplate", move |cluster| make_template(cluster, vmid))),
        ("POST", "status/start") => {
            allow(&[]).map(|()| task(cluster, "qmstart", move |cluster| start(cluster, vmid)))
        }
        ("POST", "status/shutdown") => allow(&["timeout", "forceStop"]).map(|()| {
            task(cluster, "qmshutdown", move |cluster| {
                cluster.check_writable(vmid, None).map(|()| cluster.vm(vmid).is_running = false)
            })
        }),
        _ => Err(Refusal::Status(501, "not implemented".to_owned())),
    }
}

pub fn task(
    cluster: &mut Cluster,
    kind: &str,
    effect: impl FnOnce(&mut Cluster) -> Outcome + Send + 'static,
) -> Value {
    let fails = cluster.fault == Some(Fault::TaskFails);
    cluster
        .task(kind, move |cluster| if fails { Err("injected".to_owned()) } else { effect(cluster) })
        .into()
}

fn read(cluster: &mut Cluster, vmid: u32) -> Value {
    let vm = cluster.vm(vmid);
    let shown = |(key, value): (&String, &String)| match (key.as_str(), value.parse::<u64>()) {
        ("cipassword", _) => (key.clone(), json!("**********")),
        ("ciuser" | "memory" | "agent" | "hotplug", _) | (_, Err(_)) => (key.clone(), json!(value)),
        (_, Ok(number)) => (key.clone(), json!(number)),
    };
    vm.config.iter().map(shown).chain([("digest".to_owned(), json!(vm.digest()))]).collect()
}

fn update(cluster: &mut Cluster, vmid: u32, mut form: Config, is_task: bool) -> Answer {
    let digest = form.remove("digest");
    let deleted: Vec<String> =
        form.remove("delete").iter().flat_map(|list| list.split(',')).map(str::to_owned).collect();
    schema::check(&form)?;
    if let Some(key) = deleted.iter().find(|key| form.contains_key(*key) || !schema::is_key(key)) {
        return Err(Refusal::Parameter(
            "delete".to_owned(),
            format!("'{key}' is unknown, or is set at the same time"),
        ));
    }
    if form.is_empty() && deleted.is_empty() {
        return Err("no options specified".to_owned().into());
    }
    cluster.check_writable(vmid, digest.as_ref())?;
    if let Some(password) = form.get_mut("cipassword") {
        *password = format!("$5$salt${password}");
    }
    let mut writes: Vec<(String, Option<String>)> =
        deleted.into_iter().map(|key| (key, None)).collect();
    writes.extend(form.into_iter().map(|(key, value)| (key, Some(value))));
    let budget = if let Some(Fault::Partial(keys)) = cluster.fault { keys } else { usize::MAX };
    writes.sort_by_key(|(key, _)| key != "description");
    let effect = move |cluster: &mut Cluster| {
        cluster.check_writable(vmid, digest.as_ref())?;
        writes
            .iter()
            .take(budget)
            .try_for_each(|(key, value)| cluster.write(vmid, key, value.as_deref()))?;
        if budget == usize::MAX { Ok(()) } else { Err("injected".to_owned()) }
    };
    Ok(if is_task {
        task(cluster, "qmconfig", effect)
    } else {
        effect(cluster).map(|()| Value::Null)?
    })
}

/// Reserves the vmid with a locked config, and fills that in a task, which gives the vmid up if it fails.
fn make(
    cluster: &mut Cluster,
    vmid: u32,
    node: &str,
    lock: &str,
    pool: Option<String>,
    fill: impl FnOnce(&mut Cluster) -> Outcome + Send + 'static,
) -> Answer {
    if cluster.confined_to.is_some() && cluster.confined_to != pool {
        return Err(Refusal::Status(403, "Permission check failed".to_owned()));
    }
    if cluster.vms.contains_key(&vmid) {
        return Err(format!("unable to create VM {vmid}: config file already exists").into());
    }
    cluster.add(vmid, &format!("lock: {lock}")).node = node.to_owned();
    let fails = cluster.fault == Some(Fault::TaskFails);
    let effect = move |cluster: &mut Cluster| {
        cluster.vm(vmid).config.clear();
        cluster.vm(vmid).pool = pool;
        cluster.vm(vmid).set("smbios1", &format!("uuid=00000000-0000-4000-8000-{vmid:012}"));
        if fails { Err("injected".to_owned()) } else { fill(cluster) }
            .inspect_err(|_| drop(cluster.vms.remove(&vmid)))
    };
    Ok(cluster.task(&format!("qm{lock}"), effect).into())
}

fn create(cluster: &mut Cluster, node: &str, mut form: Config) -> Answer {
    let vmid: u32 = form.remove("vmid").unwrap().parse().unwrap();
    let pool = form.remove("pool");
    schema::check(&form)?;
    make(cluster, vmid, node, "create", pool, move |cluster| {
        let boot = form.remove("boot");
        form.iter().try_for_each(|(key, value)| cluster.write(vmid, key, Some(value)))?;
        boot.map_or(Ok(()), |boot| cluster.write(vmid, "boot", Some(&boot)))
    })
}

fn clone(cluster: &mut Cluster, from: u32, form: &Config) -> Answer {
    cluster.check_writable(from, None)?;
    let (vmid, source) = (form["newid"].parse::<u32>().unwrap(), cluster.vm(from).clone());
    let is_full = form.get("full").is_some_and(|full| full == "1");
    let own: Config = form
        .clone()
        .into_iter()
        .filter(|(key, _)| matches!(key.as_str(), "name" | "description"))
        .collect();
    schema::check(&own)?;
    make(cluster, vmid, &source.node.clone(), "clone", form.get("pool").cloned(), move |cluster| {
        for (key, value) in
            source.config.iter().filter(|(key, _)| !matches!(key.as_str(), "template" | "smbios1"))
        {
            let first = config::volume(value);
            let is_copied = schema::is_drive(key)
                && (first.contains("cloudinit") || (is_full && !value.contains("media=cdrom")));
            let value = match (first.split_once(':'), first.split_once('=')) {
                (Some((storage, _)), _) if is_copied => value.replace(
                    first,
                    &cluster.new_volume(storage, vmid, first.contains("cloudinit")),
                ),
                (_, Some((_, mac))) if key.starts_with("net") => {
                    value.replace(mac, &cluster.fresh_mac())
                }
                _ => value.clone(),
            };
            cluster.vm(vmid).set(key, &value);
        }
        own.iter().try_for_each(|(key, value)| cluster.write(vmid, key, Some(value)))
    })
}

fn resize(cluster: &mut Cluster, vmid: u32, form: &Config) -> Outcome {
    cluster.check_writable(vmid, form.get("digest"))?;
    // Only the current value gets the new size, and a pending one hides that.
    if cluster.vm(vmid).pending.contains(&form["disk"]) {
        return Ok(());
    }
    let drive = cluster.vm(vmid).config.get_mut(&form["disk"]).ok_or("disk does not exist")?;
    let (old, new) = (
        drive.split(',').find_map(|part| part.strip_prefix("size=")).unwrap(),
        config::bytes(&form["size"]),
    );
    if new < config::bytes(old) {
        return Err("shrinking disks is not supported".to_owned());
    }
    *drive = drive.replace(&format!("size={old}"), &format!("size={}", config::size(new)));
    Ok(())
}

fn make_template(cluster: &mut Cluster, vmid: u32) -> Outcome {
    cluster.check_writable(vmid, None)?;
    let vm = cluster.vm(vmid);
    if vm.is_running || vm.get("template").is_some() {
        return Err("you can't convert a running VM or a template to a template".to_owned());
    }
    vm.config.values_mut().for_each(|value| {
        *value = value.replace(&format!("vm-{vmid}-disk"), &format!("base-{vmid}-disk"))
    });
    vm.set("template", "1");
    Ok(())
}

fn start(cluster: &mut Cluster, vmid: u32) -> Outcome {
    cluster.check_writable(vmid, None)?;
    let vm = cluster.vm(vmid).clone();
    if vm.is_running || vm.get("template").is_some() {
        return Err(format!("VM {vmid} already running, or is a template"));
    }
    for volume in vm
        .config
        .iter()
        .filter(|(key, _)| schema::is_drive(key))
        .map(|(_, drive)| config::volume(drive))
    {
        match volume.split_once(':') {
            Some((_, name)) if name.starts_with("iso/") => cluster
                .files
                .get(volume)
                .map(drop)
                .ok_or(format!("volume '{volume}' does not exist"))?,
            Some((storage, _)) if !config::takes(storage, "images") => {
                return Err(format!("storage '{storage}' does not support content-type 'images'"));
            }
            _ => {}
        }
    }
    cluster.starts.push((vmid, vm.config));
    cluster.vm(vmid).is_running = true;
    cluster.vm(vmid).pending.clear();
    Ok(())
}
