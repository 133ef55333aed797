//! `pilotlight pve`, against the simulator.

mod access;
mod adopt;
mod clones;
mod convergence;
mod data;
mod downloads;
mod drive;
mod faults;
mod hardware;
mod manifests;
mod repository;
mod seed;
mod sops;
mod upstream;
mod waiting;

use pilotlight_tests::project::{Project, Run, ssh_key};
use pilotlight_tests::proxmox::{Proxmox, Vm};
use pilotlight_tests::{assert_contains, assert_lacks};
use serde_json::Value;

const PASSWORD: &str = "c0rrect h&rse=+;%20";
const OWNED: &str = "name: web\ntags: proxops\n";
const DRIVE: &str = "ide2: fast:vm-120-cloudinit,media=cdrom\n";

/// `spec` is the inside of a flow map.
fn manifest(kind: &str, name: &str, vmid: u32, spec: &str) -> String {
    format!(
        "---\napiVersion: proxops/v1alpha1\nkind: {kind}\nmetadata: {{name: {name}}}\nspec: {{node: n1, vmid: {vmid}, {spec}}}\n"
    )
}

fn web(spec: &str) -> String {
    manifest("VM", "web", 120, spec)
}

fn encoded(keys: &[u64]) -> String {
    let lines: Vec<String> = keys.iter().map(|seed| ssh_key(*seed)).collect();
    percent_encoding::utf8_percent_encode(&lines.join("\n"), percent_encoding::NON_ALPHANUMERIC)
        .to_string()
}

fn decoded(value: Option<&str>) -> String {
    percent_encoding::percent_decode_str(value.unwrap()).decode_utf8().unwrap().into_owned()
}

struct Site {
    proxmox: Proxmox,
    project: Project,
}

impl Site {
    fn new(manifests: &str) -> Self {
        let site = Self { proxmox: Proxmox::start(), project: Project::new(&[]) };
        if manifests.contains("path: config") {
            site.project.write("config/packages", "");
        }
        site.want(manifests);
        site
    }

    /// With the VM 120 live, ours and stopped.
    fn with_web(spec: &str, live: &str) -> Self {
        let site = Self::new(&web(spec));
        site.proxmox.cluster().add(120, &format!("{OWNED}{live}"));
        site
    }

    fn with_secrets(self) -> Self {
        let (one, two) = (ssh_key(1), ssh_key(2));
        let plain = format!(
            "cloud-init:\n  ssh-keys:\n    one: {one}\n    two: {two}\n    blank: ''\n    prose: hello\n  passwords:\n    web: '{PASSWORD}'\n    blank: ''\n"
        );
        self.project.encrypt("secrets.yaml", &plain, &[]);
        self
    }

    fn want(&self, manifests: &str) {
        self.project.write("vms.yaml", manifests);
    }

    #[track_caller]
    fn run(&self, arguments: &[&str]) -> Run {
        let has_secrets = self.project.path("secrets.yaml").exists();
        let secrets: &[&str] = if has_secrets { &["--secrets", "secrets.yaml"] } else { &[] };
        let run = self.proxmox.run(&self.project, &[arguments, secrets].concat());
        assert_lacks(&run.all(), "c0rrect");
        run
    }

    #[track_caller]
    fn plan(&self) -> String {
        let writes = self.proxmox.cluster().writes().len();
        let text = self.run(&["plan", "vms.yaml"]).text().to_owned();
        assert_eq!(self.proxmox.cluster().writes().len(), writes);
        text
    }

    #[track_caller]
    fn plan_json(&self) -> Value {
        serde_json::from_str(self.run(&["plan", "vms.yaml", "--json"]).text()).unwrap()
    }

    /// It has to succeed, with no request rejected, and leave nothing to do.
    #[track_caller]
    fn apply(&self) -> String {
        let run = self.run(&["apply", "vms.yaml"]);
        assert_eq!(run.code, Some(0), "{}", run.all());
        assert_eq!(self.proxmox.cluster().rejections, [""; 0]);
        self.assert_settled();
        run.text().to_owned()
    }

    #[track_caller]
    fn assert_settled(&self) {
        let run = self.run(&["plan", "vms.yaml", "--detailed-exit-code"]);
        assert_eq!(run.code, Some(0), "{}", run.all());
    }

    #[track_caller]
    fn apply_fails(&self, reason: &str) -> Run {
        let run = self.run(&["apply", "vms.yaml"]);
        assert_eq!(run.code, Some(1), "{}", run.all());
        assert_contains(&run.stderr, reason);
        run
    }

    #[track_caller]
    fn apply_refuses(&self, reason: &str) {
        self.apply_fails(reason);
        self.assert_untouched();
    }

    #[track_caller]
    fn assert_untouched(&self) {
        assert_eq!(self.calls(), [""; 0]);
    }

    /// The writes so far, as `METHOD CALL`.
    fn calls(&self) -> Vec<String> {
        let cluster = self.proxmox.cluster();
        cluster
            .writes()
            .iter()
            .map(|write| format!("{} {}", write.method, write.path.rsplit('/').next().unwrap()))
            .collect()
    }

    /// Each value that was sent for a key.
    fn sent(&self, key: &str) -> Vec<String> {
        self.proxmox
            .cluster()
            .writes()
            .iter()
            .filter_map(|write| write.form.get(key).cloned())
            .collect()
    }

    /// The volume in `ide2` of the VM 120, and its image as text.
    fn attached_seed(&self) -> (String, String) {
        let volume = self.vm(120).get("ide2").unwrap().split(',').next().unwrap().to_owned();
        let image = String::from_utf8_lossy(&self.proxmox.cluster().files[&volume]).into_owned();
        (volume, image)
    }

    #[track_caller]
    fn vm(&self, vmid: u32) -> Vm {
        self.proxmox.cluster().vm(vmid).clone()
    }
}

/// A VM that depends on `first`.
fn after(name: &str, vmid: u32, first: &str, spec: &str) -> String {
    let metadata = format!("{{name: {name}, annotations: {{proxops/depends-on: '{first}'}}}}");
    manifest("VM", name, vmid, spec).replace(&format!("{{name: {name}}}"), &metadata)
}
