//! Follows the manual. A guest stands in for each step that needs a real machine.

use pilotlight_tests::guest::Guest;
use pilotlight_tests::manual::{blocks, section};
use pilotlight_tests::project::Project;
use pilotlight_tests::proxmox::{Proxmox, token};
use pilotlight_tests::{assert_contains, repository};
use std::fs;

const START: &str = "docs/walks/start.md";
const FLEET: &str = "export FLEET_IP=192.0.2.1\n";

/// All of a page's commands. The tests run as root already, so `sudo` is left out.
pub fn commands_of(page: &str) -> String {
    let script: String = blocks(page).into_iter().map(|(_, script)| script).collect();
    script.replace("sudo -E ", "")
}

#[test]
fn every_pages_commands_run() {
    let pages = repository("docs")
        .read_dir()
        .unwrap()
        .map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    let mut count = 0;
    for page in pages.filter(|page| page.ends_with(".md")).chain(["README.md".to_owned()]) {
        let script = commands_of(&page);
        count += script.lines().count();
        // This is running under the README's other command, with binaries that it built.
        let script = script.replace("cargo run --", "pilotlight").replace("tests/run", "true");
        Project::new(&[]).follow(&script);
    }
    assert!(count > 10);
}

#[test]
fn the_walk_from_existing_user_data() {
    let said = Project::new(&[]).follow(&commands_of("docs/walks/user-data.md"));
    let (broken, mended) = said.split_once("It failed, as it should.").unwrap();
    assert_contains(mended, "node-1: succeeded");
    // The README shows this output.
    let readme = include_str!("../../../README.md");
    let shown = readme.split_once("try user-data.yaml\n").unwrap().1.split_once("```").unwrap().0;
    for line in shown.lines().filter(|line| !line.contains(['…', '|']) && !line.ends_with("runcmd"))
    {
        assert_contains(broken, line);
    }
}

/// Everything up to the boot. `by_hand` is what the page leaves to its reader.
fn prepare(walk: &str, by_hand: &str) -> Project {
    let project = Project::new(&[]);
    project.follow(
        &[
            FLEET,
            by_hand,
            &section(START, "A node"),
            &section(START, "Keys"),
            &section(walk, "Build"),
        ]
        .concat(),
    );
    project
}

/// The control plane runs in the guest's network, and the reader looks at it afterwards.
/// `serve` may set `arguments` for the guest's kernel.
fn finish(walk: &str, project: &Project, guest: &Guest, serve: &str) {
    let script = format!(
        "{}{FLEET}ip link set lo up; ip address add 192.0.2.1/32 dev lo\n{serve}
        until ss -ltn | grep -q :8; do sleep 0.1; done\n(cd \"$OLDPWD\"; \"$@\" $arguments)\nexec >seen 2>&1\n{}",
        project.as_reader(),
        section(walk, "Watch")
    );
    guest.boot_within(&["bash", "-c", &script, "bash"], &[]);
    let seen = fs::read_to_string(project.path("seen")).unwrap();
    assert_contains(&seen, "1 succeeded");
}

fn built(project: &Project, name: &str) -> Vec<u8> {
    fs::read(project.path(name)).unwrap()
}

fn assert_provisioned(guest: &Guest) {
    assert_eq!(guest.text("/etc/web.conf"), "role=web\n");
    assert_eq!(guest.text("/var/log/web-setup"), "set up\n");
}

#[test]
fn the_walk_to_a_cloud_vm() {
    let walk = "docs/walks/cloud-vm.md";
    let (project, guest) = (prepare(walk, ""), Guest::container());
    guest.seed(&built(&project, "user-data"));
    finish(walk, &project, &guest, &section(START, "The control plane"));
    assert_provisioned(&guest);
}

#[test]
fn the_walk_to_bare_metal() {
    let walk = "docs/walks/bare-metal.md";
    let (project, guest) = (prepare(walk, ""), Guest::container());
    guest.put("/etc/hostname", "node-1\n", 0o644);
    assert!(
        guest.put("/post-install", built(&project, "post-install"), 0o755).chroot("/post-install")
    );
    finish(walk, &project, &guest, &section(START, "The control plane"));
    assert_provisioned(&guest);
}

#[test]
fn the_walk_to_flatcar_with_cluster_api() {
    let walk = "docs/walks/cluster-api.md";
    let project = prepare(walk, "cp examples/worker.yaml bootstrap.yaml\n");
    let guest = Guest::ignited(&built(&project, "node.ign"));
    guest.put("/opt/bin/kubeadm", "#!/bin/sh\ncp \"$3\" /opt/joined\n", 0o755).put(
        "/etc/hostname",
        "node-1\n",
        0o644,
    );
    guest.metadata("COREOS_HETZNER_HOSTNAME=node-1\nCOREOS_HETZNER_INSTANCE_ID=7\n");
    finish(walk, &project, &guest, &section(START, "The control plane"));
    assert_provisioned(&guest);
    assert_contains(&guest.text("/opt/joined"), "name: 'node-1'");
}

#[test]
fn the_walk_to_a_rack() {
    let walk = "docs/walks/pxe.md";
    let project = prepare(walk, "mkdir static; touch static/vmlinuz static/initrd.img\n");
    let guest = Guest::container();
    guest.bake_agent("/usr/bin");
    let as_ipxe = "arguments=$(curl -fs --retry 20 --retry-all-errors --retry-delay 1 --noproxy '*' \
        \"http://$FLEET_IP:8080/ipxe?mac=52-54-00-12-34-01\" | sed -n 's/^kernel [^ ]* //p')\n";
    finish(walk, &project, &guest, &(section(walk, "Serve") + as_ipxe));
    assert_provisioned(&guest);
    assert_eq!(guest.text("/etc/web.token").len(), "token=\n".len() + 32);
}

#[test]
fn the_walk_to_a_proxmox_vm() {
    let (walk, proxmox, guest) = ("docs/walks/proxmox.md", Proxmox::start(), Guest::container());
    proxmox
        .cluster()
        .files
        .insert("local:import/debian-13-genericcloud-amd64.qcow2".into(), Vec::new());
    let project =
        prepare(walk, &format!("export PVE_API_TOKEN='{}' PVE='--url {}'\n", token(), proxmox.url));
    super::proxmox::insert_seed(&proxmox, &project, &guest);
    finish(walk, &project, &guest, &section(START, "The control plane"));
    assert_provisioned(&guest);
}

/// The first steps of the example for users' repositories.
#[test]
fn the_example_workflow_checks_and_compares() {
    let workflow = pilotlight_tests::project::parse_yaml(include_str!(
        "../../../examples/github-workflow.yml"
    ));
    let step = |index: usize| workflow["jobs"]["nodes"]["steps"][index]["run"].as_str().unwrap();
    let project = Project::new(&[]);
    let inventory = "config: node\nmachines: [{hostname: web-1}, {hostname: web-2}]\n";
    for (side, packages) in [("base", "git"), ("new", "git\ncurl")] {
        project.write(&format!("{side}/inventory.yaml"), inventory);
        project.write(&format!("{side}/node/packages"), packages);
    }
    assert_eq!(
        project.follow(&format!("{}\n{}", step(3), step(4))),
        "0 errors, 0 warnings\nOn web-1, web-2:\n+ package curl\n"
    );
}
