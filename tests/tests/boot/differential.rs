//! `check`, held against real cloud-init.

use pilotlight_tests::guest::Guest;
use pilotlight_tests::project::{Project, parse_yaml};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};
use std::collections::HashSet;

fn ask(mode: &str, cases: Value) -> Vec<Value> {
    let guest = Guest::container();
    guest.put("/cases.json", cases.to_string(), 0o644).put(
        "/oracle.py",
        include_str!("../../guest/oracle.py"),
        0o644,
    );
    serde_json::from_str(&guest.shell(&format!("python3 /oracle.py {mode}"))).unwrap()
}

fn snippet() -> impl Strategy<Value = String> {
    let leaf =
        proptest::sample::select(vec![json!("a"), json!("bc"), json!(1), json!(true), Value::Null]);
    let map =
        |value| proptest::collection::btree_map("[pq]", value, 0..3).prop_map(Value::from_iter);
    let value = leaf.prop_recursive(3, 8, 3, move |inner| {
        prop_oneof![
            proptest::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            map(inner)
        ]
    });
    let options = |all: &'static [&'static str]| {
        proptest::option::weighted(0.9, proptest::sample::subsequence(all, 0..3))
    };
    let mergers = (
        options(&[
            "no_replace",
            "replace",
            "recurse_array",
            "recurse_list",
            "recurse_str",
            "allow_delete",
        ]),
        options(&[
            "append",
            "prepend",
            "replace",
            "no_replace",
            "recurse_array",
            "recurse_dict",
            "recurse_str",
        ]),
        options(&["append", "replace"]),
    );
    (map(value.boxed()), mergers, 0..5).prop_map(|(mut config, (dict, list, text), form)| {
        let mergers = ["dict", "list", "str"]
            .into_iter()
            .zip([dict, list, text])
            .filter_map(|(name, options)| Some((name, options?)));
        let as_text = mergers
            .clone()
            .map(|(name, options)| format!("{name}({})", options.join(", ")))
            .collect::<Vec<_>>()
            .join(" + ");
        match form {
            0 => {}
            1 => config["merge_type"] = as_text.into(),
            2 => {
                config["merge_how"] = mergers
                    .map(|(name, settings)| json!({"name": name, "settings": settings}))
                    .collect()
            }
            _ => config["merge_how"] = as_text.into(),
        }
        format!("#cloud-config\n{config}\n")
    })
}

#[test]
fn our_merge_is_cloud_inits() {
    let (strategy, mut runner) =
        (proptest::collection::vec(snippet(), 2..6), TestRunner::deterministic());
    let cases: Vec<Vec<String>> =
        (0..800).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect();
    let project = Project::new(&[]);
    for (number, (parts, theirs)) in cases.iter().zip(ask("merge", json!(cases))).enumerate() {
        for (index, part) in parts.iter().enumerate() {
            project.write(&format!("{number}/{index}"), part);
        }
        let ours = project.run(&["explain", "--snippets", &number.to_string()]);
        assert_eq!(parse_yaml(ours.text()), theirs, "{}", parts.concat());
    }
}

/// Every way to damage one place in `value`.
fn damaged(value: &Value) -> Vec<Value> {
    let mut all = vec![
        json!("x"),
        json!(7),
        json!(-1),
        json!(1.5),
        json!(true),
        Value::Null,
        json!([]),
        json!({}),
        json!(["x"]),
        json!([[7]]),
        json!({"x": 7}),
    ];
    match value {
        Value::Array(items) => {
            all.push([items.clone(), items.clone(), items.clone()].concat().into());
            for (index, item) in items.iter().enumerate() {
                all.extend(
                    damaged(item).into_iter().map(|item| {
                        [&items[..index], &[item], &items[index + 1..]].concat().into()
                    }),
                );
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                let mut rest = fields.clone();
                rest.remove(name);
                let with = |name: &str, field: Value| {
                    Value::from_iter(rest.clone().into_iter().chain([(name.to_owned(), field)]))
                };
                all.extend(damaged(field).into_iter().map(|field| with(name, field)));
                all.extend([with(&format!("{name}x"), field.clone()), rest.clone().into()]);
            }
        }
        _ => {}
    }
    all
}

