//! Users, groups and passwords.

use super::convert;
use pilotlight_tests::{assert_contains, assert_lacks};
use serde_json::json;

#[test]
fn cluster_apis_user_fields_convert_as_in_butane_init() {
    let built = convert(
        "users:
- {name: ann, passwd: $6$A, gecos: Ann, homedir: /srv/ann, shell: /bin/bash, groups: 'docker, ops', primary_group: staff,
   inactive: false, lock_passwd: false, sudo: 'ALL=(ALL) ALL', ssh_authorized_keys: [k, k]}
- {name: bob, passwd: $6$B}
- {name: cy, lock_passwd: false}",
        &[],
    )
    .ignition();
    let ann = json!({"name": "ann", "passwordHash": "$6$A", "gecos": "Ann", "homeDir": "/srv/ann", "shell": "/bin/bash",
        "primaryGroup": "staff", "groups": ["docker", "ops"], "sshAuthorizedKeys": ["k"]});
    assert_eq!(built.user("ann"), &ann);
    assert_eq!(built.user("bob")["passwordHash"], "!$6$B");
    assert_eq!(built.0["passwd"]["groups"], json!([{"name": "staff"}, {"name": "ops"}]));
    let generated = [
        ("/etc/sudoers.d/ann", "ann ALL=(ALL) ALL\n"),
        (
            "/etc/ssh/sshd_config.d/20-butane-init-password-auth.conf",
            "Match User ann,cy\n    PasswordAuthentication yes\nMatch all\n",
        ),
    ];
    assert_eq!(built.paths(), generated.map(|(path, _)| path));
    for (path, content) in generated {
        assert_eq!(
            (built.content(path).as_str(), &built.file(path)["mode"]),
            (content, &json!(0o600))
        );
    }
    assert!(built.list("/systemd/units").is_empty());
}

#[test]
fn users_come_in_every_form_and_core_keeps_its_groups() {
    for users in
        ["default, ann", "[default, ann]", "{ann: true, bob: false}", "[default, {name: ann}]"]
    {
        assert_eq!(
            convert(&format!("users: {users}"), &[]).ignition().0["passwd"],
            json!({"users": [{"name": "ann"}]})
        );
    }
    let built =
        convert("user: {groups: [ops]}\ngroups: [{kvm: [core]}]\nssh_authorized_keys: [k]", &[])
            .ignition();
    assert_eq!(built.user("core"), &json!({"name": "core", "sshAuthorizedKeys": ["k"]}));
    assert_eq!(
        built.paths(),
        ["/etc/userdb/core:ops.membership", "/etc/userdb/core:kvm.membership"]
    );

    let built = convert("user: ann\nssh_authorized_keys: [k]\ndisable_root: false", &[]).ignition();
    assert_eq!(
        json!([built.user("ann")["sshAuthorizedKeys"], built.user("root")["sshAuthorizedKeys"]]),
        json!([["k"], ["k"]])
    );
    assert_contains(&built.content("/etc/sudoers.d/ann"), "NOPASSWD");
}

#[test]
fn plain_passwords_never_reach_the_output() {
    let config =
        "users: [{name: ann, plain_text_passwd: hunter2}]\nchpasswd: {list: 'core:hunter2'}";
    let run = convert(config, &[]);
    assert_lacks(&format!("{}{}", run.text(), run.stderr), "hunter2");
    let built = run.ignition();
    assert!(built.user("ann")["passwordHash"].as_str().unwrap().starts_with("!$6$"));
    assert!(built.user("core")["passwordHash"].as_str().unwrap().starts_with("$6$"));
    assert_eq!(run.text(), convert(config, &[]).text());
}

#[test]
fn ssh_pwauth_false_wins_over_an_unlocked_password() {
    let built = convert(
        "ssh_pwauth: false\ndisable_root: true\nusers: [{name: ann, lock_passwd: false}]",
        &[],
    )
    .ignition();
    assert_eq!(built.paths(), ["/etc/ssh/sshd_config.d/10-pilotlight.conf"]);
    assert_eq!(
        built.content(built.paths()[0]),
        "PasswordAuthentication no\nKbdInteractiveAuthentication no\nPermitRootLogin no\n"
    );
}
