//! Scripts, MIME messages and archives, plain or wrapped, through each command that reads user-data.

use super::*;
use pilotlight_tests::messages::{base64, gzip, mime};

const CONFIG: &str = "Content-Type: text/cloud-config\n\n";
const SCRIPT: &str = "Content-Type: text/x-shellscript\n\n#!/bin/sh\n";

fn run(command: &str, input: impl AsRef<[u8]>, arguments: &[&str]) -> Run {
    Project::new(&[]).write("f", input).run(&[&[command, "f"], arguments].concat())
}

#[test]
fn a_script_is_a_step_however_it_is_saved_or_wrapped() {
    let script = "#!/bin/bash\ntouch /opt/done\n";
    let forms: [Vec<u8>; 6] = [
        script.into(),
        format!("\u{feff}{}", script.replace('\n', "\r\n")).into(),
        gzip(script),
        base64(script).into(),
        format!("{}\r\n", base64(gzip(script))).into(),
        mime(&[&format!(
            "Content-Type: application/x-gzip\nContent-Transfer-Encoding: base64\n\n{}",
            base64(gzip(script))
        )])
        .into(),
    ];
    for form in forms {
        let built = run("build", &form, &["--agent", "baked"]).user_data();
        assert_eq!(built.step_names(), ["/var/lib/user-data/scripts/part-001"]);
        assert_eq!(built.content("/var/lib/user-data/scripts/part-001"), script);
        assert_contains(run("explain", &form, &["--target", "ignition"]).text(), "part-001");
    }
    assert_eq!(judge(script.replace('\n', "\r\n").as_bytes(), &[]), "");
    assert_eq!(judge(format!("  {script}").as_bytes(), &[]), "1 error no-shebang");
}

#[test]
fn findings_point_into_the_part() {
    let message = mime(&[&format!("{CONFIG}hostname: a\ntimezon: UTC"), &format!("{SCRIPT}a\nfi")]);
    assert_eq!(judge(message.as_bytes(), &[]), "8 error unknown-key, 14 error shell-syntax");
    assert_eq!(
        judge(&gzip(&message), &[]),
        "f (decoded):8 error unknown-key, f (decoded):14 error shell-syntax"
    );
    let encoded = format!(
        "Content-Type: text/cloud-config\nContent-Transfer-Encoding: base64\n\n{}",
        base64("#cloud-config\ntimezon: UTC")
    );
    assert_contains(
        &run("check", mime(&[&encoded]), &[]).all(),
        "f (part 1):2:1: error[unknown-key]: cloud-init has no key `timezon`\n     2 | timezon: UTC",
    );
    let archive = "#cloud-config-archive\n- type: text/cloud-config\n  content: |\n    timezon: UTC\n- |\n  #!/bin/sh\n  fi\n";
    assert_eq!(judge(archive.as_bytes(), &[]), "4 error unknown-key, 7 error shell-syntax");
    // Python takes a line that is no header for the start of the body.
    assert_eq!(
        judge(
            mime(&["Content-Type: text/cloud-config\n#cloud-config\ntimezon: UTC"]).as_bytes(),
            &[]
        ),
        "7 error unknown-key"
    );
}

#[test]
fn what_one_part_takes_from_another_is_reported_and_built_as_cloud_init_would() {
    let first = format!("{CONFIG}runcmd: [one]");
    let replaced = mime(&[&first, &format!("{CONFIG}runcmd: [two]")]);
    assert_eq!(judge(replaced.as_bytes(), &[]), "7 error part-overrides");
    assert_eq!(
        run("build", &replaced, &[]).warned("f:7:9", "part-overrides").user_data()["runcmd"],
        serde_json::json!(["two"])
    );
    let joined = mime(&[
        &first,
        &format!("X-Merge-Type: list(append)+dict(no_replace,recurse_list)\n{CONFIG}runcmd: [two]"),
    ]);
    assert_eq!(judge(joined.as_bytes(), &[]), "");
    assert_eq!(run("build", &joined, &[]).user_data()["runcmd"], serde_json::json!(["one", "two"]));
    let named = format!("Content-Disposition: attachment; filename=\"a.sh\"\n{SCRIPT}a");
    assert_eq!(judge(mime(&[&named, &named]).as_bytes(), &[]), "8 error part-overrides");
}

#[test]
fn a_file_that_cloud_init_would_take_for_a_message() {
    let config = "#cloud-config\nwrite_files:\n- path: /opt/mail\n  content: |\n    MIME-Version: 1.0\n    café\n";
    let script = "#!/bin/sh\ncat <<END\nMIME-Version: 1.0\ncafé\nEND\n";
    for (file, expected) in [
        (config.to_owned(), "6 warning not-text"),
        (format!("## template: jinja\n{config}"), "7 warning not-text"),
        (script.to_owned(), "4 warning not-text"),
        (config.replace('é', "e"), ""),
        (config.replace("MIME-Version", "Version"), ""),
    ] {
        assert_eq!(judge(file.as_bytes(), &[]), expected, "{file}");
    }
    for file in [config, script] {
        assert_eq!(judge(run("build", file, &[]).bytes(), &[]), "");
    }
}

