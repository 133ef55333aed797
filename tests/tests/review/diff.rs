//! `diff`.

use super::*;

const STAT: &str = "permissions: 0755\nruncmd: true\n";

/// With `old/` and `new/`.
fn project() -> Project {
    let project = Project::new(&[]);
    let long = |last: &str| format!("{}{last}\n", "the same line\n".repeat(3000));
    for (side, last, mode, script) in
        [("old", "it's old", "0644", "10-a"), ("new", "it's new", "0600", "20-b")]
    {
        let put = |path: &str, content: &[u8]| {
            project.write(&format!("{side}/write_files/{path}"), content);
        };
        put("etc/long", long(last).as_bytes());
        put("etc/long.stat", format!("permissions: {mode}").as_bytes());
        put("etc/blob", &[0, last.len() as u8, mode.as_bytes()[2]]);
        put(&format!("opt/{script}"), b"#!/bin/sh\n");
        put(&format!("opt/{script}.stat"), STAT.as_bytes());
    }
    project
}

#[test]
fn every_artefact_is_compared_by_meaning() {
    let project = project();
    let forms: [(&str, &[&str]); 9] = [
        ("yaml", &[]),
        ("yaml", &["--agent", "baked"]),
        ("gz", &["--provider", "aws"]),
        ("b64", &["--provider", "hetzner"]),
        ("ign", &["--target", "ignition"]),
        ("bu", &["--target", "butane", "--agent", "baked"]),
        ("sh", &["--target", "installimage", "--agent", "none"]),
        ("iso", &["--target", "nocloud"]),
        ("seed", &["--target", "nocloud"]),
    ];
    for (extension, arguments) in forms {
        let [old, new] = ["old", "new"].map(|side| {
            let output = format!("{side}.{extension}");
            project.run(&[&["build", side, "-o", &output], arguments].concat()).bytes();
            output
        });
        let run = project.run(&["diff", &old, &new]);
        for line in [
            "~ file /etc/long\n    mode: 0644 -> 0600\n",
            "    | the same line\n    |-it's old\n    |+it's new\n",
            "    binary: 3 bytes",
            "- step /opt/10-a\n",
            "+ step /opt/20-b\n",
        ] {
            assert_contains(run.text(), line);
        }
        assert!(run.text().len() < 1200, "{}", run.text());
        // An input is built as the other side was.
        let agent = arguments.iter().skip_while(|word| **word != "--agent").copied();
        let same = project.run(&Vec::from_iter(
            ["diff", "old", &old, "--detailed-exit-code"].into_iter().chain(agent),
        ));
        assert_eq!((same.code, same.all()), (Some(0), String::new()), "{extension}");
    }
    assert_eq!(
        project.run(&["diff", "old.ign", "old.bu"]).text(),
        project.run(&["diff", "old", "old.bu", "--target", "ignition"]).text()
    );
    assert_eq!(project.run(&["diff", "old", "new", "--detailed-exit-code"]).code, Some(3));
    assert_contains(
        project.run(&["diff", "old", "new", "--target", "script"]).text(),
        "|+it's new",
    );
}

#[test]
fn spelling_order_and_encoding_are_no_difference() {
    let project = Project::new(&[]);
    project.write("a", "#cloud-config\npackages: [a, b]\nntp: {enabled: yes, servers: [a]}\nwrite_files: [{path: /a, content: hi}]\n");
    let other = "#cloud-config\r\nwrite_files:\r\n- {path: /a, permissions: 0644, encoding: b64, content: aGk=}\r\nntp: {servers: [a], enabled: true}\r\npackages: [b, a]\r\n";
    assert_eq!(project.write("b", other).run(&["diff", "a", "b"]).text(), "");
    let changed = other.replace("[b, a]", "[c, a]").replace("true", "false");
    let expected = "~ key ntp\n    | ntp:\n    |-  enabled: true\n    |+  enabled: false\n    |   servers:\n    |   - a\n- package b\n+ package c\n";
    assert_eq!(project.write("b", changed).run(&["diff", "a", "b"]).text(), expected);
    project.run(&["diff", "a", "c"]).refused("c", "missing-path");
}

#[test]
fn a_changed_secret_shows_as_a_change_and_no_more() {
    let mut project = Project::new(&[
        ("write_files/opt/a", "#!/bin/sh\nlogin $CLOUD_ENV_API_TOKEN\n"),
        ("write_files/opt/a.stat", &format!("{STAT}envsubst: true")),
    ]);
    for (side, secret) in [("old", "hunter11"), ("new", "hunter22")] {
        project = project
            .env("CLOUD_ENV_API_TOKEN", &format!("api-{secret}"))
            .env("PILOTLIGHT_JOIN_TOKEN", &format!("join-{secret}"));
        project.write(
            "config/cloud-config.yaml",
            format!("chpasswd: {{list: ['root:{secret}']}}\nruncmd: [a]"),
        );
        project.write(
            "config/write_files/etc/tls/a.pem",
            format!("-----BEGIN PRIVATE KEY-----\n{secret}\n-----END PRIVATE KEY-----\n"),
        );
        project.write("config/write_files/etc/db-password", secret);
        project.build(&["-o", side, "--agent", "baked", "--report-url", "https://a.test"]).bytes();
        project.build(&["-o", &format!("{side}.plain")]).bytes();
    }
    for [old, new] in [["old", "new"], ["old.plain", "new.plain"]] {
        let run = project.run(&["diff", old, new]);
        assert_lacks(run.text(), "hunter");
        for item in [
            "~ variable API_TOKEN",
            "~ key chpasswd",
            "~ file /etc/tls/a.pem",
            "~ file /etc/db-password",
            "|+login [redacted]",
        ] {
            assert_contains(run.text(), item);
        }
    }
}

