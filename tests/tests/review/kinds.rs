//! Each kind of mistake, and the nearest config that is right.

use super::*;

fn file(fields: &str) -> String {
    format!("write_files: [{{{fields}}}]")
}

#[test]
fn headers() {
    let utf16: Vec<u8> =
        "\u{feff}#cloud-config\nhostname: a\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(judge(&utf16, &[]), "1 error bad-header");
    for (start, expected) in [
        ("", "1 error missing-header"),
        ("# cloud-config\n", "1 error bad-header"),
        ("#cloud_config\n", "1 error bad-header"),
        ("#cloudconfig\n", "1 error bad-header"),
        ("\u{feff}#cloud-config\n", "1 error bad-header"),
        ("---\n#cloud-config\n", "2 error bad-header"),
        ("# ours\n#cloud-config\n", "2 error bad-header"),
        ("##template:jinja\n#cloud-config\n", "1 error bad-header"),
        ("## template: jinja\n", "2 error missing-header"),
        ("\n#cloud-config\n", "1 warning loose-header"),
        ("#Cloud-Config\n", "1 warning loose-header"),
        ("#cloud-config\r\n", ""),
        ("## template: jinja\n#cloud-config\n", ""),
    ] {
        assert_eq!(judge(format!("{start}hostname: a\n").as_bytes(), &[]), expected, "{start:?}");
    }
    // `build` reads these, and writes what the node needs.
    assert_eq!(judge(&utf16, &["--target", "ignition"]), "");
}

#[test]
fn other_kinds_of_user_data() {
    assert_eq!(judge(b"#!/bin/sh\r\necho\r\n", &[]), "", "cloud-init converts the line ends");
    assert_eq!(judge(b"#!/bin/sh\ntrue\ncloud-init status --wait\n", &[]), "3 error deadlock");
    assert_eq!(judge(b"#!/bin/sh\necho a: b: c\n", &[]), "");
    assert_eq!(judge(b"#include\nhttp://192.0.2.1/a\n", &[]), "1 warning unchecked");
    finds("variant: flatcar\nversion: 1.0.0", "2 error wrong-format");
    finds("systemd:\n  units: [{name: a.service}]", "2 error wrong-format");
    finds("runcmd:\n- [tar, -xf, -]", "3 warning unchecked");
}

#[test]
fn tabs() {
    finds("runcmd:\n\t- a", "3 error yaml-syntax");
    finds("hostname:\ta", "2 error tab");
    finds("runcmd:\n- echo a\tb", "3 error tab");
    passes("# a\tb\nruncmd:\n- 'a\tb' # c\td\n- |\n  make\n  \tindented");
}

#[test]
fn jinja_without_its_header() {
    finds("hostname: 'a-{{ ds.meta_data.instance_id }}'", "2 error jinja-without-header");
    finds(
        "runcmd:\n{% if x %}\n- a\n{% endif %}",
        "3 error jinja-without-header, 3 error yaml-syntax",
    );
    passes("# {{ v1.region }}\nruncmd: ['docker ps --format \"{{.Names}}\"']");
    passes("write_files:\n- path: /a.j2\n  content: |\n    {% if x %}{{ y }}{% endif %}");
}

#[test]
fn values_that_yaml_reads_otherwise() {
    for mode in ["644", "755", "400", "600"] {
        finds(&file(&format!("path: /a, permissions: {mode}")), "2 error bad-mode");
    }
    finds(&file("path: /a, permissions: 420"), "2 warning bad-value");
    passes(&file("path: /a, permissions: '0644'"));
    finds("runcmd:\n- echo note: done", "3 error command-is-map");
    passes("runcmd:\n- 'echo note: done'\n- echo a:b");
    for word in ["off", "no", "22:22", "0755", "1.10"] {
        finds(&format!("runcmd:\n- [tool, {word}]"), "3 error retyped");
        passes(&format!("runcmd:\n- [tool, '{word}']"));
    }
    finds("runcmd:\n- [sleep, 5]", "3 warning retyped");
    finds("runcmd:\n- true", "3 error retyped");
    finds("hostname: no", "2 error retyped");
    finds("growpart: {mode: off}", "2 warning deprecated");
}

