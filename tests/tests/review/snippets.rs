//! `check --snippets`.

use super::*;

const APPEND: &str = "merge_how: dict(recurse_array,no_replace)+list(append)\n";

fn check(snippets: &[(&str, &str)]) -> Vec<String> {
    let project = Project::new(&[]);
    for (name, config) in snippets {
        project.write(
            &format!("static/blobs/internal/cloud-init.d/scout/{name}"),
            format!("#cloud-config\n{config}\n"),
        );
    }
    let found = findings(&project, &["--snippets", "static"]);
    assert_eq!(
        findings(&project, &["--snippets", "static/blobs/internal/cloud-init.d/scout"]),
        found
    );
    found
}

#[test]
fn names_that_the_server_skips() {
    let names =
        ["10 a.yaml", ".hidden", "sub/b", "..data/c", "20-fine.yaml"].map(|name| (name, "{}"));
    assert_eq!(
        check(&names),
        [
            ".hidden:0 warning snippet-skipped",
            "10 a.yaml:0 error snippet-skipped",
            "sub:0 warning snippet-skipped"
        ]
    );
}

#[test]
fn secrets_that_would_be_public() {
    for config in [
        "password: hunter22",
        "runcmd: [kubeadm join --token abcdef.0123]",
        "write_files: [{path: /a, permissions: '0600', content: AWS_SECRET_ACCESS_KEY=hunter22}]",
        "write_files: [{path: /a, permissions: '0600', encoding: b64, content: VE9LRU49aHVudGVyMjIK}]",
        "ssh_keys: {rsa_private: '-----BEGIN RSA PRIVATE KEY-----'}",
    ] {
        assert_eq!(check(&[("a", config)]), ["a:2 warning public-secret"], "{config}");
    }
    let public = format!(
        "ssh_pwauth: false\nusers: [{{name: a, lock_passwd: true, sudo: 'ALL=(ALL) NOPASSWD: ALL', ssh_authorized_keys: [{}]}}]
runcmd: ['TOKEN=$(cat /run/a)', join --token $TOKEN, 'token_file=/srv/a']",
        ssh_key(1)
    );
    assert_eq!(check(&[("a", &public)]), [""; 0]);
}

#[test]
fn values_that_one_snippet_takes_from_another() {
    let first = "runcmd: [a]\nntp: {servers: [a]}\ntimezone: UTC\n";
    let second = "runcmd: [b]\nntp: {pools: [b]}\ntimezone: CET\n";
    let lost = [
        "10:2 error snippet-overrides",
        "10:3 error snippet-overrides",
        "10:4 warning snippet-overrides",
    ];
    assert_eq!(check(&[("10", first), ("20", second)]), lost);
    // Only the later snippet's policy counts, and under this one the earlier scalar wins.
    assert_eq!(check(&[("10", &(first.to_owned() + APPEND)), ("20", second)]), lost);
    assert_eq!(
        check(&[("10", first), ("20", &(second.to_owned() + APPEND))]),
        ["20:4 warning snippet-overrides"]
    );
    assert_eq!(check(&[("10", first), ("20", first), ("30", "runcmd: [a, b]")]), [""; 0]);
    assert_eq!(
        check(&[("10", "merge_how: list(append)\nruncmd: [a]")]),
        ["10:2 error snippet-skipped"]
    );
}

#[test]
fn lock_out_is_judged_on_the_merged_config() {
    let own = format!("{APPEND}users: [{{name: a}}]");
    assert_eq!(check(&[("20", &own)]), ["20:3 error lock-out"]);
    assert_eq!(check(&[("10", "users: [default]"), ("20", &own)]), [""; 0]);
}

#[test]
fn too_many_snippets_are_refused() {
    let project = Project::new(&[]);
    for index in 0..=1000 {
        project.write(&format!("many/{index}"), "#cloud-config\n");
    }
    assert_eq!(findings(&project, &["--snippets", "many"]), ["many:0 error limit"]);
}
