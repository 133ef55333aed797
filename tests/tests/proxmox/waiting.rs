//! `apply --wait`, and an inventory's machine as a seed. The tests report in the guests' place.

use super::*;
use pilotlight_tests::server::{SEAL_KEY, Server, eventually, report, with_tokens};

fn fleet() -> (Site, Server) {
    let site = Site {
        proxmox: Proxmox::start(),
        project: with_tokens().env("PILOTLIGHT_SEAL_KEY", SEAL_KEY),
    };
    site.project.write("config/packages", "");
    let server = Server::start(&with_tokens(), &[]);
    (site, server)
}

/// `guest` runs once the VM has started.
fn apply_and_wait(site: &Site, arguments: &[&str], guest: impl FnOnce() + Send) -> Run {
    std::thread::scope(|scope| {
        scope.spawn(|| {
            eventually(|| {
                site.proxmox.cluster().vms.get(&120).filter(|vm| vm.is_running).map(drop)
            });
            guest();
        });
        site.run(&[&["apply", "vms.yaml", "--wait"], arguments].concat())
    })
}

#[test]
fn apply_exits_by_the_verdict_of_the_build_that_it_has_delivered() {
    let cases: [(&str, &[&str], i32); 4] = [
        ("succeeded", &[], 0),
        ("failed", &[], 1),
        ("degraded", &[], 1),
        ("degraded", &["--accept", "degraded"], 0),
    ];
    for (verdict, arguments, code) in cases {
        let (site, server) = fleet();
        let config = format!(
            "config: {{path: config, storage: shared, agent: baked, report-url: '{}'}}",
            server.url
        );
        site.want(&(web(&config) + &manifest("VM", "spare", 121, "state: stopped")));
        let run = apply_and_wait(&site, arguments, || {
            let (_, seed) = site.attached_seed();
            let after = seed.split_once("\"revision\":").unwrap().1;
            let revision = after.split('"').nth(1).unwrap();
            let reports = [
                ("succeeded", "an-earlier-one", "pilotlight-pve-120"),
                ("succeeded", revision, "pilotlight-pve-900"),
                (verdict, revision, "pilotlight-pve-120"),
            ];
            for (sequence, (verdict, revision, instance)) in (1..).zip(reports) {
                let mut sent = report("web", verdict);
                (sent["revision"], sent["instance_id"]) = (revision.into(), instance.into());
                server.submit(&sent, sequence);
                std::thread::sleep(std::time::Duration::from_millis(1200));
            }
        });
        assert_eq!(run.code, Some(code), "{}", run.all());
        assert_contains(&run.all(), verdict);
        site.run(&["apply", "vms.yaml", "--wait"]).said("no VM was started");
    }
}

#[test]
fn a_report_from_before_the_start_does_not_count() {
    let (site, server) = fleet();
    site.want(&web(""));
    server.submit(&report("web", "succeeded"), 1);
    let arguments = ["--report-url", &server.url, "--timeout", "2s"];
    site.run(&[&["apply", "vms.yaml", "--wait"], &arguments[..]].concat())
        .said("pilotlight forget web");
    site.assert_untouched();

    site.proxmox.cluster().add(120, OWNED);
    let run = apply_and_wait(&site, &arguments, || {});
    assert_eq!(run.code, Some(1));
    assert_contains(&run.all(), "has not reported since it was started");

    site.proxmox.cluster().vm(120).is_running = false;
    apply_and_wait(&site, &arguments[..2], || server.submit(&report("web", "succeeded"), 2)).text();
}

#[test]
fn a_wait_that_could_not_end_changes_nothing() {
    let (site, server) = fleet();
    site.want(&web(""));
    site.run(&["apply", "vms.yaml", "--wait"]).said("names no control plane");
    let site = Site { project: site.project.env("PILOTLIGHT_ADMIN_TOKEN", "wrong"), ..site };
    let run = site.run(&["apply", "vms.yaml", "--wait", "--report-url", &server.url]);
    assert_eq!(run.said("so nothing was changed").code, Some(1));
    site.assert_untouched();
}

#[test]
fn sops_a_machine_of_an_inventory_arrives_with_its_secrets_sealed() {
    let (site, server) = fleet();
    let inventory = format!(
        "config: config\nsecrets: vault.yaml\nvars: {{API_TOKEN: {{secret: API_TOKEN}}}}\nagent: baked\nseal: true\nreport_url: {}\nmachines: [{{hostname: w1}}, {{hostname: w2}}]\n",
        server.url
    );
    site.project
        .write("inventory.yaml", inventory)
        .write(
            "config/cloud-config.yaml",
            "pilotlight: {edition: 2}\nruncmd: ['join \"$API_TOKEN\"']\n",
        )
        .write("config/network-config", "version: 2\nethernets: {eth7: {dhcp4: true}}\n")
        .encrypt("vault.yaml", "API_TOKEN: Zq7x-s3cret-value\n", &[]);
    let config = "config: {path: inventory.yaml, machine: w2, storage: shared}";
    site.want(&web(config));
    site.apply();
    let (_, seed) = site.attached_seed();
    for part in ["hostname: w2", "\"unseal\"", "eth7"] {
        assert_contains(&seed, part);
    }
    assert_lacks(&seed, "s3cret-value");
    assert_lacks(&seed, "join-secret");

    site.want(&web(&format!("{config}, cloud-init-data: {{ipconfigs: [{{nic: 0, ip: dhcp}}]}}")));
    site.apply_fails("and so does the config's `network-config`");
}
