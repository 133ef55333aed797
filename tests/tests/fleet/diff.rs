use super::*;

fn diff(project: &Project, sides: &[&str]) -> String {
    let run = project.run(&[&["diff", "--detailed-exit-code"], sides].concat());
    assert_eq!(run.code, Some(if run.stdout.is_empty() { 0 } else { 3 }), "{}", run.stderr);
    String::from_utf8(run.stdout).unwrap()
}

#[test]
fn every_server_of_a_spec_is_compared() {
    let project = Project::new(&[("packages", "git"), ("cloud.d/a/packages", "curl")]);
    let spec = |modules: &str| {
        format!(
            "cloudInit: {{path: config}}\nserver: [{{name: one}}, {{name: two, '#cloud.d': '{modules}'}}]"
        )
    };
    project.write("old.yaml", spec("")).write("new.yaml", spec("a"));
    for name in ["old", "new"] {
        project.run(&["build", &format!("{name}.yaml"), "--all-servers", "-o", name]).bytes();
    }
    // The first release wrote no index.
    std::fs::remove_file(project.path("old/index.json")).unwrap();
    for sides in [["old.yaml", "new.yaml"], ["old", "new"], ["old", "new.yaml"]] {
        assert_eq!(diff(&project, &sides), "On two:\n+ package curl\n");
    }
    assert_eq!(diff(&project, &["new", "new.yaml"]), "");
    assert_eq!(diff(&project, &["old", "new.yaml", "--server", "one"]), "");
    assert_eq!(diff(&project, &["old", "new", "--server", "two"]), "+ package curl\n");
}

#[test]
fn machines_that_change_alike_are_grouped() {
    let project = second("", "", &[("cloud.d/a/packages", "curl"), ("cloud.d/b/packages", "git")]);
    project.write("old.yaml", "config: config\nmachines: [{hostname: a}, {hostname: b, macs: 52:54:00:00:00:01}, {hostname: gone}]");
    project.with_inventory("modules: a\nmachines: [{hostname: a}, {hostname: b, modules: b, macs: 52:54:00:00:00:02}, {hostname: new}]");
    assert_eq!(
        diff(&project, &["old.yaml", "inventory.yaml"]),
        "- machine gone\n+ machine new\n\nOn a, b:\n+ package curl\n\nOn b:\n~ the inventory's entry\n    macs: 52:54:00:00:00:01 -> 52:54:00:00:00:02\n+ package git\n"
    );
}

#[test]
fn a_fleet_of_every_target_equals_its_output() {
    let project =
        second("vars: {A: b}", "runcmd: [echo $A]\nwrite_files: [{path: /run/a, content: b}]", &[]);
    let targets = ["cloud-config", "butane", "ignition", "installimage", "script", "nocloud"];
    let machines =
        targets.map(|target| format!("- {{hostname: {target}, target: {target}, agent: baked}}\n"));
    project.with_inventory(&format!("machines:\n{}", machines.concat())).build_all(&[]).bytes();
    assert_eq!(diff(&project, &["out", "inventory.yaml"]), "");
    let changed = diff(&project, &["out", "inventory.yaml", "--env", "A=c"]);
    assert_contains(&changed, &format!("On {}:\n~ variable A\n", targets.join(", ")));
}

#[test]
fn a_variable_that_only_a_local_script_reads_is_a_change() {
    let project = second(
        "",
        "",
        &[
            ("write_files/a", "echo $CLOUD_ENV_NAME $CLOUD_ENV_SIZE"),
            ("write_files/a.stat", "execute: true"),
        ],
    );
    project.write("old.yaml", "config: config\nmachines: [{hostname: a, vars: {SIZE: 1}}]");
    project.with_inventory("machines: [{hostname: a, vars: {SIZE: 2}}]");
    assert_contains(&diff(&project, &["old.yaml", "inventory.yaml"]), "~ file /a");
}
