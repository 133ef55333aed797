//! The fleet as an Ansible inventory, and as SSH's `known_hosts`.
//!
//! Any node can put any text in its Report. So each value is either checked to be of a plain form, or
//! marked as text that is not to be interpreted.

use super::client::Client;
use super::error::Error;
use super::{log, reports};
use pilotlight_protocol::fleet::{Summary, is_node_name};
use pilotlight_protocol::report::{Report, Verdict};
use pilotlight_source::ssh_key::SshKey;
use pilotlight_system::stdout::print;
use serde_json::{Map, Value, json};
use std::collections::{HashMap, HashSet};
use std::net::IpAddr;

pub fn ansible(nodes: &[Summary], client: &Client) -> Result<(), Error> {
    // Every group is there, so that `--limit succeeded` never names an unknown one.
    let mut groups = Verdict::BY_URGENCY.map(|verdict| (verdict, Map::new()));
    reports::each_behind(&hosts(nodes), client, &mut |node, report| {
        if let Some((_, hosts)) = groups.iter_mut().find(|(verdict, _)| *verdict == node.verdict) {
            hosts.insert(node.node.clone(), variables(node, &report));
        }
        Ok(())
    })?;
    let mut children = Map::new();
    for (verdict, hosts) in groups {
        children.insert(
            verdict.to_string(),
            Map::from_iter([("hosts".to_owned(), hosts.into())]).into(),
        );
    }
    Ok(print(serde_json::to_string_pretty(&json!({"all": {"children": children}}))? + "\n")?)
}

fn variables(node: &Summary, report: &Report) -> Value {
    let mut variables = Map::new();
    if let Some(address) = confirmed_address(node, report).or_else(|| first_address(report)) {
        variables.insert("ansible_host".to_owned(), address.to_string().into());
    }
    let texts = [
        ("pilotlight_verdict", node.verdict.to_string()),
        ("pilotlight_detail", node.detail.clone()),
        ("pilotlight_revision", report.revision.clone().unwrap_or_default()),
        ("pilotlight_instance_id", report.instance_id.clone()),
        ("pilotlight_os", report.facts.os.clone()),
    ];
    for (name, text) in texts.into_iter().filter(|(_, text)| !text.is_empty()) {
        // Ansible would run `{{ lookup('pipe', …) }}` on the operator's machine. Each of Jinja's openers
        // starts with a brace.
        let value =
            if text.contains('{') { json!({"__ansible_unsafe": text}) } else { text.into() };
        variables.insert(name.to_owned(), value);
    }
    variables.into()
}

pub fn known_hosts(nodes: &[Summary], client: &Client) -> Result<(), Error> {
    reports::each_behind(&hosts(nodes), client, &mut |node, report| {
        let mut names = vec![node.node.clone()];
        names.extend(node.fqdn.clone().filter(|fqdn| is_node_name(fqdn)));
        names.extend(confirmed_address(node, &report).map(|address| address.to_string()));
        for line in &report.facts.ssh_host_keys {
            match plain_key(line) {
                Some(key) => print(format!("{} {key}\n", names.join(",")))?,
                None => leave_out(&format!("a host key of {}", node.node), "it is no public key"),
            }
        }
        Ok(())
    })
}

/// Its type and its base64, and nothing that stood around them.
fn plain_key(line: &str) -> Option<String> {
    let is_plain = |word: &str| {
        word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=@.-".contains(&byte))
    };
    let words: Vec<&str> = line.split(' ').take(2).collect();
    let key = words.join(" ");
    (words.iter().all(|word| is_plain(word)) && SshKey::parse(&key).is_ok()).then_some(key)
}

fn hosts(nodes: &[Summary]) -> Vec<Summary> {
    let mut names_by_full_name: HashMap<&str, HashSet<&str>> = HashMap::new();
    for node in nodes {
        names_by_full_name.entry(node.full_name()).or_default().insert(&node.node);
    }
    let has_twin = |node: &Summary| {
        names_by_full_name.get(node.full_name()).is_some_and(|names| names.len() > 1)
    };
    nodes
        .iter()
        .filter(|node| is_a_host(node, node.is_contested || has_twin(node)))
        .cloned()
        .collect()
}

fn is_a_host(node: &Summary, has_twin: bool) -> bool {
    if has_twin {
        leave_out(&node.node, "two machines report under this name");
    } else if !is_node_name(&node.node) || node.node.starts_with('-') {
        leave_out(&node.node, "it is no host name");
    } else if node.reported_at.is_some() && node.node.parse::<IpAddr>().is_ok() {
        leave_out(&node.node, "its name is an address, which may be another machine's");
    } else {
        return true;
    }
    false
}

fn leave_out(what: &str, reason: &str) {
    log::event("warning", format_args!("{what} is left out, since {reason}"));
}

/// The address that its report came from, if that is the node's own and not a router's. A node's word
/// alone must not give it the address of another.
fn confirmed_address(node: &Summary, report: &Report) -> Option<IpAddr> {
    let seen: IpAddr = node.address.as_ref()?.parse().ok()?;
    addresses(report).find(|own| *own == seen)
}

fn first_address(report: &Report) -> Option<IpAddr> {
    addresses(report).find(|address| match address {
        IpAddr::V4(address) => !address.is_loopback() && !address.is_link_local(),
        IpAddr::V6(address) => !address.is_loopback() && !address.is_unicast_link_local(),
    })
}

fn addresses(report: &Report) -> impl Iterator<Item = IpAddr> {
    let links = report.facts.links.iter().filter(|link| link.up);
    links.flat_map(|link| &link.addresses).map(|prefix| prefix.addr())
}
