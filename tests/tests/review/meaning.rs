//! Configs that are well formed, and do not do what they say.

use super::*;

#[test]
fn a_list_of_modules_that_drops_one_in_use() {
    finds("cloud_final_modules: [final_message]\nruncmd: [a]", "3 error module-dropped");
    finds("cloud_config_modules: [runcmd]\ntimezone: UTC", "3 error module-dropped");
    passes("cloud_final_modules: [[scripts-user, always]]\nruncmd: [a]");
    passes("cloud_final_modules: [timezone]\ncloud_config_modules: [runcmd]\ntimezone: UTC");
    let dropped = b"#cloud-config\ncloud_final_modules: [final_message]\n";
    assert_eq!(judge(dropped, &["--agent", "baked"]), "0 error module-dropped");
}

#[test]
fn an_apt_key_that_cannot_work() {
    let source = |path: &str, rest: &str| {
        format!(
            "apt: {{sources: {{a: {{source: 'deb [signed-by={path}] https://a.test b c', {rest}}}}}}}"
        )
    };
    let id = "keyid: 0123456789ABCDEF0123456789ABCDEF01234567";
    passes(&source("$KEY_FILE", id));
    finds(&source("/etc/apt/keyrings/a.gpg", id), "2 error apt-key");
    finds(&source("$KEY_FILE", ""), "2 error apt-key");
    finds(&source("$KEY_FILE", "key: 'https://a.test/key'"), "2 error apt-key");
    finds(&source("/etc/apt/keyrings/a.gpg", ""), "2 warning apt-key");
    for (name, expected) in [("a.asc", ""), ("a.gpg", "2 error apt-key")] {
        let file = format!(
            "write_files: [{{path: /k/{name}, content: '-----BEGIN PGP PUBLIC KEY BLOCK-----'}}]"
        );
        finds(&format!("{}\n{file}", source(&format!("/k/{name}"), "")), expected);
    }
}

#[test]
fn a_label_that_is_too_long() {
    let config = |kind: &str, label: &str| {
        format!("fs_setup: [{{device: ephemeral0, filesystem: {kind}, label: {label}}}]")
    };
    passes(&config("xfs", "twelve-bytes"));
    finds(&config("xfs", "thirteen-bytes"), "2 error bad-value");
    finds(&config("ext4", "cut-short-by-mkfs-ext4"), "2 warning bad-value");
}

#[test]
fn a_secret_that_others_can_read() {
    let file = |path: &str, mode: &str, content: &str| {
        format!("write_files: [{{path: {path}, permissions: '{mode}', content: \"{content}\"}}]")
    };
    let key = "-----BEGIN OPENSSH PRIVATE KEY-----\\nAAAA";
    finds(&file("/etc/app.env", "0644", "DB_PASSWORD=hunter22"), "2 warning readable-secret");
    finds(&file("/root/.ssh/id_ed25519", "0644", key), "2 error readable-secret");
    passes(&file("/etc/app.key", "0640", key));
    passes(&file("/etc/fstab", "0644", "//a/b /b cifs credentials=/home/ann/.smb 0 0\\n"));
    passes(&file("/etc/app.env", "0644", "DB_PASSWORD=${FROM_VAULT}"));
}

#[test]
fn a_variable_that_nothing_fills_in() {
    let config = "fqdn: ${CLOUD_ENV_NAME}.test\nruncmd: [echo $CLOUD_ENV_NAME]\nwrite_files:\n- path: /etc/a\n  content: |\n    a\n    b=$CLOUD_ENV_NAME\n";
    let project = Project::new(&[("cloud-config.yaml", config)]).env("CLOUD_ENV_NAME", "a");
    assert_eq!(
        findings(&project, &["config"]),
        [
            "cloud-config.yaml:1 warning unfilled-variable",
            "cloud-config.yaml:7 warning unfilled-variable"
        ]
    );
}

#[test]
fn accounts_that_useradd_or_sudo_would_refuse() {
    let user = |fields: &str| format!("users: [default, {{{fields}}}]");
    finds(&user("name: ann, sudo: 'ALL=(ALL) NOPASSWD ALL'"), "2 error bad-syntax");
    passes(&user("name: ann, sudo: ['ALL=(ALL) NOPASSWD: /usr/bin/id']"));
    finds(&user("name: ann, groups: [debian]"), "2 warning group-clash");
    finds(&user("name: ann, groups: ann"), "2 error group-clash");
    passes(&user("name: ann, groups: users"));
}

#[test]
fn a_binary_value_is_read_as_python_reads_it() {
    passes("write_files: [{path: /a, content: !!binary 'aGVsbG8K ....'}]");
    finds("write_files: [{path: /a, encoding: b64, content: aGVsbG8K...}]", "2 warning ignored");
}