#[test]
fn what_changes_the_node_is_never_shown_as_equal() {
    let files = "#cloud-config\nwrite_files: [{path: /a, content: A, defer: true}, {path: /a, content: B}]\n";
    let ignition = r#"{"ignition": {"version": "3.3.0"}, "storage": {"files": [{"path": "/a", "contents": {"source": "data:,a"}}]}}"#;
    for (old, from, to) in [
        (files, "#cloud", "# cloud"),
        (files, "#cloud", "\u{feff}#cloud"),
        (files, "A", "C"),
        (ignition, "3.3.0", "9.9.0"),
        (ignition, "\"source", "\"verification\": {\"hash\": \"sha256-0\"}, \"source"),
    ] {
        let project = Project::new(&[]);
        project.write("a", old).write("b", old.replace(from, to));
        assert_eq!(project.run(&["diff", "a", "b", "--detailed-exit-code"]).code, Some(3), "{to}");
    }
}

#[test]
fn secrets_in_their_common_forms_are_masked() {
    let lines = [
        "redis://:hunter22@db",
        "\"password\" : \"hunter22\"",
        "ADMIN_PASSWORD=\"#hunter22\"",
        "MYSQL_PWD=hunter22",
        "PresharedKey = hunter22",
        "<password>hunter22</password>",
        "define('DB_PASSWORD', 'hunter22')",
        "requirepass hunter22",
        "machine a login b password hunter22",
        "\"auth\": \"hunter22\"",
        "curl -u admin:hunter22 a",
        "mysql -phunter22",
        "docker login -p hunter22",
        "pro attach hunter22",
    ];
    let config = serde_json::json!({
        "write_files": [{"path": "/a", "content": lines.join("\n")}, {"path": "/root/.pgpass", "content": "a:b:hunter22"}],
        "runcmd": [["kubeadm", "join", "--token", "hunter22"]],
        "chpasswd": {"list": ["first.last:hunter22", {"root": "hunter22"}]},
    });
    let project = Project::new(&[]);
    project.write("a", "#cloud-config\n").write("snippets/b", format!("#cloud-config\n{config}"));
    assert_lacks(project.run(&["diff", "a", "snippets/b"]).text(), "hunter22");
    project.write(
        "snippets/b",
        "#cloud-config\nwrite_files: [{path: /a, encoding: b64, content: VE9LRU49aHVudGVyMjIK}]",
    );
    assert_lacks(project.run(&["explain", "--snippets", "snippets"]).text(), "VE9LRU49");
}

#[test]
fn what_unpacks_past_the_limits_is_refused_and_not_cut_short() {
    let project = Project::new(&[]);
    project.follow(
        r#"pack() { { echo '#cloud-config'; head -c "$1" /dev/zero; echo "$2"; } | gzip -1; }
        pack 33M a >a; pack 33M b >b
        file=$(pack 30M c | base64 -w0)
        for path in $(seq 9); do
          echo "{\"path\": \"/$path\", \"contents\": {\"compression\": \"gzip\", \"source\": \"data:;base64,$file\"}}"
        done | paste -sd, | sed 's/.*/{"ignition": {"version": "3.3.0"}, "storage": {"files": [&]}}/' >many
        echo '{"ignition": {"version": "3.3.0"}}' >none"#,
    );
    project.run(&["diff", "a", "b"]).refused("a", "limit").said("unpacks to over 32 MiB");
    assert_eq!(project.run(&["diff", "none", "many"]).said("over 256 MiB in all").code, Some(1));
}

#[test]
fn changed_checks_and_commands_show_without_their_secrets_or_our_own_calls() {
    let project = Project::new(&[]);
    for (name, secret, within) in [("old", "0ld-s3cr3t", "1m"), ("new", "n3w-s3cr3t", "2m")] {
        let config = format!(
            "#cloud-config
bootcmd: ['ROOT_PW={secret} early; true']
runcmd:
- git clone https://ann:{secret}@git.test/a && true
- git clone https://{secret}-in-the-place-of-a-name@git.test/b
- join --token {secret}
- export MYSQL_PWD='{secret}'
- API_TOKEN=${{API_TOKEN:-{secret}}}
- |
  join a --token \\
    {secret}
pilotlight: {{checks: [{{port: 80, within: {within}}}, {{http: 'http://ann:{secret}@a.test/'}}]}}"
        );
        project.write(&format!("{name}.yaml"), config);
    }
    for agent in ["none", "baked"] {
        let shown = project.run(&["diff", "old.yaml", "new.yaml", "--agent", agent]).all();
        for part in ["join --token [redacted]", "ROOT_PW=[redacted]", " 80"] {
            assert_contains(&shown, part);
        }
        assert_lacks(&shown, "s3cr3t");
        assert_lacks(&shown, "pl_line");
    }
}