#[test]
fn duplicates_and_encodings() {
    finds("runcmd: [a]\nruncmd: [b]", "3 error duplicate-key");
    passes("hostname: a\nhostname: a");
    finds(&file("path: /a, encoding: b64, content: a%b"), "2 error bad-encoding");
    finds(&file("path: /a, encoding: base-64, content: YQ=="), "2 error bad-value");
    passes(&file("path: /a, encoding: b64, content: YQ=="));
}

#[test]
fn keys() {
    for (config, expected, fix) in [
        ("write_file: []", "2 error unknown-key", "did you mean `write_files`?"),
        ("ssh-authorized-keys: []", "2 error unknown-key", "did you mean `ssh_authorized_keys`?"),
        ("ntp: {server: [a]}", "2 error unknown-key", "did you mean `servers`?"),
        ("x-anchors: {}", "2 warning unknown-key", "check the spelling"),
        ("apt_update: true", "2 warning deprecated", "use `package_update`"),
        ("apt_sources: []", "2 warning deprecated", "use `apt.sources`"),
        (
            "users: [default, {name: a, lock-passwd: true}]",
            "2 warning deprecated",
            "use `lock_passwd`",
        ),
        ("ntp:\n  runcmd: [a]", "3 error misplaced-key", "move it to the top level"),
        ("expire: false", "2 error misplaced-key", "indent it under `chpasswd`"),
        ("apt: {keyid: a}", "2 error misplaced-key", "move it under `apt.sources`"),
        ("write_files: [{content: a}]", "2 error missing-key", "add it"),
        ("power_state: {mode: restart}", "2 error bad-value", "`poweroff` or `reboot` or `halt`"),
    ] {
        finds(config, expected);
        let run = Project::new(&[])
            .run_with_input(&["check", "-"], format!("#cloud-config\n{config}").as_bytes());
        assert_contains(&run.all(), fix);
    }
    passes(
        "package_update: true\nntp: {servers: [a]}\nchpasswd: {expire: false}\npuppet: {anything: 1}",
    );
}

#[test]
fn files_of_users_who_do_not_exist_yet() {
    let with_user = |fields: &str| format!("users: [default, {{name: app}}]\n{}", file(fields));
    finds(&with_user("path: /a, owner: 'app:app'"), "3 error needs-defer");
    finds(&with_user("path: /home/app/.profile"), "3 error needs-defer");
    finds(&file("path: /a, owner: 'nginx:root'"), "2 warning needs-defer");
    passes(&with_user("path: /home/app/.profile, owner: 'app:app', defer: true"));
    passes(&file("path: /a, owner: 'www-data:adm'"));
    passes(&format!("{}\nbootcmd: [useradd app]", with_user("path: /a, owner: 'app:app'")));
}

#[test]
fn scripts_and_cron_tables() {
    let run = |fields: &str, command: &str| {
        format!("{}\nruncmd: [{command}]", file(&format!("path: /opt/a, {fields}")))
    };
    let script = "content: \"#!/bin/sh\\n\"";
    finds(&run(script, "/opt/a"), "2 error not-executable");
    finds(&run(script, "'cd / && sudo /opt/a now'"), "2 error not-executable");
    passes(&run(script, "bash /opt/a"));
    passes(&run(script, "chmod +x /opt/a, [/opt/a]"));
    passes(&run(script, "echo '/opt/a; /opt/a'"));
    finds(
        &run("permissions: '0755', content: \"#!/bin/sh\\r\\n\"", "/opt/a"),
        "2 error script-line-endings",
    );
    finds(&run("permissions: '0755', content: echo", "/opt/a"), "2 warning no-shebang");
    let per_boot = "path: /var/lib/cloud/scripts/per-boot/a, permissions: '0755'";
    finds(&file(&format!("{per_boot}, content: echo")), "2 error no-shebang");
    passes(&file(&format!("{per_boot}, {script}")));
    finds(
        &file(&format!(
            "path: /opt/a, {script}}}, {{path: /etc/systemd/system/a.service, content: \"[Service]\\nExecStart=/opt/a\""
        )),
        "2 error not-executable",
    );
    finds(&file("path: /etc/cron.d/a, content: '@reboot root a'"), "2 error cron-newline");
    passes(&file("path: /etc/cron.d/a, content: \"@reboot root a\\n\""));
}

