//! What `build --seal` hides, and what it refuses. `boot/sealing.rs` boots the result.

use super::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use pilotlight_tests::server::SEAL_KEY;

const SECRET: &str = "Zq7x-s3cret-value";
const SEALED: &[&str] = &["--agent", "baked", "--report-url", "https://fleet.example", "--seal"];

fn project(root: &str) -> Project {
    second("", &format!("hostname: w1\n{root}"), &[])
        .env("PILOTLIGHT_SEAL_KEY", SEAL_KEY)
        .env("PILOTLIGHT_JOIN_TOKEN", "the-join-token")
        .env("CLOUD_ENV_API_TOKEN", SECRET)
}

fn sealed(project: &Project, arguments: &[&str]) -> Run {
    project.build(&[SEALED, arguments].concat())
}

/// The text, and all that any stretch of base64, gzip or percent-encoding in it stands for.
fn unpacked(text: &str) -> String {
    let mut all = percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    let joined = text.replace('\n', "");
    let is_outside = |c: char| !(c.is_ascii_alphanumeric() || "+/=".contains(c));
    for word in
        all.clone().split(is_outside).chain(joined.split(is_outside)).filter(|word| word.len() > 15)
    {
        let Ok(mut bytes) = BASE64_STANDARD.decode(word) else { continue };
        if bytes.starts_with(b"\x1f\x8b") {
            let mut plain = Vec::new();
            let _ = std::io::Read::read_to_end(
                &mut flate2::read::GzDecoder::new(bytes.as_slice()),
                &mut plain,
            );
            bytes = plain;
        }
        all += &unpacked(&String::from_utf8_lossy(&bytes));
    }
    all
}

#[test]
fn no_target_shows_a_secret_or_the_join_token() {
    let encoded = BASE64_STANDARD.encode(SECRET);
    let uses = [
        "runcmd: ['join $API_TOKEN']",
        "runcmd: [[join, '${CLOUD_ENV_API_TOKEN}']]",
        "write_files: [{path: /etc/a, content: 'x ${CLOUD_ENV_API_TOKEN}'}]",
        "write_files: [{path: /run/a, content: '${CLOUD_ENV_API_TOKEN}'}]",
        "write_files: [{path: /etc/a, content: a}, {path: /etc/a, append: true, content: '${CLOUD_ENV_API_TOKEN}'}]",
        "write_files: [{path: /etc/a, encoding: b64, content: '${CLOUD_ENV_KEY_B64}'}]",
        "write_files: [{path: /etc/a, content: \"-----BEGIN PRIVATE KEY-----\\nZq7x-s3cret\"}]",
        "write_files: [{path: /etc/a, permissions: '0600', content: 'password: Zq7x-s3cret'}]",
        "write_files: [{path: /etc/a, content: 'token: Zq7x-s3cret'}]",
        "write_files: [{path: /etc/a, permissions: '0600', content: Zq7x-s3cret}]",
        "write_files: [{path: /etc/a, content: 'PrivateKey = Zq7x-s3cret'}]",
        "write_files: [{path: /root/.netrc, content: 'machine a password Zq7x-s3cret'}]",
        "write_files: [{path: /etc/a, content: '${CLOUD_ENV_PUBSUB_TOKEN}'}]",
        "runcmd: ['join $ARGUMENTS']",
        "runcmd: [kubeadm join --token Zq7x-s3cret]",
        "runcmd: [[kubeadm, join, --token, Zq7x-s3cret]]",
    ];
    for config in uses {
        let project = project(config)
            .env("CLOUD_ENV_KEY_B64", &encoded)
            .env("CLOUD_ENV_PUBSUB_TOKEN", "ssh-Zq7x-s3cret")
            .env("CLOUD_ENV_ARGUMENTS", &format!("--auth {SECRET}"));
        for target in ["cloud-config", "ignition", "butane", "script", "installimage"] {
            let open = project.build(&[
                "--target",
                target,
                "--agent",
                "baked",
                "--report-url",
                "https://a",
            ]);
            for shown in ["Zq7x-s3cret", "the-join-token"] {
                assert!(unpacked(open.text()).contains(shown), "{target}, {config}: {shown}");
                let text = unpacked(sealed(&project, &["--target", target]).text());
                assert!(
                    !text.contains(shown) && text.contains("=pl1."),
                    "{target}, {config}: {shown}"
                );
            }
        }
    }
}

#[test]
fn what_envsubst_fills_in_is_sealed_in_edition_1_too() {
    for (name, value) in [("CLOUD_ENV_DB_PASSWORD", "Zq7x12"), ("API_TOKEN", SECRET)] {
        let files = [
            ("write_files/etc/a", &*format!("a ${{{name}}}")),
            ("write_files/etc/a.stat", "envsubst: true"),
        ];
        let project = Project::new(&files).env("PILOTLIGHT_SEAL_KEY", SEAL_KEY).env(name, value);
        assert_contains(&project.build(&[]).user_data().content("/etc/a"), value);
        assert_lacks(&unpacked(sealed(&project, &[]).text()), value);
    }
}

