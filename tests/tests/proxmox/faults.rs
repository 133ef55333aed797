//! Other people's VMs and edits, locks, and lost requests.

use super::*;
use pilotlight_tests::proxmox::Fault;

const WRITE: &str = "POST /nodes/n1/qemu/120/config";

fn drifted(fault: Fault) -> Site {
    let site = Site::with_web(
        "state: stopped, cloud-init-data: {ci-user: ops}",
        &format!("{DRIVE}ciuser: old"),
    );
    site.proxmox.cluster().inject(WRITE, fault);
    site
}

#[test]
fn a_vm_without_the_tag_is_refused_until_it_is_taken_over() {
    let site = Site::with_web("memory: 1GiB", "tags: theirs");
    assert_contains(&site.plan(), "apply will refuse");
    site.apply_refuses("lacks the `proxops` tag");
    assert_eq!(site.run(&["apply", "vms.yaml", "--take-over=121"]).code, Some(1));
    site.assert_untouched();
    site.run(&["apply", "--take-over", "vms.yaml"]).text();
    assert_eq!(site.vm(120).get("tags"), Some("proxops;theirs"));
}

#[test]
fn a_container_or_a_vm_on_another_node_is_left_alone() {
    let site = Site::with_web("", "");
    site.proxmox.cluster().vm(120).node = "n2".into();
    site.apply_refuses("this vmid is on n2");
    site.proxmox.cluster().vm(120).is_container = true;
    site.apply_refuses("this vmid is a container's");
    assert_eq!(site.run(&["plan", "vms.yaml", "--detailed-exit-code"]).code, Some(1));
}

#[test]
fn a_concurrent_edit_is_never_overwritten() {
    let same_key = drifted(Fault::Edit(120, "ciuser", "theirs"));
    same_key.apply_fails("`ciuser` was edited while apply ran");
    assert_eq!(same_key.vm(120).get("ciuser"), Some("theirs"));

    let other_key = drifted(Fault::Edit(120, "onboot", "1"));
    other_key.apply();
    assert_eq!(["ciuser", "onboot"].map(|key| other_key.vm(120).config[key].clone()), ["ops", "1"]);
    assert_eq!(other_key.sent("digest").len(), other_key.calls().len());

    let afterwards = Site::with_web("cpu: {cores: 2}", "");
    afterwards.proxmox.cluster().inject("#8 ", Fault::Edit(120, "cores", "8"));
    afterwards.apply_fails("`cores` was edited while apply ran");
    assert_eq!(afterwards.calls(), ["POST config"]);
}

#[test]
fn a_lock_is_waited_out_but_not_for_ever() {
    let site = drifted(Fault::Lock(5));
    site.apply();
    assert_eq!(site.vm(120).get("ciuser"), Some("ops"));

    site.proxmox.cluster().vm(120).set("ciuser", "old").set("lock", "snapshot");
    assert_contains(&site.plan(), "wait for its `snapshot` lock");
    let run = site.run(&["apply", "vms.yaml", "--timeout", "1s"]);
    assert_eq!(run.said("its `snapshot` lock is still there after 1s").code, Some(1));
}

#[test]
fn a_write_is_repeated_only_if_it_had_no_effect() {
    for (fault, writes) in
        [(Fault::DropRequest, 2), (Fault::Status(595), 2), (Fault::DropAnswer, 1)]
    {
        let site = Site::new(&clones::manifests(""));
        site.proxmox.cluster().add(8000, &clones::template());
        site.proxmox.cluster().inject("/clone", fault);
        site.apply();
        assert_eq!(site.sent("newid").len(), writes);
    }
    let refused = drifted(Fault::Status(500));
    refused.apply_fails("Proxmox answered 500: injected");
    assert_eq!(refused.calls(), ["POST config"]);
}

#[test]
fn retries_end() {
    let site = drifted(Fault::DropRequest);
    for _ in 0..10 {
        site.proxmox.cluster().inject(WRITE, Fault::DropRequest);
    }
    site.apply_fails("cannot reach Proxmox");
    assert_eq!(site.calls().len(), 4);
}

#[test]
fn one_failure_stops_no_other_vm() {
    let site = Site::new(
        &[100, 101, 102].map(|vmid| manifest("VM", &format!("vm-{vmid}"), vmid, "")).concat(),
    );
    site.proxmox.cluster().add(999, OWNED);
    site.proxmox.cluster().inject("/101/status/start", Fault::TaskFails);
    let run = site.apply_fails("vm-101 (101 on n1): error: Proxmox's task failed: injected");
    assert_contains(&run.all(), "2 changed, 0 unchanged, 1 failed");
    assert_eq!(
        [100, 101, 102, 999].map(|vmid| site.vm(vmid).is_running),
        [true, false, true, false]
    );
}

#[test]
fn requests_stay_under_the_cap() {
    let site = Site::new(
        &(100..140).map(|vmid| manifest("VM", &format!("vm-{vmid}"), vmid, "")).collect::<String>(),
    );
    site.proxmox.cluster().latency = std::time::Duration::from_millis(5);
    site.run(&["plan", "vms.yaml", "--concurrency", "3"]).text();
    assert!((2..=3).contains(&site.proxmox.cluster().most_at_once));
}

#[test]
fn a_proxmox_that_gives_no_reasons_still_works() {
    let site = drifted(Fault::Lock(3));
    site.want(&(web("cloud-init-data: {ci-user: ops}") + &manifest("VM", "new", 121, "")));
    site.proxmox.cluster().is_old = true;
    site.apply();
}
