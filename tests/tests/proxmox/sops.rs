//! Files that real sops made.

use super::*;
use pilotlight_tests::programs::output_of;
use pilotlight_tests::sops::KEYS;
use std::process::Command;

fn site() -> Site {
    Site::with_web(
        "state: stopped, cloud-init-data: {ci-password-ref: cloud-init.passwords.web}",
        DRIVE,
    )
}

fn plain() -> String {
    format!(
        "# a comment\ncloud-init:\n  passwords:\n    web: '{PASSWORD}' # beside\n    other: two
kinds: &kinds\n  - 1\n  # in a list\n  - 2.50\n  - true\n  - null\n  - ''\n  - yes\n  - 0x10\n  - 2001-02-03T04:05:06Z\n  - {{deep: [\"a\\nb\"]}}
kinds_unencrypted: *kinds\nnote_unencrypted: open\n"
    )
}

fn read(site: &Site, file: &str) -> String {
    std::fs::read_to_string(site.project.path(file)).unwrap()
}

#[test]
fn every_kind_of_value_and_rule_opens() {
    let rules: [&[&str]; 7] = [
        &[],
        &["--mac-only-encrypted"],
        &["--encrypted-regex", "^passwords$"],
        &["--unencrypted-regex", "^kinds"],
        &["--encrypted-suffix", "words"],
        &["--unencrypted-comment-regex", "in a list"],
        &["--output-type", "json"],
    ];
    for rule in rules {
        let site = site();
        let plain = if rule.contains(&"json") {
            plain().replace("  - 2001-02-03T04:05:06Z\n", "")
        } else {
            plain()
        };
        site.project.encrypt("secrets.yaml", &plain, rule);
        site.apply();
        assert_eq!(site.sent("cipassword"), [PASSWORD], "{rule:?}");
        site.project.write(
            "secrets.yaml",
            format!("\u{feff}{}", read(&site, "secrets.yaml").replace('\n', "\r\n")),
        );
        site.assert_settled();
    }
}

#[test]
fn a_tampered_file_is_refused() {
    let site = site();
    site.project.encrypt("secrets.yaml", &plain(), &[]);
    let good = read(&site, "secrets.yaml");
    let line =
        |start: &str| good.lines().find(|line| line.trim_start().starts_with(start)).unwrap();
    let (web, other) = (line("web: "), line("other: "));
    for (tampered, reason) in [
        (good.replace(other, ""), "its MAC does not match"),
        (good.replace(": open", ": shut"), "its MAC does not match"),
        (good.replace("lastmodified: \"2", "lastmodified: \"1"), "its MAC does not match"),
        (good.replace(line("mac: "), ""), "`sops.mac` is missing"),
        (
            good.replace(web, &other.replace("other", "web")),
            "`cloud-init.passwords.web` does not decrypt",
        ),
        (
            good.replace(web, &web.replace("data:", "data:AAAA")),
            "`cloud-init.passwords.web` does not decrypt",
        ),
        (good.replace(web, "        web: mine"), "`cloud-init.passwords.web` does not decrypt"),
        (plain(), "this is no SOPS file"),
    ] {
        site.project.write("secrets.yaml", tampered);
        site.apply_refuses(reason);
    }
}

#[test]
fn keys_are_found_where_sops_finds_them() {
    let site = site();
    site.project.encrypt("secrets.yaml", &plain(), &[]);
    let key = read(&site, KEYS);
    site.project.write("key.txt", key.replace('\n', "\r\n")).age_key(KEYS);
    site.apply_refuses(
        "no age key at hand opens it; set SOPS_AGE_KEY_FILE or SOPS_AGE_KEY to the key of age1",
    );

    output_of(
        Command::new("ssh-keygen")
            .args(["-q", "-t", "ed25519", "-N", "", "-f"])
            .arg(site.project.path("ssh")),
    );
    site.project.sops(
        "key.txt",
        &["rotate", "--in-place", "--add-age", read(&site, "ssh.pub").trim(), "secrets.yaml"],
    );
    for (name, value, code) in [
        ("SOPS_AGE_KEY", key.as_str(), 0),
        ("SOPS_AGE_KEY_FILE", "key.txt", 0),
        ("SOPS_AGE_KEY_CMD", "cat key.txt", 0),
        ("SOPS_AGE_SSH_PRIVATE_KEY_FILE", "ssh", 0),
        ("SOPS_AGE_KEY_FILE", key.as_str(), 1),
    ] {
        let mut command = site.project.command();
        command.env(name, value).env("PVE_API_TOKEN", pilotlight_tests::proxmox::token());
        let run = Run::from(
            command
                .args([
                    "pve",
                    "plan",
                    "vms.yaml",
                    "--secrets",
                    "secrets.yaml",
                    "--url",
                    &site.proxmox.url,
                ])
                .output()
                .unwrap(),
        );
        assert_eq!(run.code, Some(code), "{name}: {}", run.stderr);
        assert_lacks(&run.all(), "AGE-SECRET");
    }
}

#[test]
fn numbers_merge_keys_and_several_documents_open_as_in_sops() {
    let own = format!("cloud-init: {{passwords: {{web: '{PASSWORD}'}}}}\n");
    let numbers = "numbers_unencrypted: [1e21, 1e-07, -2.5E+30, '1e21', 1e, e1]\n";
    let merged = format!(
        "a: &a {{web: '{PASSWORD}'}}\nb: &b {{web: other}}\ncloud-init:\n  passwords:\n    <<: [*a, *b]\n"
    );
    let cases: [(String, &[&str]); 7] = [
        (format!("{own}{numbers}odd_unencrypted: [.inf, -.inf, .nan]\n"), &[]),
        (format!("{own}{numbers}"), &["--output-type", "json"]),
        (merged, &[]),
        (
            format!(
                "b: &b {{web: other}}\ncloud-init:\n  passwords:\n    web: '{PASSWORD}'\n    <<: *b\n"
            ),
            &[],
        ),
        (format!("first: 1\n---\n{own}"), &[]),
        (format!("{own}---\ncloud-init: {{passwords: {{web: other}}}}\n"), &[]),
        (format!("{own}---\nopen_unencrypted: honest\n"), &[]),
    ];
    for (plain, rule) in cases {
        let site = site();
        site.project.encrypt("secrets.yaml", &plain, rule);
        site.apply();
        assert_eq!(site.sent("cipassword"), [PASSWORD], "{plain}");
        if plain.contains("honest") {
            site.project
                .write("secrets.yaml", read(&site, "secrets.yaml").replace("honest", "forged"));
            site.apply_fails("MAC does not match");
        }
    }
}
