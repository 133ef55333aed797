use super::*;
use pilotlight_system::digest::sha256;

fn with_machines(machines: &str) -> Project {
    let project = second("", "runcmd: [a]", &[]);
    project.with_inventory(&format!("agent: baked\nmachines: [{machines}]"));
    project
}

#[test]
fn the_index_lists_each_machine_and_no_stale_one_stays() {
    for other in ["", "notes.txt"] {
        let project = with_machines(
            "{hostname: a}, {hostname: b, target: nocloud}, {hostname: c, target: ignition}",
        );
        project.build_all(&["--revision", "3f9c2ab"]).bytes();
        let files = ["b/meta-data", "b/user-data", "b/vendor-data"];
        let digests = files.map(|file| sha256(project.text(&format!("out/{file}")).as_bytes()));
        assert_eq!(
            index(&project)["machines"][1],
            json!({
                "name": "b", "target": "nocloud", "revision": "3f9c2ab", "files": files, "sha256": digests, "clear_secrets": [],
            })
        );
        assert_eq!(project.names_in("out"), "a.yaml b c.ign index.json");
        if !other.is_empty() {
            project.write(&format!("out/{other}"), "mine");
        }
        project.with_inventory("machines: [{hostname: a, target: butane}]").build_all(&[]).bytes();
        assert_eq!(project.names_in("out"), format!("a.bu index.json {other}").trim());
        assert_eq!(project.names_in("."), "config inventory.yaml out");
    }
}

#[test]
fn a_failed_build_changes_nothing() {
    let project = with_machines("{hostname: a}");
    project.build_all(&[]).bytes();
    let before = project.text("out/a.yaml");
    assert_eq!(
        project
            .with_inventory("machines: [{hostname: a}, {hostname: b, modules: none}]")
            .build_all(&[])
            .code,
        Some(1)
    );
    assert_eq!(
        (project.text("out/a.yaml"), project.names_in("out")),
        (before, "a.yaml index.json".to_owned())
    );
    assert_eq!(project.names_in("."), "config inventory.yaml out");
}

#[test]
fn nothing_that_is_not_ours_is_removed() {
    let project = with_machines("{hostname: a}");
    project.write("out/index.json", "[]").build_all(&[]).refused("index.json", "output");
    let outside = json!({"version": 1, "machines": [{"name": "x", "target": "", "revision": "", "files": ["../inventory.yaml"]}]});
    project
        .write("out/index.json", outside.to_string())
        .write("out/mine", "")
        .build_all(&[])
        .said("so they stay: mine")
        .bytes();
    let in_place = || project.run(&["build", "inventory.yaml", "--all-servers", "-o", "."]);
    in_place().bytes();
    project.with_inventory("machines: [{hostname: inventory}]");
    in_place().refused("inventory.yaml", "output");
    assert_eq!(project.names_in("."), "a.yaml config index.json inventory.yaml out");
}

#[test]
fn the_revision_follows_the_node_and_not_its_spelling() {
    let project = with_machines("{hostname: a}, {hostname: b}");
    let revision = |config: &str, token: &str| {
        project.write("config/cloud-config.yaml", format!("pilotlight: {{edition: 2}}\n{config}"));
        project.build_all(&["--env", &format!("API_TOKEN={token}")]).bytes();
        index(&project)["machines"][0]["revision"].as_str().unwrap().to_owned()
    };
    let first = revision("locale: a\nruncmd: [echo $API_TOKEN]", "hunter22");
    assert_ne!(index(&project)["machines"][1]["revision"], first);
    let alone = project.machine("a", &["--env", "API_TOKEN=hunter22"]).user_data();
    assert_contains(
        &alone.content("/var/lib/pilotlight/implied.json"),
        &format!(r#""revision":"{first}""#),
    );
    // Or else the revision would confirm a guess at the token.
    assert_eq!(revision("# why\nruncmd:\n- echo $API_TOKEN\nlocale: a", "hunter23"), first);
    assert_ne!(revision("locale: b\nruncmd: [echo $API_TOKEN]", "hunter22"), first);
}