#[test]
fn lock_out() {
    let (key, hash) = (ssh_key(1), "$6$salt$abcdefghijklmnop");
    finds("users: [{name: a}]", "2 error lock-out");
    finds("users: []", "2 error lock-out");
    finds(&format!("users: [{{name: a}}]\nssh_authorized_keys: [{key}]"), "2 error lock-out");
    finds(
        &format!("users: [{{name: a, passwd: {hash}}}]"),
        "2 error lock-out, 2 warning locked-password",
    );
    finds("allow_public_ssh_keys: false", "2 error lock-out");
    for config in [
        "hostname: a",
        "users: [default, {name: a}]",
        "users: [{name: a}]\ndisable_root: false",
        &format!("users: [{{name: a, ssh_authorized_keys: [{key}]}}]"),
        &format!("users: [{{name: a, passwd: {hash}, lock_passwd: false}}]"),
    ] {
        passes(config);
    }
    assert_eq!(judge(b"#cloud-config\nusers: [{name: a}]", &["--provider", "hetzner"]), "");
    let with_agent = ["--provider", "aws", "--agent", "embed"];
    assert_eq!(judge(b"#cloud-config\nhostname: a\n", &with_agent), "0 error too-large");
}

#[test]
fn keys_and_passwords() {
    finds(&format!("ssh_authorized_keys: [{}]", &ssh_key(1)[..60]), "2 error bad-ssh-key");
    finds("ssh_authorized_keys: ['-----BEGIN OPENSSH PRIVATE KEY-----']", "2 error bad-ssh-key");
    finds("ssh_authorized_keys: ['${key}']", "2 warning bad-ssh-key");
    finds(
        "users: [default, {name: a, lock_passwd: false, passwd: hunter22}]",
        "2 error plain-password",
    );
    finds("chpasswd: {users: [{name: a, password: hunter22}]}", "2 error plain-password");
    passes("chpasswd: {users: [{name: a, password: hunter22, type: text}]}");
    passes("users: [{name: a, lock_passwd: false, plain_text_passwd: hunter22}]");
}

#[test]
fn commands() {
    for command in [
        "cloud-init status --wait",
        "[cloud-init, status, -w]",
        "a && sudo /usr/bin/cloud-init status --long --wait",
        "[sh, -c, 'a; cloud-init status --wait']",
    ] {
        finds(&format!("runcmd:\n- {command}"), "3 error deadlock");
    }
    finds(
        &format!("{}\nruncmd: [sh /a]", file("path: /a, content: cloud-init status --wait")),
        "2 error deadlock",
    );
    for command in [
        "cloud-init status",
        "echo 'use; cloud-init status --wait'",
        "(cloud-init status --wait; a) &",
        "|\n  cat <<E\n  cloud-init status --wait\n  E",
    ] {
        passes(&format!("runcmd:\n- {command}"));
    }
    finds("runcmd:\n- install\n- touch /run/setup.done", "4 warning hidden-failure");
    finds(
        "runcmd:\n- set +o errexit\n- install\n- touch /run/setup.done",
        "5 warning hidden-failure",
    );
    passes("runcmd:\n- set -o errexit\n- install\n- touch /run/setup.done");
    passes("runcmd:\n- set -eu\n- install\n- touch /run/setup.done");
    passes("runcmd:\n- install && touch /run/setup.done");
}

#[test]
fn resolv_conf_and_size() {
    finds("manage_resolv_conf: true\nruncmd: [apt-get update]", "2 error resolv-conf-ignored");
    finds("manage_resolv_conf: true", "2 warning resolv-conf-ignored");
    passes("manage_resolv_conf: true\nruncmd: [dnf install a]");
    let large = format!("#cloud-config\nfinal_message: {}\n", "a".repeat(20_000));
    assert_eq!(judge(large.as_bytes(), &["--provider", "aws"]), "0 error too-large");
    assert_eq!(judge(large.as_bytes(), &["--provider", "hetzner"]), "");
}