#[test]
fn what_looks_like_a_secret_and_cannot_be_sealed_is_named_in_the_index() {
    for config in [
        "bootcmd: [[join, --token, Zq7x-literal]]",
        "bootcmd: [join --token Zq7x-literal]",
        "ubuntu_pro: {token: Zq7x-literal}",
        "apt: {proxy: 'http://u:Zq7x-literal@proxy:3128'}",
        "write_files: [{path: /a, source: {uri: 'https://a', headers: {Authorization: Bearer Zq7x-literal}}}]",
    ] {
        let project = project(config);
        project
            .with_inventory("machines: [{hostname: w1}]")
            .build_all(SEALED)
            .said("warning[unsealable]")
            .bytes();
        assert_contains(&project.text("out/index.json"), "what looks like a password or a token");
    }
}

#[test]
fn a_check_that_has_a_secret_is_sealed() {
    let project = project("");
    project.write(
        "config/cloud-config.yaml",
        "pilotlight: {edition: 2, checks: [{http: 'http://a/${CLOUD_ENV_API_TOKEN}'}]}",
    );
    assert_lacks(&unpacked(sealed(&project, &[]).text()), SECRET);
}

#[test]
fn sops_secrets_leave_no_fingerprint() {
    let project = project("");
    project.encrypt("secrets.yaml", "fruit: Zq7x plum", &[]).write(
        "config/cloud-config.yaml",
        "pilotlight: {edition: 2, vars: {FRUIT: {secret: fruit}}}\nruncmd: [echo $FRUIT]",
    );
    let text = unpacked(sealed(&project, &["--secrets", "secrets.yaml"]).text());
    assert_lacks(&text, "Zq7x");
    assert_lacks(&text, "fingerprints");
}

#[test]
fn the_same_input_gives_the_same_bytes_and_any_change_a_fresh_ticket() {
    let config = "runcmd: [join $API_TOKEN]";
    let first = sealed(&project(config), &[]);
    assert_eq!(first.text(), sealed(&project(config), &[]).text());
    let mut tickets = vec![first.user_data().ticket()];
    for built in [
        sealed(&project(config), &["--revision", "r1"]),
        sealed(&project(&format!("{config}\ntimezone: UTC")), &["--revision", "r1"]),
        sealed(&project(config).env("CLOUD_ENV_API_TOKEN", "another-value"), &[]),
        sealed(&project(config).env("PILOTLIGHT_SEAL_KEY", &"k".repeat(32)), &[]),
    ] {
        let ticket = built.user_data().ticket();
        assert!(ticket.ends_with(".w1") && !tickets.contains(&ticket), "{ticket}");
        tickets.push(ticket);
    }
}

#[test]
fn without_a_secret_there_is_only_a_ticket_and_a_plan_for_any_agent() {
    let built = sealed(&project("runcmd: [date]"), &[]).user_data();
    assert_eq!(
        (built.plan()["version"].clone(), built.step_names()),
        (json!(1), vec!["runcmd".to_owned()])
    );
    let built = sealed(&project("runcmd: [join $API_TOKEN]"), &[]).user_data();
    assert_eq!(
        (built.plan()["version"].clone(), built.step_names().join(" ")),
        (json!(2), "unseal runcmd".to_owned())
    );
}

