//! The manifest's arguments and probes, on a directory laid out as the kubelet mounts a ConfigMap.

use pilotlight_tests::assert_contains;
use pilotlight_tests::project::parse_yaml;
use pilotlight_tests::server::{Server, with_tokens};
use serde_json::Value;

#[test]
fn the_manifest_serves_its_config_map() {
    let documents: Vec<Value> = include_str!("../../../packaging/kubernetes.yaml")
        .split("\n---\n")
        .map(parse_yaml)
        .collect();
    let container = &documents[2]["spec"]["template"]["spec"]["containers"][0];
    let (project, mount) =
        (with_tokens(), container["volumeMounts"][1]["mountPath"].as_str().unwrap());
    let mount = mount.replace("/static", "config");
    for (name, text) in documents[0]["data"].as_object().unwrap() {
        project.write(&format!("{mount}/..2026_01_01/{name}"), text.as_str().unwrap());
        project.symlink(&format!("{mount}/{name}"), format!("..data/{name}"));
    }
    project.symlink(&format!("{mount}/..data"), "..2026_01_01").write("data/.keep", "");
    assert_eq!(project.run(&["check", "--snippets", "config"]).text(), "0 errors, 0 warnings\n");

    let arguments: Vec<&str> =
        container["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect();
    let ["serve", "--listen", _, "--static-dir", "/static", "--database", database] = arguments[..]
    else {
        panic!("{arguments:?}")
    };
    let server = Server::start(&project, &["--database", &database[1..]]);
    for probe in ["livenessProbe", "readinessProbe"] {
        assert_eq!(
            server
                .request(
                    &format!("GET {}", container[probe]["httpGet"]["path"].as_str().unwrap()),
                    &[]
                )
                .0,
            200
        );
    }
    let listed = server.get("/api/v0/cloud-init/default/user-data");
    let path = listed.lines().nth(1).unwrap().strip_prefix(&server.url).unwrap();
    assert_contains(&server.get(path), "timezone");
}