#[test]
fn a_directory_is_judged_as_build_makes_it_for_its_target() {
    let project = Project::new(&[
        ("cloud-config.yaml", "users: [{name: app}]\nsnap: {commands: [a]}\nmounts: []\n"),
        ("write_files/home/app/a", ""),
        ("write_files/etc/cron.d/a", "@reboot root a"),
        ("write_files/opt/a", "#!/bin/sh\n\ncloud-init status --wait\n"),
        ("write_files/opt/a.stat", "permissions: 0755\nruncmd: true\n"),
    ]);
    assert_eq!(findings(&project, &["config"]), ["a:0 error cron-newline", "a:3 error deadlock"]);
    assert!(
        findings(&project, &["config", "--target", "ignition"])
            .contains(&"cloud-config.yaml:2 error unsupported".to_owned())
    );
}

#[test]
fn every_server_of_a_spec_is_checked() {
    let project =
        Project::new(&[("cloud.d/db/cloud-config.yaml", "hostname: off\n"), ("packages", "")]);
    project.write(
        "spec.yaml",
        "cloudInit: {path: config}\nserver:\n- {name: a}\n- {name: b, '#cloud.d': db}\n",
    );
    assert_eq!(findings(&project, &["spec.yaml"]), ["cloud-config.yaml:1 error retyped"]);
    assert_eq!(findings(&project, &["spec.yaml", "--server", "a"]), [""; 0]);
}

#[test]
fn the_examples_and_what_build_writes_pass() {
    let project = Project::new(&[]);
    let example = |name: &str| {
        pilotlight_tests::repository(&format!("examples/{name}")).display().to_string()
    };
    project.build(&["--agent", "baked", "--modules", "docker-base", "-o", "built"]).bytes();
    let arguments = [&example("web"), &example("cluster.yaml"), &example("worker.yaml"), "built"];
    assert_eq!(findings(&project, &arguments), [""; 0]);
}

#[test]
fn shell_as_people_write_it() {
    let with = |command: &str| {
        format!(
            "{}\nruncmd:\n- |\n  {}",
            file("path: /opt/a, content: \"#!/bin/sh\\n\""),
            command.replace('\n', "\n  ")
        )
    };
    for command in [
        "cp -v \\\n  /opt/a /b",
        "chmod +x \\\n  /opt/a\n/opt/a",
        "bash -c '. /opt/a && b'",
        "bash -c \"bash /opt/a\"",
        "(\n  cloud-init status --wait\n) >/log &",
        "(cloud-init status --wait; reboot) >/dev/null 2>&1 & disown",
        "lxc exec a -- sh -c 'sleep 1; cloud-init status --wait'",
    ] {
        passes(&with(command));
    }
    finds(&with("(cloud-init status --wait; reboot) &>/dev/null & disown"), "5 warning bash-only");
    for command in ["cd /opt && ./a", "sudo -u app /opt/a", "chmod 600 $DATA/.netrc\nnohup /opt/a"]
    {
        finds(&with(command), "2 error not-executable");
    }
    finds(
        &with("until [ -e /var/lib/cloud/instance/boot-finished ]; do sleep 1; done"),
        "5 error deadlock",
    );
}

#[test]
fn what_only_looks_like_a_mistake() {
    passes(&file("path: /etc/update-motd.d/10-help-text, content: ''"));
    passes(&file("path: /a, content: '{{ .Values.api.v1.url }}'"));
    passes(&format!("ssh_authorized_keys: ['', \"# ours\\n{}\"]", ssh_key(1)));
    finds("swap: {size: 2GB}", "2 warning bad-value");
}

#[test]
fn what_only_looks_right() {
    finds(
        &format!("users: [default, {{name: admin}}]\n{}", file("path: /home/admin/a")),
        "3 error needs-defer",
    );
    finds(
        "users: [{name: a}]\nruncmd: [passwd -l root]\nchpasswd: {users: [{name: b, type: RANDOM}]}",
        "2 error lock-out",
    );
    finds(
        &format!("ssh_authorized_keys: [\"{}\\n{}\"]", ssh_key(1), &ssh_key(2)[..50]),
        "2 error bad-ssh-key",
    );
    finds(
        "write_files:\n- path: /a\n  permissions: '0755'\n  content: >\n    #!/bin/sh\n    echo a\nruncmd: [/a]",
        "3 error folded-script",
    );
    let project = Project::new(&[("write_files/a", ""), ("write_files/a.stat", "owner: web:web")]);
    assert_eq!(findings(&project, &["config"]), ["a:0 warning unknown-account"]);
}
