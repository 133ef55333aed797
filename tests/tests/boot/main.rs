//! Boots guests under systemd-nspawn, and asserts the outcome on the node.

mod awkward_text;
mod bare_metal;
mod config_directory;
mod control_plane;
mod differential;
mod failures;
mod flatcar;
mod flatcar_clouds;
mod fleet;
mod frozen;
mod healthy;
mod image_cache;
mod leases;
mod limits;
mod manual;
mod memory;
mod mistakes;
mod mixed_versions;
mod network;
mod new_revision;
mod opentofu;
mod packages;
mod parts;
mod progress;
mod proxmox;
mod repair;
mod sealing;
mod trial;
mod user_data_forms;
mod validators;
mod vendor_data;
mod verdict;
mod waiting;

use pilotlight_tests::guest::Guest;
use pilotlight_tests::programs::{first_release, pilotlight};
use pilotlight_tests::project::{Project, Run};

const STATUS: (&str, &str) = ("status", "pilotlight-agent status");
const REPORT: (&str, &str) = ("report", "PATH=$PATH:/opt/bin pilotlight-agent status --json");
const REPOSITORY: (&str, &str) =
    ("sources.list.d/local.list", "deb [trusted=yes] file:/srv/repo ./\n");
const BAKED: &[&str] = &["--agent", "baked"];
const SCRIPT: &str = "permissions: 0755\nruncmd: true\n";

/// A guest seeded with the project's user-data, with the agent only if that asks for one.
fn guest_for(project: &Project, arguments: &[&str]) -> Guest {
    let guest = Guest::container();
    if arguments.contains(&"baked") {
        guest.bake_agent("/usr/bin");
    }
    guest.seed(project.build(arguments).bytes());
    guest
}

/// A guest with the agent, and with this cloud-config, which lacks its first line, as `node.yaml`.
fn guest_with(config: &str, arguments: &[&str]) -> Guest {
    let project = Project::new(&[]);
    project.write("node.yaml", format!("#cloud-config\n{config}"));
    let built = project.run(&[&["build", "node.yaml"], BAKED, arguments].concat());
    guest_with_agent(&built, arguments.contains(&"ignition"))
}

/// A guest with the agent, provisioned from this build by Ignition or else by cloud-init.
fn guest_with_agent(built: &Run, is_ignition: bool) -> Guest {
    let guest = if is_ignition {
        Guest::flatcar(built)
    } else {
        let guest = Guest::container();
        guest.seed(built.bytes());
        guest
    };
    guest.bake_agent("/usr/bin");
    guest
}

/// Waits for up to 30 seconds.
fn comes_true(condition: impl Fn() -> bool) -> bool {
    for _ in 0..300 {
        if condition() {
            return true;
        }
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    false
}

fn outcomes(report: &serde_json::Value) -> Vec<String> {
    let steps = report["steps"].as_array().unwrap().iter();
    steps
        .map(|step| {
            format!("{} {}", step["name"].as_str().unwrap(), step["outcome"].as_str().unwrap())
        })
        .collect()
}

/// A project with these scripts in `/opt`, each with the given extra `.stat` lines.
fn scripts(scripts: &[(&str, &str, &str)]) -> Project {
    let project =
        Project::new(&[("cloud-config.yaml", "package_update: false\npackage_upgrade: false\n")]);
    for (name, body, stat) in scripts {
        let path = format!("config/write_files/opt/{name}");
        project.write(&path, body).write(&format!("{path}.stat"), format!("{SCRIPT}{stat}"));
    }
    project
}

/// An image that has the agent, and its packaged unit enabled.
fn with_agent_unit(guest: Guest) -> Guest {
    guest.bake_agent("/usr/bin").enable_packaged_agent();
    guest
}

/// Replaces the image's agent with that of the first release.
fn with_first_agent(guest: Guest) -> Guest {
    let agent = std::fs::read(first_release("pilotlight-agent")).unwrap();
    guest.put("/usr/bin/pilotlight-agent", agent, 0o755);
    guest
}

/// `pilotlight serve` in the project's directory, as a shell line.
fn serve(project: &Project, arguments: &str) -> String {
    format!("cd {}; exec {} serve {arguments}", project.path(".").display(), pilotlight().display())
}
