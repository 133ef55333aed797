use super::*;
use pilotlight_tests::messages::mime;
use pilotlight_tests::repository;

#[test]
fn init_writes_a_project_that_passes_check_and_replaces_nothing() {
    let project = Project::new(&[]);
    assert_contains(project.run(&["init", "new"]).text(), "new/inventory.yaml\n");
    for input in ["new", "new/inventory.yaml", "new/node"] {
        assert_eq!(project.run(&["check", input, "--strict"]).text(), "0 errors, 0 warnings\n");
    }
    project
        .write("old/inventory.yaml", "mine")
        .run(&["init", "old"])
        .refused("old/inventory.yaml", "output");
    assert_eq!(
        (project.names_in("old"), project.text("old/inventory.yaml")),
        ("inventory.yaml".to_owned(), "mine".to_owned())
    );
}

fn imported(user_data: &str) -> Project {
    let project = Project::new(&[]);
    project
        .write("user-data.txt", user_data)
        .run(&["import", "user-data.txt", "-o", "config"])
        .bytes();
    project
}

#[track_caller]
fn assert_is_the_same(user_data: &str) -> Project {
    let project = imported(user_data);
    assert_eq!(project.run(&["diff", "user-data.txt", "config"]).text(), "", "{user_data}");
    project
}

#[test]
fn import_makes_files_and_a_list_and_keeps_the_comments() {
    let project = assert_is_the_same(
        "#cloud-config
# The web server
packages:
- nginx   # from the distribution
# For the deployment
- [git, '1:2.47']

write_files:
# What it serves
- path: /srv/index.html
  content: |
    # no comment

- path: /opt/key
  permissions: '0600'  # private
  defer: true
  encoding: b64
  content: AP8=
- {path: /etc/hosts, append: true, content: a}  # stays
runcmd: [a]  # last
",
    );
    assert_eq!(
        project.text("config/packages"),
        "# The web server\n# from the distribution\nnginx\n# For the deployment\n[git, 1:2.47]\n"
    );
    assert_eq!(project.text("config/write_files/srv/index.html"), "# no comment\n");
    assert_eq!(project.text("config/write_files/srv/index.html.stat"), "# What it serves\n");
    assert_eq!(
        project.text("config/write_files/opt/key.stat"),
        "# private\npermissions: 0600\ndefer: true\n"
    );
    assert_eq!(
        project.text("config/cloud-config.yaml"),
        "#cloud-config\npilotlight:\n  edition: 2\nwrite_files:\n- {path: /etc/hosts, append: true, content: a}  # stays\nruncmd: [a]  # last\n"
    );
    project.run(&["import", "user-data.txt", "-o", "config"]).refused("config", "output");
}

#[test]
fn import_keeps_the_meaning_of_any_layout() {
    for config in [
        "{packages: [a, b], write_files: [{path: /a, content: b}]}",
        "---\r\nwrite_files:\r\n- path: /a\r\n  content: &text b\r\nfinal_message: *text\r\n",
        "write_files: [{path: /a.stat}, {path: /a.bak}, {path: /b, owner: 'www-data:www-data'}, {path: /c, source: {uri: 'http://a/'}}]",
        "users: [default, ann]\nwrite_files: [{path: /home/ann/a, owner: 'ann:ann'}]\nruncmd:",
        "pilotlight: {checks: [{port: 22}]}\npackages: [{snap: [a]}, b]",
        "coreos: {}\nwrite_files: [{path: /a, content: $private_ipv4, permissions: 644}]",
        "final_message: $CLOUD_ENV_A $${CLOUD_ENV_A}\nwrite_files: [{path: /a, content: $CLOUD_ENV_A}]\nruncmd: [[a, $CLOUD_ENV_A]]",
        "pilotlight: {edition: 2, vars: {A: b}}\nwrite_files: [{path: /a, content: $CLOUD_ENV_A}]",
        "packages: [git, git, {snap: [lxd]}]",
        "",
    ] {
        assert_is_the_same(&format!("#cloud-config\n{config}"));
    }
    assert_is_the_same(&std::fs::read_to_string(repository("tests/guest/every-key.yaml")).unwrap());
}

#[test]
fn import_makes_steps_of_scripts_and_refuses_jinja() {
    let message = mime(&[
        "Content-Type: text/cloud-config\n\npackages: [git]\nruncmd: [first]",
        "Content-Type: text/x-shellscript\nContent-Disposition: attachment; filename=setup.sh\n\n#!/bin/sh\nlast",
    ]);
    assert_eq!(
        imported(&message).build(&[]).user_data()["runcmd"],
        json!(["first", ["/var/lib/user-data/scripts/setup.sh"]])
    );
    assert_is_the_same("#!/bin/sh\necho a\n");
    let project = Project::new(&[]);
    project
        .write("a", "## template: jinja\n#cloud-config\n")
        .run(&["import", "a", "-o", "config"])
        .refused("a", "template");
}
