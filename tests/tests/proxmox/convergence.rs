//! From any live state, with any request failing, apply gets there.

use super::*;
use pilotlight_tests::proxmox::{Config, Fault};
use proptest::prelude::*;
use proptest::test_runner::{Config as Settings, RngAlgorithm, TestRng, TestRunner};

const MARK: &str = "pilotlight: unfinished clone. Do not start it; the next apply completes it.";
const IDENTITY: [&str; 8] = [
    "ciuser",
    "sshkeys",
    "nameserver",
    "searchdomain",
    "ipconfig0",
    "ipconfig1",
    "cipassword",
    "cicustom",
];

#[derive(Clone, Debug)]
struct Case {
    declared: Vec<&'static str>,
    has_template: bool,
    /// Whether it is still marked, and its config beyond the template's.
    clone: Option<(bool, Vec<&'static str>)>,
    plain: Option<(bool, Vec<&'static str>)>,
}

fn some_of(lines: &'static [&'static str]) -> impl Strategy<Value = Vec<&'static str>> {
    proptest::sample::subsequence(lines, 0..=lines.len())
}

fn cases() -> impl Strategy<Value = Case> {
    let declared = some_of(&[
        "ci-user: ops",
        "ssh-key-refs: [cloud-init.ssh-keys.one]",
        "ci-password-ref: cloud-init.passwords.web",
        "nameservers: [192.0.2.53]",
        "ipconfigs: [{nic: 0, ip: dhcp}]",
    ]);
    let clone = some_of(&[
        "ciuser: other",
        "memory: 512",
        "ipconfig0: ip=192.0.2.7/24",
        "tags: proxops;x",
        "net0: e1000=BC:24:11:00:00:07,bridge=vmbr9",
    ]);
    let plain = some_of(&[
        "scsi0: fast:vm-130-disk-0,size=4G",
        "ide2: none,media=cdrom",
        "cipassword: own",
        "ciuser: other",
        "cores: 8",
        "boot: order=ide2",
    ]);
    let maybe = |lines| proptest::option::of((any::<bool>(), lines));
    (declared, proptest::bool::weighted(0.8), maybe(clone.boxed()), maybe(plain.boxed())).prop_map(
        |(declared, has_template, clone, plain)| Case {
            declared,
            has_template: has_template || clone.is_some(),
            clone,
            plain,
        },
    )
}

fn faults() -> impl Strategy<Value = Fault> {
    let fixed = [
        Fault::Status(500),
        Fault::Status(595),
        Fault::DropRequest,
        Fault::DropAnswer,
        Fault::TaskFails,
    ];
    prop_oneof![5 => proptest::sample::select(fixed.to_vec()), 2 => (0..4_usize).prop_map(Fault::Partial), 1 => (1..4_usize).prop_map(Fault::Lock)]
}

fn arrange(site: &Site, case: &Case) {
    let data = format!("cloud-init-data: {{{}}}", case.declared.join(", "));
    let plain = format!(
        "{data}, cpu: {{cores: 2}}, disks: [{{storage: fast, size: 8GiB}}], options: {{boot-order: [scsi0]}},
         hardware: {{cloud-init: {{enabled: true, storage: slow}}}}"
    );
    site.want(
        &(clones::manifests(&format!("{data}, memory: 2GiB, networks: [{{bridge: vmbr0}}]"))
            + &manifest("VM", "plain", 130, &plain)),
    );
    let cluster = &mut *site.proxmox.cluster();
    *cluster = Default::default();
    if case.has_template {
        cluster.add(8000, &clones::template());
    }
    if let Some((is_marked, lines)) = &case.clone {
        let inherited = clones::template().replace("template: 1", "").replace("8000", "120");
        let vm = cluster.add(120, &format!("{inherited}\n{}", lines.join("\n")));
        if *is_marked {
            vm.set("description", MARK);
        } else {
            // Without the mark, nothing can tell whose a masked password is.
            vm.set("cipassword", "own");
        }
    }
    if let Some((is_running, lines)) = &case.plain {
        cluster.add(130, &format!("tags: proxops\n{}", lines.join("\n"))).is_running = *is_running;
    }
}

/// Returns how many requests the first apply made.
fn converge(site: &Site, case: &Case, faults: &[(usize, Fault)]) -> usize {
    arrange(site, case);
    for (at, fault) in faults {
        site.proxmox.cluster().inject(&format!("#{at} "), fault.clone());
    }
    let apply = || site.run(&["apply", "vms.yaml", "--concurrency", "1"]);
    let mut run = apply();
    let requests = site.proxmox.cluster().requests.len();
    // A task that a failed apply left running may land during the next, which stops that one too.
    for _ in 0..2 * faults.len() {
        if run.code != Some(0) {
            run = apply();
        }
    }
    assert_eq!(run.code, Some(0), "{}", run.all());
    site.proxmox.cluster().faults.clear();
    site.assert_settled();

    let cluster = &mut *site.proxmox.cluster();
    assert_eq!(cluster.rejections, [""; 0]);
    assert!(cluster.vm(120).is_running && cluster.vm(130).is_running);
    assert!(cluster.vms.values().all(|vm| vm.get("unused0").is_none()), "a disk was detached");
    let template: Config = cluster.vm(8000).config.clone();
    for (_, started) in cluster.starts.iter().filter(|(vmid, _)| *vmid == 120) {
        for key in IDENTITY.into_iter().chain(["name"]) {
            assert!(
                !started.contains_key(key) || started.get(key) != template.get(key),
                "started with the template's {key}"
            );
        }
        assert!(!started.get("description").is_some_and(|text| text.contains(MARK)));
        assert_eq!(started["memory"], "2048");
    }
    requests
}

#[test]
fn sops_random_states_converge_whatever_fails() {
    let site = Site::new("").with_secrets();
    let settings = Settings {
        cases: 60,
        max_shrink_iters: 50,
        failure_persistence: None,
        ..Settings::default()
    };
    let mut runner =
        TestRunner::new_with_rng(settings, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let strategy = (cases(), proptest::collection::vec((1..50_usize, faults()), 1..4));
    let result = runner.run(&strategy, |(case, faults)| {
        converge(&site, &case, &faults);
        Ok(())
    });
    result.unwrap();
}

#[test]
fn sops_each_request_of_a_new_clone_may_fail() {
    let site = Site::new("").with_secrets();
    let declared = vec!["ci-user: ops", "ci-password-ref: cloud-init.passwords.web"];
    let case = Case { declared, has_template: true, clone: None, plain: None };
    converge(&site, &case, &[]);
    let requests = site.proxmox.cluster().requests.clone();
    let last = requests.iter().position(|request| request.path.ends_with("/qemu")).unwrap();
    for (at, request) in (1..=last).zip(requests) {
        let on_writes = [
            Fault::TaskFails,
            Fault::Partial(1),
            Fault::DropRequest,
            Fault::Lock(3),
            Fault::DropAnswer,
        ];
        for fault in
            on_writes.into_iter().filter(|_| request.method != "GET").chain([Fault::Status(500)])
        {
            converge(&site, &case, &[(at, fault)]);
        }
    }
}