#[test]
fn a_message_that_cloud_init_would_not_take_for_one() {
    let message = mime(&[&format!("{CONFIG}hostname: a")]);
    for (damaged, expected) in [
        (message.split_once("\n\n").unwrap().1.to_owned(), "1 error missing-header"),
        (message.replace("MIME-Version: 1.0\n", ""), "1 error bad-header"),
        (format!("\n{message}"), "1 error bad-header"),
        (message.replace("\"next\"", "\"other\""), "1 error bad-header"),
        (message.replace("text/cloud-config", "text/yaml"), "7 error part-skipped"),
        (message.replace('\n', "\r\n"), ""),
    ] {
        assert_eq!(judge(damaged.as_bytes(), &[]), expected, "{damaged}");
    }
    assert_eq!(judge(base64(&message).as_bytes(), &[]), "0 warning encoded");
    assert_eq!(judge(base64(&message).as_bytes(), &["--provider", "hetzner"]), "");
    assert_eq!(judge(&gzip(&message)[..30], &[]), "0 error bad-encoding");
}

#[test]
fn what_cannot_be_looked_at_is_named_and_is_never_clean() {
    let users = format!("{CONFIG}users: [ann]");
    for part in [
        "#include\nhttp://127.0.0.1:9/a",
        "#part-handler\npass",
        "## template: jinja\n#cloud-config\nfqdn: {{ v1.region }}",
    ] {
        let message = mime(&[&format!("Content-Type: text/plain\n\n{part}"), &users]);
        let found = judge(message.as_bytes(), &[]);
        assert!(found.ends_with(" warning unchecked") && !found.contains(','), "{found}");
        assert_eq!(run("build", &message, &[]).said("error[unchecked]").code, Some(1));
    }
    run("build", "#include\nhttp://127.0.0.1:9/a\n", &[]).refused("f:1:1", "unchecked");
}

#[test]
fn limits_on_parts_nesting_and_expressions() {
    let part = format!("{SCRIPT}a");
    assert_eq!(judge(mime(&vec![part.as_str(); 1001]).as_bytes(), &[]), "0 error limit");
    let nested = |depth: usize| {
        (0..depth).fold(part.clone(), |inner, level| {
            mime(&[&inner]).replace("next", &format!("level{level:04}"))
        })
    };
    assert_eq!(judge(nested(8).as_bytes(), &[]), "");
    assert_contains(&judge(nested(9).as_bytes(), &[]), "error limit");
    assert_contains(&judge(nested(400).as_bytes(), &[]), "error");
    for (term, count, is_refused) in [
        ("+1", 15_000, false),
        ("+1", 30_000, true),
        ("|abs", 30_000, true),
        (" or 1", 30_000, true),
    ] {
        let template = format!(
            "## template: jinja\n#cloud-config\nfinal_message: a{{{{ 1{} }}}}\n",
            term.repeat(count)
        );
        let built = run("build", template, &["--agent", "baked"]);
        assert_eq!(
            (built.code, built.stderr.contains("error[limit]")),
            (Some(is_refused.into()), is_refused)
        );
    }
}

#[test]
fn our_own_compressed_output_is_an_input() {
    let filler = "a line that compresses well\n".repeat(12_000);
    let project = Project::new(&[
        ("write_files/opt/filler", &filler),
        ("write_files/opt/go", "#!/bin/sh\n"),
        ("write_files/opt/go.stat", "permissions: 0755\nruncmd: true"),
    ]);
    for agent in ["none", "baked"] {
        let plain = project.build(&["--agent", agent]).user_data().0;
        for provider in ["aws", "hetzner", "gce"] {
            project.write(
                "packed",
                project
                    .build(&["--agent", agent, "--provider", provider])
                    .said("note[compressed]")
                    .bytes(),
            );
            assert_eq!(findings(&project, &["packed", "--provider", provider]), [""; 0]);
            assert_eq!(project.run(&["build", "packed", "--agent", agent]).user_data().0, plain);
            assert_contains(project.run(&["explain", "packed"]).text(), "/opt/go");
        }
    }
}

