use super::{Figure, race, ratio, timed};
use pilotlight_tests::project::Project;
use pilotlight_tests::proxmox::{Proxmox, token};
use std::time::Duration;

pub fn figures() -> Vec<Figure> {
    let (project, proxmox) = (Project::new(&[]), Proxmox::start());
    let manifest = |vmid: u32| {
        proxmox.cluster().add(vmid, &format!("name: vm-{vmid}\ntags: proxops\nmemory: 1024"));
        format!(
            "---\napiVersion: proxops/v1alpha1\nkind: VM\nmetadata: {{name: vm-{vmid}}}\nspec: {{node: n1, vmid: {vmid}, memory: 2GiB}}\n"
        )
    };
    project.write("vms.yaml", (1000..2000).map(manifest).collect::<String>());
    proxmox.cluster().latency = Duration::from_millis(20);
    let plan = |arguments: &[&str]| {
        let mut command = project.command();
        command
            .env("PVE_API_TOKEN", token())
            .args(["pve", "plan", "vms.yaml", "--url", &proxmox.url])
            .args(arguments);
        timed(command)
    };
    let times = race(1, [&mut plan(&[]), &mut plan(&["--concurrency", "1"])]);
    vec![ratio("pve plan, 1,000 VMs : one request at a time", times, 1.0 / 6.0)]
}
