use super::*;

const ROOT: &str = "final_message: ${CLOUD_ENV_NAME} ${CLOUD_ENV_A} ${CLOUD_ENV_B} ${CLOUD_ENV_C}";
const MACHINES: &str = "
groups:
  worker: {modules: [role], vars: {A: worker, B: worker}}
  prod: {modules: [hardening], vars: {B: prod, C: prod}, agent: baked}
  flatcar: {target: ignition, skip: [packages], boot: flatcar}
boots:
  flatcar: {kernel: vmlinuz, initrd: [image.cpio.gz], args: [console=ttyS0], once: true}
machines:
- {hostname: w1.example, groups: [worker, prod], modules: [own], vars: {A: own}, agent: none, macs: [52:54:00:12:34:01]}
- {hostname: w2, groups: [prod, worker, flatcar]}
";

fn fleet() -> Project {
    let project = second("", ROOT, &[("packages", "git")]);
    for name in ["role", "hardening", "own"] {
        project.write(
            &format!("config/cloud.d/{name}/cloud-config.yaml"),
            format!("bootcmd: [{name}]"),
        );
    }
    project.with_inventory(MACHINES);
    project
}

#[test]
fn the_machine_wins_then_its_groups_in_order_and_modules_add_up() {
    let project = fleet().env("CLOUD_ENV_B", "environment");
    assert_eq!(
        project.machine("w1.example", &[]).user_data().0,
        json!({
            "hostname": "w1", "fqdn": "w1.example", "bootcmd": ["hardening", "role", "own"], "packages": ["git"],
            "final_message": "w1.example own worker prod",
        })
    );
    let flatcar = project.machine("w2", &[]).ignition();
    assert_eq!(flatcar.content("/etc/hostname"), "w2\n");
    assert_contains(&flatcar.content("/var/lib/pilotlight/plan.json"), r#""B": "prod""#);
    let by_flags =
        project.machine("w2", &["--target", "cloud-config", "--agent", "none", "--env", "A=flag"]);
    assert_eq!(by_flags.user_data()["final_message"], "w2 flag prod prod");
}

#[test]
fn explain_names_the_group_or_layer_of_each_value() {
    let explained: Value = serde_json::from_slice(
        fleet().run(&["explain", "inventory.yaml", "--server", "w2", "--json"]).bytes(),
    )
    .unwrap();
    let layer = |kind: &str, name: &str| {
        let mut parts = explained["parts"].as_array().unwrap().iter();
        parts.find(|part| part["kind"] == kind && part["name"] == name).unwrap()["layer"].clone()
    };
    assert_eq!(
        [
            layer("variable", "A"),
            layer("variable", "B"),
            layer("option", "target"),
            layer("module", "role"),
            layer("setting", "hostname")
        ],
        ["group worker", "group prod", "group flatcar", "group worker", "machine w2"]
    );
}

#[test]
fn a_shared_finding_is_printed_once_with_the_machines_names() {
    let project = fleet();
    project.write("config/cloud.d/role/cloud-config.yaml", "timezone: Nowhere");
    project.write(
        "inventory.yaml",
        project.text("inventory.yaml") + "- {hostname: w3, groups: prod, vars: {A: a}}",
    );
    let in_the_hook =
        project.run(&["check", "config/cloud.d/role/cloud-config.yaml", "config/packages"]);
    for run in [
        project.build_all(&[]),
        project.run(&["check", "inventory.yaml"]),
        project.run(&["check", "."]),
        in_the_hook,
    ] {
        assert_eq!((run.code, run.all().matches("error[").count()), (Some(1), 1), "{}", run.all());
        assert_contains(&run.all(), "(on w1.example, w2)");
    }
}

#[test]
fn each_mistake_is_named_at_its_line() {
    let project = second("", "", &[]);
    for (second_machine, message) in [
        ("{hostname: A}", "another machine is named `A`"),
        ("{hostname: b, macs: 52-54-00-AB-CD-01}", "another machine has this MAC"),
        ("{hostname: b, addresses: ['::ffff:10.0.0.1']}", "another machine has this address"),
        ("{hostname: b, groups: [wroker]}", "did you mean `worker`"),
        ("{hostname: b, group: worker}", "did you mean `groups`"),
        ("{hostname: b, module: [a]}", "did you mean `modules`"),
        ("{hostname: b, modules: [none]}", "there is no module `none`"),
        ("{hostname: b, provider: hetzer}", "did you mean `hetzner`"),
        ("{hostname: b, agent: yes}", "use none, baked"),
        ("{hostname: b, boot: none}", "`boots` has no `none`"),
        ("{hostname: b, vars: {A: [1]}}", "`A` is a list"),
        ("{hostname: b, config: elsewhere}", "does not exist"),
    ] {
        let machines = "groups: {worker: }\nmachines:\n- {hostname: a, macs: [52:54:00:ab:cd:01], addresses: 10.0.0.1}";
        let run = project.with_inventory(&format!("{machines}\n- {second_machine}")).build_all(&[]);
        assert_eq!(run.said("inventory.yaml:5:").said(message).code, Some(1));
    }
    assert!(!project.path("out").exists());
}

#[test]
fn one_of_several_machines_has_to_be_chosen() {
    let project = fleet();
    project
        .run(&["build", "inventory.yaml"])
        .refused("inventory.yaml:1:1", "unknown-server")
        .said("--server w1.example");
    project
        .machine("w22", &[])
        .refused("inventory.yaml:1:1", "unknown-server")
        .said("did you mean `w2`");
}

#[test]
fn an_inventory_of_the_first_release_stays_valid() {
    let project = Project::new(&[]);
    project.write("old.yaml", "machines:\n- {addresses: 192.0.2.1, hostname: a}\n- {addresses: 192.0.2.2, hostname: a}\n- {addresses: 192.0.2.3, instance_id: m}");
    assert_contains(project.run(&["check", "old.yaml"]).text(), "0 errors");
}

#[test]
fn local_scripts_run_one_at_a_time_and_in_order() {
    let files = [
        ("write_files/a", "echo \"$CLOUD_ENV_NAME\" >>order"),
        ("write_files/a.stat", "execute: true"),
    ];
    let (project, names) =
        (second("", "", &files), Vec::from_iter((10..30).map(|number| format!("m{number}\n"))));
    project
        .with_inventory(&format!("machines:\n- hostname: {}", names.join("- hostname: ")))
        .build_all(&[])
        .bytes();
    assert_eq!(project.text("order"), names.concat());
}

#[test]
fn a_directory_that_holds_nothing_we_know_is_an_error() {
    let project = Project::new(&[("notes.txt", "")]);
    for command in [
        &["build", "config"][..],
        &["check", "config"],
        &["explain", "config"],
        &["diff", "config", "config"],
        &["try", "config"],
    ] {
        let run = project.run(command);
        assert_contains(&run.all(), "error[unknown-input]");
        assert_eq!(run.code, Some(1));
    }
}

#[test]
fn what_would_not_reach_a_machine_as_meant_is_warned_of() {
    let root = "fqdn: old.example\nruncmd: [[sudo, -u, ann, sh, -c, 'echo $CLOUD_ENV_NAME']]";
    let project = second("", root, &[]);
    let run = project.with_inventory("machines: [{hostname: a, skip: timezon}]").machine("a", &[]);
    run.warned("cloud-config.yaml:2:7", "differs")
        .said("warning[unfilled-variable]")
        .said("did you mean `timezone`");
}
