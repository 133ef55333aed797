//! The calls of the Proxmox VE API that we use.

mod client;
mod error;
mod pinned;

pub use client::Client;
pub use error::{ApiError, Cause, SetupError};

use crate::backoff::Backoff;
use crate::desired::Vm;
use crate::live::{Live, Storages};
use crate::wire::escape;
use client::Body;
use serde_json::Value;
use std::time::Duration;

/// One row of the cluster's list of VMs and containers.
pub struct Listed {
    pub vmid: u32,
    pub node: String,
    pub is_vm: bool,
    /// Empty if it is in none that the token can see.
    pub pool: String,
}

/// Proxmox returns some numbers as strings, and some strings as numbers.
fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Bool(is_on) => u8::from(*is_on).to_string(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

fn field(row: &Value, name: &str) -> String {
    row.get(name).map(text).unwrap_or_default()
}

pub fn vm_path(node: &str, vmid: u32) -> String {
    format!("/nodes/{}/qemu/{vmid}", escape(node))
}

impl Client {
    fn rows(&self, path: &str) -> Result<Vec<Value>, ApiError> {
        match self.get(path)? {
            Value::Array(rows) => Ok(rows),
            _ => Err(ApiError::unexpected(path)),
        }
    }

    pub fn guests(&self) -> Result<Vec<Listed>, ApiError> {
        let path = "/cluster/resources?type=vm";
        let listed = |row: &Value| {
            let vmid = field(row, "vmid").parse().map_err(|_| ApiError::unexpected(path))?;
            Ok(Listed {
                vmid,
                node: field(row, "node"),
                is_vm: field(row, "type") == "qemu",
                pool: field(row, "pool"),
            })
        };
        self.rows(path)?.iter().map(listed).collect()
    }

    /// Without their volumes.
    pub fn storages(&self) -> Result<Storages, ApiError> {
        let storage = |row: &Value| {
            let content = field(row, "content").split(',').map(str::to_owned).collect();
            ((field(row, "node"), field(row, "storage")), content)
        };
        let rows = self.rows("/cluster/resources?type=storage")?;
        let shared = rows.iter().filter(|row| field(row, "shared") == "1");
        let shared = shared.map(|row| field(row, "storage")).collect();
        Ok(Storages { content: rows.iter().map(storage).collect(), shared, ..Storages::default() })
    }

    pub fn volumes(
        &self,
        node: &str,
        storage: &str,
        content: &str,
    ) -> Result<Vec<String>, ApiError> {
        let rows =
            self.rows(&format!("/nodes/{node}/storage/{storage}/content?content={content}"))?;
        Ok(rows.iter().map(|row| field(row, "volid")).collect())
    }

    /// A token that is confined to a pool may not even ask about a vmid that is still free.
    pub fn vm_of(&self, vm: &Vm) -> Result<Option<Live>, ApiError> {
        match self.vm(&vm.node, vm.vmid) {
            Err(error) if error.cause == Cause::Forbidden && vm.pool.is_some() => {
                let is_listed = self.guests()?.iter().any(|guest| guest.vmid == vm.vmid);
                if is_listed { Err(error) } else { Ok(None) }
            }
            result => result,
        }
    }

    /// The cluster's list lags behind, so this asks the VM's own node.
    pub fn vm(&self, node: &str, vmid: u32) -> Result<Option<Live>, ApiError> {
        let path = vm_path(node, vmid);
        let read = || {
            let config = self.get(&format!("{path}/config"))?;
            let entries = config.as_object().into_iter().flatten();
            let mut live = Live {
                config: entries.map(|(key, value)| (key.clone(), text(value))).collect(),
                ..Live::default()
            };
            live.digest =
                live.config.remove("digest").ok_or_else(|| ApiError::unexpected(&path))?;
            live.is_running = !live.is_template() && self.is_running(node, vmid)?;
            if live.is_running {
                let mut rows = self.rows(&format!("{path}/pending"))?;
                rows.retain(|row| row.get("pending").or(row.get("delete")).is_some());
                live.pending = rows.iter().map(|row| field(row, "key")).collect();
            }
            Ok(Some(live))
        };
        read().or_else(|error: ApiError| match error.cause {
            Cause::NoSuchVm => Ok(None),
            Cause::Unexplained if !self.guests()?.iter().any(|guest| guest.vmid == vmid) => {
                Ok(None)
            }
            _ => Err(error),
        })
    }

    pub fn is_running(&self, node: &str, vmid: u32) -> Result<bool, ApiError> {
        let status = self.get(&format!("{}/status/current", vm_path(node, vmid)))?;
        // To back up a stopped VM, Proxmox starts QEMU without starting the guest.
        let is_for_backup =
            field(&status, "lock") == "backup" && field(&status, "qmpstatus") == "prelaunch";
        Ok(field(&status, "status") == "running" && !is_for_backup)
    }

    /// Sends a form once. If the answer names a task, it waits for that, and returns its id.
    pub fn write(
        &self,
        method: &str,
        path: &str,
        form: &[(&str, String)],
        timeout: Duration,
    ) -> Result<String, ApiError> {
        let pairs: Vec<String> = form
            .iter()
            .map(|(name, value)| format!("{}={}", escape(name), escape(value)))
            .collect();
        let body = Body {
            kind: "application/x-www-form-urlencoded".to_owned(),
            bytes: pairs.join("&").into_bytes(),
        };
        let answer = self.send(method, path, Some(&body))?;
        self.finish(&answer, timeout).map(|()| text(&answer))
    }

    pub fn upload(
        &self,
        node: &str,
        volume: &str,
        image: &[u8],
        timeout: Duration,
    ) -> Result<(), ApiError> {
        let (storage, name) =
            volume.split_once(":iso/").ok_or_else(|| ApiError::unexpected(volume))?;
        // The boundary must not occur in the image, and no image holds its own hash.
        let boundary = pilotlight_system::digest::sha256(image);
        let part = format!("--{boundary}\r\nContent-Disposition: form-data");
        let head = format!(
            "{part}; name=\"content\"\r\n\r\niso\r\n\
             {part}; name=\"filename\"; filename=\"{name}\"\r\nContent-Type: application/octet-stream\r\n\r\n"
        );
        let body = Body {
            kind: format!("multipart/form-data; boundary={boundary}"),
            bytes: [head.as_bytes(), image, format!("\r\n--{boundary}--\r\n").as_bytes()].concat(),
        };
        match self.send("POST", &format!("/nodes/{node}/storage/{storage}/upload"), Some(&body)) {
            Err(error) if error.cause == Cause::Forbidden => Err(ApiError::other(format!(
                "{error}; an upload needs Datastore.AllocateTemplate on /storage/{storage}"
            ))),
            answer => self.finish(&answer?, timeout),
        }
    }

    fn finish(&self, answer: &Value, timeout: Duration) -> Result<(), ApiError> {
        let Some(task) = answer.as_str() else { return Ok(()) };
        // An upload's task runs on the node that took the request, which its id names.
        let node = task.strip_prefix("UPID:").and_then(|rest| rest.split(':').next());
        let node = node.ok_or_else(|| ApiError::unexpected("a task's id"))?;
        let path = format!("/nodes/{}/tasks/{}/status", escape(node), escape(task));
        let mut backoff = Backoff::new(timeout);
        loop {
            let status = self.get(&path)?;
            if field(&status, "status") == "stopped" {
                let ending = field(&status, "exitstatus");
                let has_succeeded = ending == "OK" || ending.starts_with("WARNINGS:");
                return if has_succeeded {
                    Ok(())
                } else {
                    Err(ApiError::task(&self.mask(&ending)))
                };
            }
            if !backoff.pause() {
                return Err(ApiError::other(format!(
                    "the task {task} is still running after {timeout:?}"
                )));
            }
        }
    }
}