#[test]
fn diff_compares_parts_by_meaning() {
    let project = Project::new(&[]);
    project.write("old", mime(&[&format!("{CONFIG}packages: [git]"), &format!("{SCRIPT}one\n")]));
    project.write(
        "new",
        gzip("#cloud-config-archive\n- 'packages: [git]'\n- \"#!/bin/sh\\ntwo\\n\"\n"),
    );
    let shown = project.run(&["diff", "old", "new"]);
    assert_eq!(
        shown.text(),
        "~ file /var/lib/user-data/scripts/part-002\n    | #!/bin/sh\n    |-one\n    |+two\n"
    );
    project
        .write("old", "#include\nhttps://a.test/1\n")
        .write("new", "#include\nhttps://a.test/2\n");
    assert_contains(
        project.run(&["diff", "old", "new"]).said("warning[unchecked]").text(),
        "|+https://a.test/2",
    );
}

#[test]
fn a_file_of_a_config_directory_has_that_directory_checked_once() {
    let project = Project::new(&[
        ("cloud-config.yaml", "timezon: UTC\n"),
        ("packages", "git\n"),
        ("write_files/etc/a.json", "{}"),
        ("cloud.d/web/write_files/etc/b.json", "{"),
    ]);
    let root = "cloud-config.yaml:1 error unknown-key";
    assert_eq!(
        findings(
            &project,
            &["config/packages", "config/cloud-config.yaml", "config/write_files/etc/a.json"]
        ),
        [root]
    );
    assert_eq!(
        findings(&project, &["config/packages", "config/cloud.d/web/write_files/etc/b.json"]),
        [root, "b.json:1 error bad-syntax"]
    );
}

#[test]
fn user_data_for_another_program_is_named_and_no_error() {
    let node_config =
        "---\napiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {cluster: {name: a}}";
    for text in [node_config, "<powershell>\ndir\n</powershell>", "[settings.kubernetes]\na = 1"] {
        assert_eq!(judge(text.as_bytes(), &[]), "0 warning unchecked", "{text}");
    }
    let message = mime(&[&format!("Content-Type: application/node.eks.aws\n\n{node_config}")]);
    assert_eq!(judge(message.as_bytes(), &[]), "7 warning unchecked");
    let built = Project::new(&[]).write("node.mime", &message).run(&["build", "node.mime"]);
    assert_eq!(built.said("error[unchecked]").code, Some(1));

    let script = mime(&["Content-Type: application/octet-stream\n\n#!/bin/sh\ntrue"]);
    assert_eq!(judge(script.as_bytes(), &[]), "7 error part-skipped");
}

#[test]
fn no_value_that_a_template_builds_overflows_the_stack() {
    let start = "{% set ns = namespace(a=[]) %}";
    let nested = |turns: usize| {
        format!(
            "{start}{{% for i in range({turns}) %}}{{% set ns.a = [[[[[[[[ns.a]]]]]]]] %}}{{% endfor %}}{{{{ ns.a|string|length }}}}"
        )
    };
    for (body, is_refused) in [
        (nested(3_000), false),
        (nested(100_000), true),
        (format!("{start}{{% set ns.a = ns %}}{{{{ ns.a }}}}"), true),
        ("{% set l = [namespace()] %}{% set a = l[0] %}{% set a.b = l %}{{ l }}".to_owned(), true),
        (format!("{{% set a = 1 %}}{}", "{% set a = [[[[a]]]] %}".repeat(30_000)), true),
    ] {
        let template = format!("## template: jinja\n#cloud-config\nfinal_message: a{body}\n");
        let built = run("build", template, &["--agent", "baked"]);
        assert_eq!(
            (built.code, built.stderr.contains("error[limit]")),
            (Some(is_refused.into()), is_refused),
            "{body:.100}"
        );
    }
}

#[test]
fn a_part_outside_the_boundaries_is_named() {
    let message = mime(&[&format!("{CONFIG}hostname: a")]);
    let appended =
        format!("{message}--next\nContent-Type: text/x-shellscript\n\n#!/bin/sh\ntrue\n--next--\n");
    assert_contains(&judge(appended.as_bytes(), &[]), "warning ignored");
    run("build", appended, &[]).said("warning[ignored]");
}

#[test]
fn diff_builds_a_script_first_and_tells_what_build_has_mended() {
    let (project, script) = (Project::new(&[]), "#!/bin/sh\necho a\n");
    project.write("a.sh", script).write("late.sh", format!("\n{script}"));
    for agent in ["none", "baked"] {
        project.run(&["build", "a.sh", "-o", "built", "--agent", agent]).bytes();
        assert_eq!(project.run(&["diff", "a.sh", "built", "--agent", agent]).text(), "");
    }
    assert_contains(
        project.run(&["diff", "a.sh", "late.sh"]).text(),
        "+ fault white space stands before `#!`",
    );
    project.write("cut.yaml", "#cloud-config\nruncmd:\n- echo \"root:Hunter2xyz #1\" | chpasswd\n");
    assert!(!project.run(&["explain", "cut.yaml"]).text().contains("Hunter2"));
}
