//! What a ProxOps repository has besides VMs: a cluster's config, aliases, an order and pools.

use super::*;
use pilotlight_tests::proxmox::TOKEN_SECRET;

fn repository() -> Site {
    let site = Site::new("");
    let config = format!(
        "pve:\n  auth: token\n  clusters:\n    lab:\n      base-url: {}\n      nodes: [n1]\n      secrets-file: s.yaml
      secrets: {{pve: {{user: who, token-id: which, token: what}}}}\n",
        site.proxmox.url
    );
    let secrets = format!(
        "secrets: {{who: ci@pve, which: tests, what: {TOKEN_SECRET}}}\ncloud-init: {{passwords: {{web: '{PASSWORD}'}}}}"
    );
    site.project
        .write("clusters/lab/config.yaml", config)
        .write("clusters/lab/resources.yaml", "resources: [../../vm/web.yaml]")
        .write("vm/web.yaml", web("cloud-init-data: {ci-password-ref: cloud-init.passwords.web}"))
        .write("vm/unlisted.yaml", manifest("VM", "unlisted", 121, ""))
        .encrypt("clusters/lab/s.yaml", &secrets, &[]);
    site
}

#[test]
fn sops_a_clusters_config_gives_the_address_the_token_and_the_secrets() {
    for argument in [".", "clusters/lab", "clusters/lab/resources.yaml", "clusters/lab/config.yaml"]
    {
        let site = repository();
        let run = site.project.run(&["pve", "apply", argument, "--verbose"]);
        assert_contains(run.text(), "1 changed, 0 unchanged");
        assert_lacks(&run.all(), TOKEN_SECRET);
        assert_eq!(site.sent("cipassword"), [PASSWORD]);
        let with_url = site.run(&["plan", argument, "--secrets", "clusters/lab/s.yaml"]);
        assert_lacks(with_url.text(), "unlisted");
    }
}

#[test]
fn sops_a_clusters_boundary_holds() {
    let site = repository();
    site.proxmox.cluster().add(130, "name: inside");
    site.proxmox.cluster().add(131, "name: outside").node = "n2".to_owned();
    let adopted = site.project.run(&["pve", "adopt", "clusters/lab"]);
    assert_contains(adopted.text(), "inside");
    assert_lacks(adopted.text(), "outside");

    let elsewhere = Proxmox::start();
    let run =
        site.project.run(&["pve", "plan", "clusters/lab/resources.yaml", "--url", &elsewhere.url]);
    assert_eq!((run.code, elsewhere.cluster().requests.len()), (Some(1), 0));

    site.proxmox.cluster().requests.clear();
    site.project.write("vm/web.yaml", web("").replace("n1", "n2"));
    site.project
        .run(&["pve", "apply", "."])
        .refused("", "bad-value")
        .said("not among the cluster's nodes");
    let config = std::fs::read_to_string(site.project.path("clusters/lab/config.yaml")).unwrap();
    site.project.write("clusters/prod/config.yaml", &config);
    site.project.run(&["pve", "apply", "."]).said("are two clusters");
    site.run(&["apply", "."]).said("are two clusters");
    site.project.write("clusters/lab/config.yaml", config.replace("token-id", "token_id"));
    site.project.run(&["pve", "apply", "clusters/lab"]).said("a token needs");
    site.project.write("clusters/lab/config.yaml", config.replace("nodes:", "node:"));
    site.project.run(&["pve", "apply", "clusters/lab"]).said("there is no `node`");
    assert_eq!(site.proxmox.cluster().requests.len(), 0);
}

#[test]
fn aliases_labels_and_what_its_adopt_writes_are_read() {
    let template =
        manifest("tvm", "base", 9000, "tags: ['a;b'], cpu: {type: 'host,flags=+aes;-pcid'}");
    let metadata = "name: web, namespace: shop, labels: {role: web}, annotations: {note: x}";
    let site = Site::new(
        &(template + &manifest("Vm", "web", 120, "clone: base").replace("name: web", metadata)),
    );
    site.run(&["plan", "vms.yaml", "--strict"]).text();
    site.apply();
    let template = site.vm(9000);
    assert_eq!(
        (template.get("tags"), template.get("cpu")),
        (Some("a;b;proxops"), Some("host,flags=+aes;-pcid"))
    );
}

#[test]
fn a_vm_comes_after_what_it_depends_on() {
    let chain = |spec: &str| {
        after("web", 120, "vm:app, VM:db", "")
            + &after("app", 121, "VM:db", "")
            + &after("db", 122, "", spec)
    };
    let site = Site::new(&chain(""));
    site.apply();
    assert_eq!(
        Vec::from_iter(site.proxmox.cluster().starts.iter().map(|(vmid, _)| *vmid)),
        [122, 121, 120]
    );

    Site::new(&chain("disks: [{storage: absent, size: 1GiB}]"))
        .apply_refuses("depends on VM:app, which has failed");
    Site::new(&(after("a", 120, "VM:b", "") + &after("b", 121, "VM:a", "")))
        .apply_refuses("depend on each other");
    let misspelt = after("a", 120, "VM:db", "").replace("depends-on", "depends_on");
    Site::new(&misspelt).run(&["plan", "vms.yaml"]).warned("", "unknown-key");
    Site::new(&after("a", 120, "db", "")).apply_refuses("`db` names no manifest");
    Site::new(&after("a", 120, "VM:db", "")).run(&["plan", "vms.yaml"]).warned("", "bad-ref");
}

#[test]
fn a_token_that_is_confined_to_a_pool_makes_vms_in_it() {
    let site = Site::new(
        &(manifest("TemplateVM", "base", 9000, "pool: shop") + &web("clone: base, pool: shop")),
    );
    site.proxmox.cluster().confined_to = Some("shop".to_owned());
    assert_contains(&site.apply(), "in full, in the pool shop");
    assert_eq!(site.vm(120).pool.as_deref(), Some("shop"));
    assert_contains(site.run(&["adopt"]).text(), "pool: shop");

    site.want(&web("pool: other"));
    assert_contains(&site.plan(), "anomaly: it is in the pool `shop`, not `other`");
    site.want(&manifest("VM", "new", 121, ""));
    site.apply_fails("Permission check failed");
}
