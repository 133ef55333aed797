//! Cluster specs and provider configs as input.

use pilotlight_tests::project::{Project, UserData, ssh_key};
use serde_json::json;
use std::fs;

const PROVIDER: &str = r##"{
	"cluster_name": "shop", "region": "${WHERE}", "k8s": 1.30,
	"cloudInit": {"path": "../../config", "modules": "base", "user": "ann", "group": "ann", "sshPubPath": "~/keys"},
	"network": [{"name": "lan", "id": 42}], "ssh-key": [{"name": "k"}],
	"server": [
		{"name": "cp-0", "network": 0, "ssh-key": [0], "region": "hel1"},
		{"name": "worker-0", "#cloud.d": "gpu", "#external-ip": "203.0.113.10"}
	]
}"##;
const SPEC: &str = "clusters/cluster.yaml";

fn project() -> Project {
    let project = Project::new(&[
        ("cloud.d/base/packages", "base"),
        ("cloud.d/gpu/packages", "gpu"),
        ("write_files/f", "${CLOUD_ENV_CLUSTER_NAME} ${CLOUD_ENV_REGION}"),
        ("write_files/f.stat", "envsubst: true"),
    ]);
    project
        .write(SPEC, "spec:\n  provider:\n    name: hetzner\n    configRef: shop/hetzner.json\n");
    project.write("clusters/shop/hetzner.json", PROVIDER).write("home/keys/a.pub", ssh_key(1));
    project.env("WHERE", "fsn1")
}

#[test]
fn a_spec_and_its_provider_config_give_the_same_node() {
    let project = project();
    let run = project.run(&["build", SPEC]);
    assert_eq!(run.text(), project.run(&["build", "clusters/shop/hetzner.json"]).text());
    let built = run.user_data();
    assert_eq!(
        json!([built["packages"], built.content("/f"), built.file("/f")["owner"]]),
        json!([["base"], "shop fsn1", "ann:ann"])
    );
}

#[test]
fn a_servers_fields_become_variables_and_its_modules_replace_the_rest() {
    let project = project();
    let worker =
        project.run(&["build", SPEC, "--server", "worker-0", "--agent", "baked"]).user_data();
    assert_eq!(worker["packages"], json!(["gpu"]));
    let variables = &worker.plan()["environment"];
    for (name, value) in [
        ("CLOUD_ENV__EXTERNAL_IP", "203.0.113.10"),
        ("NAME", "worker-0"),
        ("K8S", "1.30"),
        ("K_S", "1.30"),
    ] {
        assert_eq!(variables[name], value, "{name}");
    }

    let run = project.run(&["build", SPEC, "--server", "cp-0", "--agent", "baked"]);
    let variables = &run.said("`ssh-key` becomes no variable").user_data().plan()["environment"];
    assert_eq!(
        json!([variables["REGION"], variables["NETWORK"], variables["SSH_KEY"]]),
        json!(["hel1", "42", null])
    );
    project
        .run(&["build", SPEC, "--server", "cp0"])
        .refused("cluster.yaml:1:1", "unknown-server")
        .said("`cp-0`?");
}

#[test]
fn all_servers_writes_every_file_or_none() {
    let project = project();
    project.write("config/cloud.d/gpu/nameservers", "bad");
    project
        .run(&["build", SPEC, "--all-servers", "-o", "out"])
        .refused("nameservers:1:1", "bad-nameserver");
    assert!(!project.path("out").exists());

    project
        .write("config/cloud.d/gpu/nameservers", "")
        .run(&["build", SPEC, "--all-servers", "-o", "out"])
        .bytes();
    for (server, package) in [("cp-0", "base"), ("worker-0", "gpu")] {
        let text = fs::read_to_string(project.path(&format!("out/{server}.yaml"))).unwrap();
        assert_eq!(UserData::parse(&text)["packages"], json!([package]));
    }
}

#[test]
fn an_inline_path_is_relative_to_the_spec_and_must_exist() {
    let project = project();
    let inline = |cloud_init: &str| {
        project
            .write(SPEC, format!("spec:\n provider:\n  config:\n   {cloud_init}"))
            .run(&["build", SPEC])
    };
    assert_eq!(
        inline("cloudInit: {path: ../config, modules: gpu}").user_data()["packages"],
        json!(["gpu"])
    );
    inline("cloudInit: {path: config}").refused("cluster.yaml:4:22", "missing-path");
    inline("cloudInit: {paht: ../config}").refused("cluster.yaml:4:16", "unknown-key");
    inline("cloud_init: {path: ../config}").refused("cluster.yaml:4:4", "unknown-key");
    inline("server: [{name: ../escape}]").refused("cluster.yaml:4:13", "bad-name");
    assert_eq!(inline("region: fsn1").user_data()["packages"][0], "docker.io");
}

#[test]
fn the_example_cluster_builds_strictly() {
    let (project, spec) =
        (Project::new(&[]), pilotlight_tests::repository("examples/cluster.yaml"));
    project
        .run(&[
            "build",
            spec.to_str().unwrap(),
            "--all-servers",
            "--strict",
            "--provider",
            "hetzner",
            "-o",
            "out",
        ])
        .bytes();
    let built = UserData::parse(&fs::read_to_string(project.path("out/web-2.yaml")).unwrap());
    assert_eq!(
        built.content("/etc/default/prometheus-node-exporter"),
        "ARGS=\"--web.listen-address=10.0.1.12:9100\"\n"
    );
}

#[test]
fn slips_that_would_build_another_node_are_caught() {
    let project = project();
    let build =
        |config: &str| project.write("p.yaml", config).run(&["build", "p.yaml", "--strict"]);
    build("cloudInit: {path: ''}").refused("p.yaml:1:13", "missing-path");
    build("cloudInit:\npath: config").refused("p.yaml:2:1", "unknown-key");
    build("spec: {cloudInit: {}, provider: {}}").refused("p.yaml:1:8", "unknown-key");
    build("server:\n- name: a\n  #cloud.d: gpu").refused("p.yaml:3:3", "ignored");
    build("server: [{name: a, cloud.d: gpu}]").refused("p.yaml:1:20", "unknown-key");
    build("---\ncloudInit: {}\n---\n").bytes();
}

#[test]
fn the_providers_credentials_stay_off_the_node() {
    let project = project().env("HCLOUD_TOKEN", "hunter2");
    project
        .write("p.json", r#"{"cloudInit": {}, "token": "$HCLOUD_TOKEN", "password": "a$hunter2"}"#);
    let run = project.run(&["build", "p.json", "--agent", "baked"]);
    run.warned("p.json:1:19", "variable-not-exported");
    pilotlight_tests::assert_lacks(&format!("{}{}", run.text(), run.stderr), "hunter2");
}
