//! `cloud-init-data`.

use super::*;

fn site(data: &str, live: &str) -> Site {
    Site::with_web(
        &format!("state: stopped, cloud-init-data: {{{data}}}"),
        &format!("{DRIVE}{live}"),
    )
}

#[test]
fn each_declared_key_is_overwritten_on_drift() {
    let data = "ci-user: ops, nameservers: [192.0.2.53, 192.0.2.54], search-domains: [a.test, b.test], ipconfigs: [
        {nic: 0, ip: 192.0.2.20/24, gateway: 192.0.2.1}, {nic: 1, ip: dhcp, ip6: auto},
        {nic: 2, ip6: '2001:db8::20/64', gateway6: '2001:db8::1'}, {nic: 3, ip6: dhcp}]";
    let site = site(
        data,
        "ciuser: old\nnameserver: 198.51.100.1\nsearchdomain: old.test\nipconfig0: ip=dhcp",
    );
    assert_contains(&site.plan(), "~ ciuser: old -> ops");
    site.apply();
    for (key, value) in [
        ("ciuser", "ops"),
        ("nameserver", "192.0.2.53 192.0.2.54"),
        ("searchdomain", "a.test b.test"),
        ("ipconfig0", "ip=192.0.2.20/24,gw=192.0.2.1"),
        ("ipconfig1", "ip=dhcp,ip6=auto"),
        ("ipconfig2", "ip6=2001:db8::20/64,gw6=2001:db8::1"),
        ("ipconfig3", "ip6=dhcp"),
    ] {
        assert_eq!(site.vm(120).get(key), Some(value));
    }
}

#[test]
fn empty_and_the_sentinel_mean_not_owned() {
    let live = format!(
        "ciuser: theirs\nsshkeys: {}\nnameserver: 192.0.2.1\nsearchdomain: a.test\nipconfig0: ip=dhcp\ncipassword: x",
        encoded(&[1])
    );
    for data in [
        "",
        "ci-user: '', ssh-keys: [], nameservers: [], search-domains: , ipconfigs: []",
        "ssh-keys: ['*']",
    ] {
        let site = site(data, &live);
        assert_eq!(site.plan(), "0 to change, 1 unchanged\n");
        site.apply();
        site.assert_untouched();
    }
}

#[test]
fn order_repeats_and_encoding_are_no_drift() {
    let data = format!(
        "ssh-keys: ['{}', '{}'], nameservers: [192.0.2.1, '2001:db8::53'], search-domains: [a.test, b.test, a.test],
         ipconfigs: [{{nic: 0, ip: 192.0.2.20/24, gateway: 192.0.2.1}}]",
        ssh_key(1),
        ssh_key(2)
    );
    let live = format!(
        "sshkeys: {}%0d%0a\nnameserver: 2001:DB8:0::53  192.0.2.1\nsearchdomain: b.test a.test\nipconfig0: gw=192.0.2.1,ip=192.0.2.20/24",
        encoded(&[2, 1, 2])
    );
    site(&data, &live).assert_settled();
    // Proxmox would hand the guest this as one domain.
    assert_contains(&site(&data, &live.replace("b.test a", "b.test,a")).plan(), "~ searchdomain");
}

#[test]
fn keys_are_encoded_twice() {
    let keys = [format!("{} a+b@c é 100%", ssh_key(1)), ssh_key(2)];
    let site = site(&format!("ssh-keys: ['{}', '{}']", keys[0], keys[1]), "");
    assert_lacks(&site.plan(), "AAAA");
    site.apply();
    assert_eq!(decoded(site.vm(120).get("sshkeys")), keys.join("\n"));
    let body = String::from_utf8(site.proxmox.cluster().writes()[0].body.clone()).unwrap();
    assert_contains(&body, "sshkeys=ssh-ed25519%2520AAAA");
    assert_contains(&body, "%2520a%252Bb%2540c%2520%25C3%25A9%2520100%2525%250Assh-ed25519%2520");
}

#[test]
fn ambiguous_or_malformed_data_is_refused() {
    let key = ssh_key(1);
    for (data, reason) in [
        (format!("ssh-keys: ['*', '{key}']"), "mixes `\"*\"` with keys"),
        (
            format!("ssh-keys: ['{key}'], ssh-key-refs: [cloud-init.ssh-keys.one]"),
            "cannot stand beside `ssh-keys`",
        ),
        (
            "ssh-keys: ['*'], ssh-key-refs: [cloud-init.ssh-keys.one]".into(),
            "cannot stand beside `ssh-keys`",
        ),
        (format!("ssh-keys: ['{}']", &key[..50]), "is no SSH public key"),
        (format!("ci-password: '{PASSWORD}'"), "would be a password in plain text"),
        ("ci-user: \"a\\nruncmd: [x]\"".into(), "has a line break"),
        (
            "nameservers: [dns.test]".into(),
            "`spec.cloud-init-data.nameservers` has a malformed entry",
        ),
        ("ipconfigs: [{nic: 0, ip: 192.0.2.20}]".into(), "ipconfigs.ip` is malformed"),
        ("ipconfigs: [{nic: 0, ip: dhcp, gateway: 192.0.2.1}]".into(), "needs a fixed `ip`"),
        (
            "ipconfigs: [{nic: 0, ip: dhcp}, {nic: 0, ip6: auto}]".into(),
            "ipconfig0 is declared twice",
        ),
    ] {
        site(&data, "").apply_refuses(reason);
    }
}

