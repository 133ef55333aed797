//! `explain`.

use super::*;

fn project() -> Project {
    let project = Project::new(&[
        ("packages", "git\ncurl\n"),
        (
            "cloud-config.yaml",
            "timezone: UTC\npassword: hunter22\nbootcmd: [early]\nruncmd: [join --token hunter22]\n",
        ),
        ("write_files/etc/a", "root's"),
        ("write_files/run/b", "b"),
        ("cloud.d/web/packages", "git\n"),
        ("cloud.d/web/cloud-config.yaml", "timezone: CET\n"),
        ("cloud.d/web/write_files/etc/a", "the module's"),
        ("cloud.d/web/write_files/opt/go", "#!/bin/sh\n"),
        (
            "cloud.d/web/write_files/opt/go.stat",
            "owner: core:core\npermissions: 0755\nruncmd: true\ntimeout: 90s\n",
        ),
    ]);
    project.env("CLOUD_PATHD", "web")
}

/// The one part of this kind and name, as `LAYER | SHADOWS | BYTES | WHEN`.
#[track_caller]
fn part(arguments: &[&str], kind: &str, name: &str) -> String {
    let run = project().run(&[&["explain", "config", name, "--json"], arguments].concat());
    let report: Value = serde_json::from_str(run.text()).unwrap();
    let parts: Vec<&Value> =
        report["parts"].as_array().unwrap().iter().filter(|part| part["kind"] == kind).collect();
    let [part] = parts[..] else { panic!("{report}") };
    format!("{} | {} | {} | {}", part["layer"], part["shadows"], part["bytes"], part["when"])
        .replace('"', "")
}

#[test]
fn each_part_has_its_layer_what_it_shadows_its_size_and_its_time() {
    assert_eq!(
        part(&[], "file", "/etc/a"),
        "web | [config/write_files/etc/a] | 12 | before users and packages"
    );
    assert_eq!(part(&[], "file", "/opt/go"), "web | [] | 10 | after users and packages");
    assert_eq!(part(&[], "step", "/opt/go"), "web | [] | 10 | once, last, in this order");
    assert_eq!(
        part(&[], "package", "git"),
        "web | [config/packages:1:1] | 4 | once, before deferred files and steps"
    );
    assert_eq!(
        part(&[], "package", "curl"),
        "root | [] | 5 | once, before deferred files and steps"
    );
    assert_eq!(
        part(&[], "setting", "timezone"),
        "web | [config/cloud-config.yaml:1:11] | 4 | in cloud-init's config stage"
    );
    assert_eq!(
        part(&[], "setting", "package_update"),
        "built-in | [] | 5 | once, before deferred files and steps"
    );
    assert_eq!(part(&[], "command", "bootcmd"), "root | [] | 6 | at each boot, first");
}

#[test]
fn the_time_depends_on_the_target() {
    let flatcar = ["--target", "ignition", "--skip", "packages"];
    assert_contains(&part(&flatcar, "file", "/etc/a"), "by Ignition");
    assert_contains(&part(&flatcar, "file", "/run/b"), "from a stored copy");
    assert_contains(&part(&flatcar, "step", "bootcmd"), "at each boot, before the services");
}

#[test]
fn the_table_has_the_outputs_size_and_no_secret() {
    let project = project();
    let run = project.run(&["explain", "config"]);
    assert_contains(
        run.text(),
        &format!("The output has {} bytes", project.build(&[]).bytes().len()),
    );
    assert_contains(run.text(), "    shadows config/write_files/etc/a\n");
    assert_lacks(run.text(), "hunter22");
    project
        .run(&["explain", "config", "/etc/b"])
        .refused("/etc/b", "missing-path")
        .said("did you mean `/etc/a`?");
}

#[test]
fn checks_merge_through_modules_and_show_without_their_secrets() {
    let project = Project::new(&[
        ("cloud-config.yaml", "pilotlight: {checks: [{run: join --token hunter22}]}"),
        ("cloud.d/web/cloud-config.yaml", "pilotlight: {checks: [{port: 80, within: 2m}]}"),
    ]);
    let run = project.run(&["explain", "config", "--modules", "web", "--json"]);
    let report: Value = serde_json::from_str(run.text()).unwrap();
    let parts = report["parts"].as_array().unwrap().iter();
    let checks: Vec<String> = parts
        .filter(|part| part["kind"] == "check")
        .map(|part| {
            format!("{} {} {}", part["layer"], part["name"], part["detail"]).replace('"', "")
        })
        .collect();
    assert_eq!(checks, ["web port 80 within 120s", "root run join --token [redacted] within 30s"]);
}
