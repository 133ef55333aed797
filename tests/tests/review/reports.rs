//! How findings are shown and allowed.

use super::*;

fn check(config: &str, arguments: &[&str]) -> Run {
    let project = Project::new(&[]).env("CLOUD_ENV_API_TOKEN", "fr0m-the-environment");
    project.write("a,b.yaml", config).run(&[&["check", "a,b.yaml"], arguments].concat())
}

const RETYPED: &str = "#cloud-config\nruncmd:\n  - [ufw, logging, off]\n";

#[test]
fn text_underlines_the_place_and_says_what_follows() {
    let expected = "a,b.yaml:3:20: error[retyped]: YAML reads this as a boolean, False, and `runcmd` takes a string
     3 |   - [ufw, logging, off]
       |                    ^^^
  on the node: it gets another value than the one written, or none
  fix: put it in quotes

1 error, 0 warnings\n";
    assert_eq!(check(RETYPED, &[]).all(), expected);
    assert_eq!(check(&RETYPED.replace('\n', "\r\n"), &[]).all(), expected);
}

#[test]
fn github_gets_one_escaped_line_for_each() {
    let run = check("#cloud-config\n\"a%\\n::warning::b\": 1\n", &["--format", "github"]);
    let expected = "::warning file=a%2Cb.yaml,line=2,col=1,endColumn=6,title=unknown-key::cloud-init has no key `a%25%0A::warning::b`%0AOn the node";
    assert!(run.text().starts_with(expected), "{}", run.text());
    assert_eq!(run.text().lines().count(), 2);
}

#[test]
fn a_code_is_allowed_by_flag_or_comment() {
    assert_eq!(check(RETYPED, &["--allow", "retyped"]).code, Some(0));
    assert_eq!(
        check(RETYPED, &["--allow", "retype"]).said("did you mean `retyped`?").code,
        Some(2)
    );
    for (from, to, code) in [
        ("off]", "off] # pilotlight: allow tab, retyped -- it takes False", 0),
        ("runcmd:\n", "runcmd:\n  #Pilotlight: allow retyped\n", 0),
        ("config\n", "config\n# pilotlight: allow-file retyped\n", 0),
        ("config\n", "config\n# pilotlight: allow retyped\n", 1),
        ("off]", "off] # pilotlight: allow tab", 1),
    ] {
        assert_eq!(check(&RETYPED.replace(from, to), &[]).code, Some(code), "{to}");
    }
    assert_contains(
        check("#cloud-config\n# pilotlight: allow nothing\n", &[]).text(),
        "warning[bad-allow]",
    );
    let project = Project::new(&[
        ("write_files/etc/cron.d/a", "@daily root a"),
        ("write_files/etc/cron.d/a.stat", "# pilotlight: allow cron-newline"),
    ]);
    assert_eq!(findings(&project, &["config"]), [""; 0]);
}

#[test]
fn strict_fails_on_a_warning() {
    let config = "#cloud-config\napt_update: true\n";
    assert_eq!([check(config, &[]).code, check(config, &["--strict"]).code], [Some(0), Some(1)]);
}

#[test]
fn no_secret_shows_in_a_source_line() {
    for config in [
        "users: [{name: a, passwd: hunter22}]",
        "users:\n- name: a\n  passwd:\n    hunter22",
        "users: [{name: a, plain_text_passwd: hunter22, shel: x}]",
        "chpasswd:\n  list: root:hunter22",
        "pasword: hunter22\npassword: [hunter22]",
        "runcmd:\n- join --token hunter22 a: b",
        "runcmd:\n- curl https://u:hunter22@a.test a: b",
        "runcmd:\n- echo fr0m-the-environment a: b",
        "ssh_authorized_keys:\n- |\n  -----BEGIN RSA PRIVATE KEY-----\n  hunter22",
        "ssh_authorized_keys: ['-----BEGIN RSA PRIVATE KEY----- hunter22']",
        "api_token: hunter22: x",
    ] {
        for format in ["text", "json", "github"] {
            let said =
                check(&format!("#cloud-config\n{config}\n"), &["--format", format, "--strict"]);
            assert_eq!(said.code, Some(1));
            for secret in ["hunter22", "fr0m"] {
                assert_lacks(&said.all(), secret);
            }
        }
    }
}

#[test]
fn no_local_script_runs_unless_asked() {
    let project = Project::new(&[
        ("write_files/etc/cron.d/a", "touch ran; printf '@daily root x'"),
        ("write_files/etc/cron.d/a.stat", "execute: true"),
    ]);
    for command in [&["check", "config"][..], &["explain", "config"], &["diff", "config", "config"]]
    {
        let run = project.run(command);
        assert_eq!(run.code, Some(0));
        assert_contains(&run.all(), "note[unchecked]");
    }
    assert!(!project.path("ran").exists());
    assert_eq!(findings(&project, &["config", "--run-scripts"]), ["a:0 error cron-newline"]);
}

#[test]
fn one_bad_input_hides_no_other() {
    let project = Project::new(&[]);
    assert_eq!(
        findings(project.write("b", RETYPED), &["a", "b"]),
        ["a:0 error missing-path", "b:3 error retyped"]
    );
}

#[test]
fn a_result_that_cannot_be_written_is_a_failure() {
    let project =
        Project::new(&[("a", "#cloud-config\ntimezone: UTC\n"), ("b", "#cloud-config\n")]);
    for command in
        ["build config/a", "check config/a --json", "explain config/a", "diff config/a config/b"]
    {
        let script = format!(
            "pilotlight {command} >fits; pilotlight {command} 2>&1 >/dev/full || echo exit $?"
        );
        let said = project.follow(&script);
        assert_contains(&said, "cannot write");
        assert_contains(&said, "exit 1");
    }
}