#[test]
fn sops_key_refs_are_joined_in_manifest_order() {
    let site =
        site("ssh-key-refs: [cloud-init.ssh-keys.two, cloud-init.ssh-keys.one]", "").with_secrets();
    site.apply();
    assert_eq!(decoded(site.vm(120).get("sshkeys")), format!("{}\n{}", ssh_key(2), ssh_key(1)));
}

#[test]
fn sops_a_bad_ref_is_named_before_any_request() {
    let site = Site::new("").with_secrets();
    for (field, name, reason) in [
        ("ssh-key-refs", "cloud-init.ssh-keys.nobody", "the secrets file lacks"),
        ("ssh-key-refs", "cloud-init.ssh-keys.blank", "is empty"),
        ("ssh-key-refs", "cloud-init.ssh-keys.prose", "is no SSH public key"),
        ("ssh-key-refs", "cloud-init.passwords.web", "is malformed"),
        ("ssh-key-refs", "cloud-init.ssh-keys.One", "is malformed"),
        ("ci-password-ref", "cloud-init.passwords.nobody", "the secrets file lacks"),
        ("ci-password-ref", "cloud-init.passwords.blank", "is empty"),
        ("ci-password-ref", "cloud-init.ssh-keys.one", "is malformed"),
    ] {
        site.want(
            &(manifest("VM", "fine", 100, "")
                + &web(&format!("cloud-init-data: {{{field}: {name}}}"))),
        );
        site.apply_refuses(&format!("names {name}, which {reason}"));
    }
    site.want(&web(&format!("cloud-init-data: {{ci-password-ref: '{PASSWORD}'}}")));
    site.apply_refuses("error[bad-ref]");
    assert!(site.proxmox.cluster().requests.is_empty());
    Site::new(&web("cloud-init-data: {ci-password-ref: cloud-init.passwords.web}"))
        .apply_refuses("there is no secrets file");
}

#[test]
fn sops_the_password_is_written_only_when_absent() {
    let data = "ci-password-ref: cloud-init.passwords.web";
    let absent = site(data, "").with_secrets();
    assert_contains(&absent.plan(), "set cipassword");
    absent.apply();
    absent.apply();
    assert_eq!(absent.sent("cipassword"), [PASSWORD]);
    let present = site(data, "cipassword: theirs").with_secrets();
    present.apply();
    present.assert_untouched();
}

#[test]
fn sops_a_new_vm_has_its_password_hashed_before_it_starts() {
    let site = Site::new(&web("cloud-init-data: {ci-password-ref: cloud-init.passwords.web}"))
        .with_secrets();
    site.plan_json();
    site.apply();
    assert_eq!(site.proxmox.cluster().starts[0].1["cipassword"], format!("$5$salt${PASSWORD}"));
}

#[test]
fn the_plan_states_what_follows_for_a_running_vm() {
    let site = Site::with_web("memory: 2GiB, cloud-init-data: {ci-user: ops}", DRIVE);
    site.proxmox.cluster().vm(120).is_running = true;
    let plan = site.plan_json();
    let codes: Vec<&Value> =
        plan["vms"][0]["consequences"].as_array().unwrap().iter().map(|one| &one["code"]).collect();
    assert_eq!(codes, ["drive-regenerated", "new-instance-id", "restart-needed"]);
    assert_eq!(
        plan["vms"][0]["actions"][0]["changes"][0],
        serde_json::json!({"key": "ciuser", "from": null, "to": "ops"})
    );
    assert_contains(&site.plan(), "first-boot modules run again");
    assert_contains(&site.plan(), "is needed for ciuser, memory");
    assert_eq!(site.run(&["plan", "vms.yaml", "--detailed-exit-code"]).code, Some(3));
    site.apply();
    assert_eq!(site.calls(), ["POST config", "PUT cloudinit"]);

    assert_contains(&site.plan(), "a restart from Proxmox is needed for memory;");

    site.proxmox.cluster().vm(120).pending.clear();
    site.want(&web("tags: [blue]"));
    assert_lacks(&site.plan(), "consequence");
}

#[test]
fn data_that_a_snippet_hides_is_an_anomaly() {
    let site =
        site("ci-user: ops, nameservers: [192.0.2.53]", "cicustom: user=local:snippets/a.yaml");
    assert_contains(&site.plan(), "the snippets in cicustom hide ciuser from the guest");
}
