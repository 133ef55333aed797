//! How the config, the agent and the trial's scripts get into an image that we never mount: on one
//! read-only disk, which is cloud-init's seed too, and through a unit that mounts it.

use crate::Error;
use crate::trial::{Payload, SCRIPT, Trial, metadata};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

pub const SERIAL: &str = "trial-kit";
/// The first address that QEMU's DHCP server hands out.
const ADDRESS: &str = "10.0.2.15";
const UNIT_NAME: &str = "pilotlight-trial.service";
/// The units in `Before=` wait for `ExecStartPre=` alone.
const UNIT: &str = "[Unit]
DefaultDependencies=no
After=local-fs.target systemd-journald.socket
Before=pilotlight-agent.service pilotlight-early.service pilotlight-main.service shutdown.target
Conflicts=shutdown.target
[Service]
ExecStartPre=/bin/sh -c 'until [ -e /dev/disk/by-id/virtio-trial-kit ]; do sleep 0.2; done'
ExecStartPre=/bin/sh -c 'mkdir -p /run/trial-kit && mount -r /dev/disk/by-id/virtio-trial-kit /run/trial-kit'
ExecStartPre=/bin/sh /run/trial-kit/prepare.sh
ExecStart=/bin/bash /run/trial-kit/report.sh
KillMode=mixed
StandardOutput=journal+console
[Install]
WantedBy=multi-user.target
";
const BOUNDARY: &str = "==pilotlight-trial==";

pub struct Kit {
    pub disk: Vec<u8>,
    /// For QEMU's firmware config.
    pub ignition: Option<Vec<u8>>,
}

pub fn pack(
    trial: &Trial,
    payload: &Payload,
    agent: &[u8],
    assertions: Option<String>,
) -> Result<Kit, Error> {
    let mut files: Vec<(&'static str, Vec<u8>)> = vec![
        ("pilotlight-agent", agent.to_vec()),
        ("prepare.sh", include_str!("../../shell/image-prepare.sh").into()),
        ("report.sh", include_str!("../../shell/image-report.sh").into()),
        ("trial.sh", SCRIPT.into()),
        ("timeout", trial.timeout.as_secs().to_string().into()),
    ];
    files.extend(assertions.map(|script| ("assert", script.into())));
    let mut ignition = None;
    match payload {
        Payload::UserData(user_data) => {
            files.push(("meta-data", "instance-id: first\nlocal-hostname: node-1\n".into()));
            files.push(("user-data", with_boothook(user_data).into()));
        }
        Payload::Ignition(config) => {
            files.push(("metadata", metadata(ADDRESS).into()));
            ignition = Some(with_unit(config)?);
        }
    }
    let disk =
        pilotlight_compiler::seed_image(files).map_err(|error| Error::Failed(error.message))?;
    Ok(Kit { disk, ignition })
}

/// A boothook runs before `bootcmd`, and shares no key with the config. cloud-init tells the kind of a
/// `text/plain` part from its first line, as it does for whole user-data.
fn with_boothook(user_data: &[u8]) -> String {
    let path = format!("/etc/systemd/system/{UNIT_NAME}");
    let boothook = format!(
        "#cloud-boothook\n#!/bin/sh\n[ ! -e {path} ] || exit 0\ncat >{path} <<'END'\n{UNIT}END\n\
        systemctl --no-reload enable {UNIT_NAME}\nsystemctl start {UNIT_NAME}\n"
    );
    let mut message =
        format!("Content-Type: multipart/mixed; boundary=\"{BOUNDARY}\"\nMIME-Version: 1.0\n\n");
    for part in [user_data, boothook.as_bytes()] {
        message += &format!(
            "--{BOUNDARY}\nContent-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: base64\n\n{}\n",
            BASE64_STANDARD.encode(part)
        );
    }
    format!("{message}--{BOUNDARY}--\n")
}

fn with_unit(config: &[u8]) -> Result<Vec<u8>, Error> {
    let unreadable = || Error::Failed("the Ignition config has no list of units".to_owned());
    let mut config: Value = serde_json::from_slice(config).map_err(|_| unreadable())?;
    let units = config.pointer_mut("/systemd/units").and_then(Value::as_array_mut);
    units
        .ok_or_else(unreadable)?
        .push(json!({"name": UNIT_NAME, "enabled": true, "contents": UNIT}));
    Ok(config.to_string().into_bytes())
}