#[test]
fn we_flag_what_cloud_inits_schema_rejects() {
    let valid = include_str!("../../guest/every-key.yaml");
    let config = parse_yaml(valid);
    let one_key = |(key, value): (&String, &Value)| -> Vec<String> {
        damaged(value)
            .into_iter()
            .map(|value| format!("#cloud-config\n{}\n", json!({key: value})))
            .collect()
    };
    let tabs = [
        "a:\tb",
        "runcmd: [a,\tb]",
        "runcmd:\n-\ta",
        "runcmd: [a]\t",
        "runcmd: [a]\n\t\n",
        "runcmd: [a]\t# b",
    ];
    let mut cases = vec![valid.to_owned()];
    cases.extend(tabs.map(|text| format!("#cloud-config\n{text}\n")));
    cases.extend(config.as_object().unwrap().iter().flat_map(one_key));
    let rejected = ask("schema", json!(cases));

    let (project, names) =
        (Project::new(&[]), Vec::from_iter((0..cases.len()).map(|index| index.to_string())));
    for (name, case) in names.iter().zip(&cases) {
        project.write(name, case);
    }
    let arguments = ["check", "--format", "json", "--allow", "lock-out"]
        .into_iter()
        .chain(names.iter().map(String::as_str));
    let report: Value =
        serde_json::from_slice(&project.run(&Vec::from_iter(arguments)).stdout).unwrap();
    let flagged: HashSet<&str> = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["file"].as_str().unwrap())
        .collect();

    assert!(rejected[0] == false && !flagged.contains("0"), "the undamaged config has to pass");
    assert!(rejected.iter().filter(|is_rejected| **is_rejected == true).count() > 1500);
    let missed = (0..cases.len())
        .filter(|index| rejected[*index] == true && !flagged.contains(names[*index].as_str()));
    assert_eq!(missed.map(|index| &cases[index][14..]).collect::<String>(), "");
}

/// What `check` calls an error leaves the node wrong, and what it only warns of does not.
#[test]
fn errors_are_wrong_on_a_real_node_and_warnings_are_not() {
    let touch = "runcmd:\n- touch /ran\n";
    let is_there = "test -e /ran && echo right";
    for (config, probe, is_error) in [
        (format!("\u{feff}#cloud-config\n{touch}"), is_there, true),
        (format!("\n#Cloud-Config\n{touch}"), is_there, false),
        (format!("#cloud-config\n{touch}- echo a\tb\n"), is_there, true),
        (format!("#cloud-config\n{touch}- echo a: b\n"), is_there, true),
        ("#cloud-config\nruncmd: [[touch, off]]".to_owned(), "test -e /off && echo right", true),
        ("#cloud-config\nruncmd: [[touch, 5]]".to_owned(), "test -e /5 && echo right", false),
        ("#cloud-config\nusers: [default, a]\nwrite_files: [{path: /home/a/b}]".to_owned(), "sudo -u a touch /home/a/c && echo right", true),
        ("#cloud-config\napt: {conf: ''}\nmanage_resolv_conf: true\nresolv_conf: {nameservers: [192.0.2.9]}".to_owned(), "grep -q 2.9 /etc/resolv.conf && echo right", true),
    ] {
        let checked = Project::new(&[]).run_with_input(&["check", "-"], config.as_bytes());
        assert!(!checked.all().starts_with("0 errors, 0"), "{config}");
        assert_eq!(checked.code, Some(i32::from(is_error)), "{config}");
        assert_eq!(Guest::container().seed(config.as_bytes()).boot(&[("node", probe)])["node"] != "right", is_error, "{config}");
    }
}
