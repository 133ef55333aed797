//! `write_files`.

use super::convert;
use serde_json::json;

const RULES: &str = "/etc/tmpfiles.d/60-butane-init-write-files.conf";
const GZIPPED_HI: &str = "H4sIAAAAAAAAA8vIBACsKpPYAgAAAA==";

#[test]
fn every_encoding_decodes() {
    let gzip_forms = ["gz+b64", "GZIP+base64", "gz+base64", "gzip+b64"]
        .map(|name| format!("encoding: {name}, content: {GZIPPED_HI}"));
    let others = [
        "content: hi",
        "encoding: text/plain, content: hi",
        "encoding: b64, content: aGk=",
        "content: !!binary aGk=",
    ];
    let raw_gzip = format!("encoding: gzip, content: !!binary {GZIPPED_HI}");
    for fields in gzip_forms.iter().map(String::as_str).chain(others).chain([raw_gzip.as_str()]) {
        assert_eq!(
            convert(&format!("write_files: [{{path: /f, {fields}}}]"), &[])
                .ignition()
                .content("/f"),
            "hi",
            "{fields}"
        );
    }
}

#[test]
fn modes_owners_and_appends_have_cloud_inits_meaning() {
    let built = convert(
        "users: [ann]
write_files:
- {path: /a, permissions: 384, owner: ann}
- {path: /b, content: one, permissions: '600'}
- {path: /b, content: two, append: true, owner: ':ann'}
- {path: /c, content: more, append: true}
- {path: /home/ann/.config/app/rc, owner: 'ann:ann'}",
        &[],
    )
    .ignition();
    let empty = json!({"source": "data:,"});
    assert_eq!(
        built.file("/a"),
        &json!({"path": "/a", "mode": 0o600, "overwrite": true, "user": {"name": "ann"}, "contents": empty})
    );
    assert_eq!(
        json!([built.content("/b"), built.file("/b")["mode"], built.file("/b")["group"]]),
        json!(["onetwo", 0o644, {"name": "ann"}])
    );
    assert_eq!(
        built.file("/c"),
        &json!({"path": "/c", "mode": 0o644, "append": [{"source": "data:,more"}]})
    );
    let directories: Vec<_> =
        built.list("/storage/directories").iter().map(|directory| &directory["path"]).collect();
    assert_eq!(directories, ["/home/ann/.config", "/home/ann/.config/app"]);
}

#[test]
fn run_files_become_tmpfiles_rules() {
    let config = "write_files: [{path: /var/run/a b%, content: hi, permissions: '0640'}, {path: /run/empty}]";
    let built = convert(config, &[]).ignition();
    assert_eq!((built.paths(), &built.file(RULES)["mode"]), (vec![RULES], &json!(0o600)));
    assert_eq!(
        built.content(RULES),
        "f+!~ /run/a\\x20b%% 0640 root root - aGk=\nf+!~ /run/empty 0644 root root -\n"
    );
}

#[test]
fn a_rule_must_stay_under_one_mebibyte() {
    let of_size = |bytes: usize| {
        convert(&format!("write_files: [{{path: /run/f, content: {}}}]", "a".repeat(bytes)), &[])
    };
    assert!(of_size(786_400).ignition().content(RULES).len() <= 1 << 20);
    of_size(786_432).refused("stdin:1:15", "limit");
}
