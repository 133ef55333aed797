//! Property strings, such as `fast:vm-120-disk-0,size=10G`.

use super::NIC_MODELS;
use std::fmt;
use std::net::IpAddr;

#[derive(Clone, Debug)]
pub struct Properties {
    /// The property whose name may be left out.
    bare: &'static str,
    pairs: Vec<(String, String)>,
}

impl Properties {
    /// `key` is the config key whose value `text` is.
    pub fn parse(key: &str, text: &str) -> Self {
        let bare = match key {
            "agent" => "enabled",
            "cpu" => "cputype",
            "machine" | "vga" => "type",
            "memory" => "current",
            "startup" => "order",
            _ if super::is_drive(key) => "file",
            _ if super::is_nic(key) => "model",
            _ if key.starts_with("hostpci") => "host",
            _ => "",
        };
        let mut properties = Self { bare, pairs: Vec::new() };
        for part in text.split(',').map(str::trim).filter(|part| !part.is_empty()) {
            match part.split_once('=').unwrap_or((bare, part)) {
                (model, mac) if bare == "model" && NIC_MODELS.contains(&model) => {
                    properties.set("model", model);
                    properties.set("macaddr", mac);
                }
                (name, value) => properties.pairs.push((name.to_owned(), value.to_owned())),
            }
        }
        properties
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.pairs.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub fn set(&mut self, name: &str, value: &str) {
        match self.pairs.iter_mut().find(|(own, _)| own == name) {
            Some((_, old)) => value.clone_into(old),
            None => self.pairs.push((name.to_owned(), value.to_owned())),
        }
    }

    pub fn with(mut self, owned: &[(&str, String)]) -> Self {
        for (name, value) in owned {
            self.set(name, value);
        }
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.pairs.retain(|(own, _)| own != name);
        self
    }

    /// An absent switch is off.
    pub fn has(&self, owned: &[(&str, String)]) -> bool {
        owned.iter().all(|(name, value)| {
            let absent = match *name {
                "discard" => "ignore",
                "efitype" => "2m",
                _ => "0",
            };
            canonical(self.get(name).unwrap_or(absent)) == canonical(value)
        })
    }

    /// Equal for two strings that mean the same.
    pub fn meaning(&self) -> Vec<(String, String)> {
        let mut pairs: Vec<_> =
            self.pairs.iter().map(|(name, value)| (name.clone(), canonical(value))).collect();
        pairs.sort();
        pairs
    }
}

impl fmt::Display for Properties {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mac = self.get("macaddr").filter(|_| self.bare == "model");
        let parts = self.pairs.iter().filter_map(|(name, value)| match mac {
            Some(_) if name == "macaddr" => None,
            Some(mac) if name == "model" => Some(format!("{value}={mac}")),
            _ if name == self.bare => Some(value.clone()),
            _ => Some(format!("{name}={value}")),
        });
        f.write_str(&parts.collect::<Vec<_>>().join(","))
    }
}

/// One spelling for each switch, number, address and MAC.
pub fn canonical(value: &str) -> String {
    let (address, prefix) = value.split_once('/').unwrap_or((value, ""));
    match (value, address.parse::<IpAddr>(), value.parse::<f64>()) {
        ("on" | "yes" | "true", ..) => "1".to_owned(),
        ("off" | "no" | "false", ..) => "0".to_owned(),
        (_, Ok(address), _) => format!("{address}/{prefix}"),
        (.., Ok(number)) if value.contains('.') => number.to_string(),
        _ if value.contains(':')
            && value.chars().all(|c| c.is_ascii_hexdigit() || ":.".contains(c)) =>
        {
            value.to_ascii_uppercase()
        }
        _ => value.to_owned(),
    }
}