#[test]
fn a_secret_that_is_needed_before_the_agent_is_refused_by_name() {
    let file = |path: &str| {
        format!("write_files: [{{path: {path}, content: '${{CLOUD_ENV_API_TOKEN}}'}}]\n")
    };
    let variable = "the value of CLOUD_ENV_API_TOKEN";
    for (config, target, what, place) in [
        ("bootcmd: [echo $API_TOKEN]".to_owned(), "cloud-config", variable, "`bootcmd`"),
        ("bootcmd: [echo $API_TOKEN]".to_owned(), "ignition", variable, "`bootcmd`"),
        ("bootcmd: [sh /opt/a.sh]\nwrite_files: [{path: /opt/a.sh, content: echo $API_TOKEN}]".to_owned(), "ignition", variable, "`bootcmd`"),
        ("bootcmd: [[echo, '${CLOUD_ENV_API_TOKEN}']]".to_owned(), "script", variable, "`bootcmd`"),
        ("password: '${CLOUD_ENV_API_TOKEN}'".to_owned(), "cloud-config", variable, "`password`"),
        ("users: [{name: a, plain_text_passwd: hunter2}]".to_owned(), "cloud-config", "a password", "an account"),
        ("ssh_keys: {rsa_private: '-----BEGIN RSA PRIVATE KEY-----'}".to_owned(), "cloud-config", "a private key", "`ssh_keys`"),
        ("coreos: {units: [{name: a.service, content: '${CLOUD_ENV_API_TOKEN}'}]}".to_owned(), "ignition", variable, "`coreos`"),
        (file("/etc/apt/auth.conf") + "packages: [git]", "cloud-config", variable, "/etc/apt/auth.conf, which the package manager reads"),
        (file("/etc/smb") + "mounts: [[//a/b, /mnt/b, cifs, credentials=/etc/smb]]", "cloud-config", variable, "/etc/smb, which `mounts` reads"),
        (file("/root/.ssh/authorized_keys"), "cloud-config", variable, "/root/.ssh/authorized_keys, which is added to"),
        (file("/var/lib/cloud/scripts/per-once/a"), "cloud-config", variable, "/var/lib/cloud/scripts/per-once/a, which cloud-init reads"),
        ("write_files: [{path: '/etc/${CLOUD_ENV_API_TOKEN}'}]".to_owned(), "cloud-config", variable, "the path of a file"),
        ("write_files: [{path: /a, source: {uri: 'https://a', headers: {A: '${CLOUD_ENV_API_TOKEN}'}}}]".to_owned(), "cloud-config", variable, "/a, whose `source`"),
    ] {
        let project = project(&config);
        let expected = format!("error[unsealable]: {what} cannot be sealed, since it is in {place}");
        let built = sealed(&project, &["--target", target]);
        assert_eq!((built.said(&expected).code, built.stdout.len()), (Some(1), 0));
        assert_lacks(&built.all(), SECRET);
        // `check` needs no key.
        let check = project.env("PILOTLIGHT_SEAL_KEY", "").run(&[&["check", "config", "--target", target], SEALED].concat());
        assert_contains(&check.all(), &expected);
    }
}

#[test]
fn what_is_no_secret_is_not_refused() {
    let project = project("ssh_authorized_keys: ['${CLOUD_ENV_SSH_KEY}']\nchpasswd: {users: [{name: root, type: RANDOM}]}")
        .env("CLOUD_ENV_SSH_KEY", &pilotlight_tests::project::ssh_key(1));
    sealed(&project, &["--strict"]).bytes();
    let config = "packages: [postgresql]\nbootcmd: [mkdir -p /etc/app]\nssh_import_id: ['${CLOUD_ENV_SSH_KEY_USER}']
write_files: [{path: /etc/a, content: '${CLOUD_ENV_DB_PASSWORD}'}]";
    let project = self::project(config)
        .env("CLOUD_ENV_DB_PASSWORD", "postgres")
        .env("CLOUD_ENV_SSH_KEY_USER", "gh:ann");
    sealed(&project, &["--strict"]).bytes();
    let hash = self::project("users: [{name: a, hashed_passwd: $6$salt$0123456789}]");
    sealed(&hash, &[]).said("warning[unsealable]").bytes();
}

#[test]
fn sealing_needs_the_agent_tls_and_a_long_key() {
    let project = project("");
    project.build(&["--seal"]).refused("--seal", "needs-agent");
    project.build(&["--seal", "--agent", "baked"]).refused("--seal", "missing-key");
    project
        .build(&["--seal", "--agent", "baked", "--report-url", "http://fleet.example"])
        .refused("--seal", "clear-text");
    project.write("built.yaml", project.build(&["--agent", "baked"]).bytes());
    project.run(&[&["build", "built.yaml"], SEALED].concat()).refused("built.yaml", "unsealable");
    for key in ["", "short", &format!("{SEAL_KEY},short")] {
        let built = sealed(&self::project("").env("PILOTLIGHT_SEAL_KEY", key), &[]);
        assert_lacks(&built.refused("PILOTLIGHT_SEAL_KEY", "bad-variable").all(), SEAL_KEY);
    }
}

#[test]
fn an_inventory_may_seal_and_diff_still_shows_what_has_changed() {
    let project =
        project("write_files: [{path: /etc/a, content: \"old\\n${CLOUD_ENV_API_TOKEN}\"}]");
    project.with_inventory(
        "seal: true\nagent: baked\nreport-url: https://a\nmachines: [{hostname: w1}]",
    );
    project.build_all(&[]).bytes();
    assert_lacks(&unpacked(&project.text("out/w1.yaml")), SECRET);
    assert_contains(
        project.run(&["explain", "inventory.yaml", "/etc/a"]).text(),
        "by the step `unseal`",
    );
    assert_eq!(project.run(&["diff", "out", "inventory.yaml"]).text(), "");

    project.write("new/inventory.yaml", project.text("inventory.yaml"));
    project.write(
        "new/config/cloud-config.yaml",
        project.text("config/cloud-config.yaml").replace("old", "new"),
    );
    assert_contains(project.run(&["diff", "inventory.yaml", "new/inventory.yaml"]).text(), "+new");
    assert_contains(project.run(&["diff", "out", "new/inventory.yaml"]).text(), "sealed.bin");
}
