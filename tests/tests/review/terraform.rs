//! Terraform's templates, unrendered.

use super::*;

#[track_caller]
fn template(body: &str, expected: &str) {
    assert_eq!(
        judge_named("a.yaml.tftpl", format!("#cloud-config\n{body}\n"), &[]),
        expected,
        "{body}"
    );
}

#[test]
fn a_value_may_be_anything() {
    template(
        "hostname: ${name}\npackage_update: ${update}\npackages: [${first}, \"${map[\"}\"]}\"]\nusers: ${jsonencode(users)}",
        "",
    );
    template(
        "write_files:\n- {path: ${path}, encoding: b64, content: ${data}, permissions: '${mode}'}",
        "",
    );
    template(
        "ssh_authorized_keys:\n%{ for key in keys ~}\n  - ${key}\n%{ endfor ~}\ntimezon: ${zone}",
        "6 error unknown-key",
    );
    template("${yamlencode(config)}", "2 warning unchecked");
}

#[test]
fn both_arms_are_checked_and_not_against_each_other() {
    template("%{ if a ~}\nhostname: a\n%{ else ~}\nhostname: b\n%{ endif ~}", "");
    template(
        "%{ if a == 1 }\nhostname: a\n%{ endif }\n%{ if a == 2 }\nhostname: b\n%{ endif }",
        "",
    );
    template(
        "%{ if a ~}\ntimezon: a\n%{ else ~}\n%{ if b ~}\nfqdn: b\n%{ else ~}\nlocal: c\n%{ endif ~}\n%{ endif ~}",
        "3 error unknown-key, 8 error unknown-key",
    );
    template("%{ if a ~}\nruncmd:\n%{ endif ~}\n%{ if a ~}\n- b\n%{ endif ~}", "");
}

#[test]
fn a_value_of_several_lines_needs_indent() {
    let content = |value: &str| format!("write_files:\n- path: /a\n  content: |\n    {value}");
    template(&content("${script}"), "5 warning no-indent");
    template(&content("${indent(2, script)}"), "5 warning no-indent");
    template(&content("${indent(4, script)}"), "");
    template(&content("port = ${port}"), "");
}

#[test]
fn what_is_meant_for_the_node_is_escaped() {
    template("runcmd:\n- mkdir $${HOME}/a", "3 error no-home");
    template("runcmd:\n- echo ${A:-b}", "3 error template");
    assert_eq!(
        judge_named(
            "start.sh.tpl",
            "#!/bin/sh\n%{ if a }\nb ${c}\n%{ else }\nfi\n%{ endif }\n",
            &[]
        ),
        "5 error shell-syntax"
    );
}

#[test]
fn a_template_is_known_by_its_syntax_too() {
    passes("packages:\n%{ for name in names ~}\n- ${name}\n%{ endfor ~}");
    passes("runcmd: ['echo ${A:-b}', \"curl -w '%{http_code}' a\"]");
}

#[test]
fn no_nesting_crashes_the_parser() {
    for (start, end) in
        [("(", ")"), ("[", "]"), ("\"${", "}\""), ("-(", ")"), ("1+", ""), ("a ? b : ", "")]
    {
        for depth in [10, 2000, 100_000] {
            let found = judge_named(
                "a.tftpl",
                format!(
                    "#cloud-config\nfqdn: ${{{}1{}}}\n",
                    start.repeat(depth),
                    end.repeat(depth)
                ),
                &[],
            );
            assert!(["", "0 error limit"].contains(&found.as_str()), "{start} {depth}: {found}");
        }
    }
    assert_eq!(judge_named("a.tftpl", "%{ if a }".repeat(50_000), &[]), "0 error limit");
}

#[test]
fn what_a_placeholder_or_a_directive_hides() {
    let unit = "#cloud-config\nwrite_files:\n- path: /etc/systemd/system/a.service\n  content: |\n    ${indent(4, unit)}\nruncmd: [systemctl enable a]\n";
    assert_eq!(judge_named("a.tftpl", unit, &[]), "");
    assert_eq!(judge_named("a.sh.tpl", "#!/bin/bash\necho ${B:-c}\n", &[]), "2 warning template");
    let list = |indent: &str| {
        format!("#cloud-config\npackages:\n  - a\n{indent}%{{ if x ~}}\n  - b\n%{{ endif ~}}\n")
    };
    assert_eq!(judge_named("a.tftpl", list("  "), &[]), "4 warning no-indent");
    assert_eq!(judge_named("a.tftpl", list(""), &[]), "");
}

#[test]
fn a_template_may_give_no_user_data() {
    let optional = |body: &str| format!("%{{ if x ~}}\n#cloud-config\n{body}\n%{{ endif ~}}\n");
    assert_eq!(judge_named("a.tftpl", optional("packages: [a]"), &[]), "");
    assert_ne!(judge_named("a.tftpl", optional("packages: 3"), &[]), "");
}
