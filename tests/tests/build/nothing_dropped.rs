//! No target drops a value in silence: whichever value of a generated user or mount is changed, the
//! output changes too, or a finding points at that line.

use pilotlight_tests::project::{Project, Run};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

/// One for each platform. The others wrap what one of these gives.
const TARGETS: [&str; 3] = ["cloud-config", "ignition", "script"];
const CASES: usize = 40;

/// A line of a config, and the same line with one value changed.
#[derive(Clone, Debug)]
struct Line {
    text: String,
    changed: Vec<String>,
}

#[rustfmt::skip]
const USER_FIELDS: &[(&str, &[[&str; 2]])] = &[
    ("gecos", &[["Ann", "Bea"]]),
    ("homedir", &[["/srv/a", "/srv/b"]]),
    ("shell", &[["/bin/bash", "/bin/sh"]]),
    ("uid", &[["2001", "2002"], ["'2001'", "'2002'"]]),
    ("primary_group", &[["red", "blue"], ["video", "audio"]]),
    ("groups", &[["'a, b'", "'a, c'"], ["[a, kvm]", "[a, disk]"], ["{a: , b: }", "{a: , c: }"], ["{a: [x]}", "{a: [y]}"]]),
    ("system", &[["true", "false"]]),
    ("no_create_home", &[["true", "false"]]),
    ("no-user-group", &[["true", "false"]]),
    ("no_log_init", &[["true", "false"]]),
    ("create_groups", &[["true", "false"]]),
    ("lock_passwd", &[["true", "false"]]),
    ("passwd", &[["$6$a$b", "$6$a$c"]]),
    ("hashed_passwd", &[["$6$d$e", "$6$d$f"]]),
    ("plain_text_passwd", &[["one", "two"]]),
    ("sudo", &[["ALL=(ALL) ALL", "ALL=(a) ALL"], ["['ALL=a', 'ALL=b']", "['ALL=a', 'ALL=c']"]]),
    ("ssh-authorized-keys", &[["[j, k]", "[j, l]"], ["j", "k"], ["[\"j\\nk\"]", "[\"j\\nl\"]"]]),
    ("expiredate", &[["'2030-01-31'", "'2031-01-31'"]]),
    ("inactive", &[["'5'", "'6'"]]),
    ("ssh_import_id", &[["[a]", "[b]"]]),
    ("doas", &[["[a]", "[b]"]]),
];

#[rustfmt::skip]
const MOUNT_FIELDS: [&[[&str; 2]]; 7] = [
    &[["sdb", "sdc"], ["sdb.1", "sdb.2"], ["/dev/sdb1", "/dev/sdb2"], ["LABEL=a", "LABEL=b"], ["'a:/b'", "'a:/c'"], ["tmpfs", "none"]],
    &[["/mnt/a", "/mnt/b"], ["/dev/shm", "/run/lock"], ["none", "/mnt/c"]],
    &[["ext4", "xfs"], ["swap", "auto"], ["nfs", "cifs"]],
    &[["'ro,noatime'", "'rw,noatime'"], ["x-systemd.a", "x-systemd.b"], ["comment=cloudconfig", "comment=cloud-init"], ["subvol=cloud-init-a", "subvol=cloud-init-b"]],
    &[["'0'", "'1'"]],
    &[["'0'", "'2'"], ["'1'", "'2'"]],
    &[["a", "b"]],
];

fn fixed(text: &str) -> Line {
    Line { text: text.to_owned(), changed: Vec::new() }
}

fn user() -> impl Strategy<Value = Vec<Line>> {
    let name = select(["ann", "ann", "ann", "core", "root", "nobody", "default"].as_slice());
    let fields = subsequence(USER_FIELDS, 1..5).prop_flat_map(|fields| {
        let line = |&(name, values): &(&'static str, &'static [[&'static str; 2]])| {
            select(values).prop_map(move |[one, other]| Line {
                text: format!("  {name}: {one}"),
                changed: vec![format!("  {name}: {other}")],
            })
        };
        fields.iter().map(line).collect::<Vec<_>>()
    });
    (name, fields, any::<bool>()).prop_map(|(name, fields, is_named_again)| {
        let mut lines = vec![fixed("users:"), fixed(&format!("- name: {name}"))];
        lines.extend(fields);
        if is_named_again {
            lines.push(fixed(&format!("- {name}")));
        }
        lines
    })
}

fn mount() -> impl Strategy<Value = Vec<Line>> {
    (MOUNT_FIELDS.map(select), 2..=7_usize).prop_map(|(fields, length)| {
        let entry = |changed: Option<usize>| {
            let words: Vec<&str> = (0..length)
                .map(|index| fields[index][usize::from(changed == Some(index))])
                .collect();
            format!("- [{}]", words.join(", "))
        };
        let changed = (0..length).map(|index| entry(Some(index))).collect();
        vec![fixed("mounts:"), Line { text: entry(None), changed }]
    })
}

fn build(project: &Project, lines: &[&str], target: &str) -> Run {
    let user_data = format!("#cloud-config\n{}\n", lines.join("\n"));
    project.run_with_input(&["build", "-", "--target", target], user_data.as_bytes())
}

/// Returns how many of the config's values were seen to reach the output.
fn assert_nothing_is_dropped(project: &Project, lines: &[Line], target: &str) -> usize {
    let texts: Vec<&str> = lines.iter().map(|line| line.text.as_str()).collect();
    let original = build(project, &texts, target);
    if original.code != Some(0) {
        original.said("error[");
        return 0;
    }
    let mut reached = 0;
    for (index, line) in lines.iter().enumerate() {
        for changed in &line.changed {
            let run = build(
                project,
                &[&texts[..index], &[changed], &texts[index + 1..]].concat(),
                target,
            );
            if run.stdout != original.stdout {
                reached += 1;
                continue;
            }
            // A finding may be about the value's own line, or about the entry that starts on line 3.
            let said = format!("{}{}", original.stderr, run.stderr);
            let is_named =
                [index + 2, 3].iter().any(|line| said.contains(&format!("stdin:{line}:")));
            assert!(
                is_named,
                "{target} drops the change to `{changed}` in:\n{}\n{said}",
                texts.join("\n")
            );
        }
    }
    reached
}

fn assert_for_all(configs: impl Strategy<Value = Vec<Line>>) {
    let (project, mut runner) = (Project::new(&[]), TestRunner::deterministic());
    let count = std::env::var("PROPTEST_CASES").map_or(CASES, |count| count.parse().unwrap());
    let cases: Vec<Vec<Line>> =
        (0..count).map(|_| configs.new_tree(&mut runner).unwrap().current()).collect();
    for target in TARGETS {
        let reached: usize =
            cases.iter().map(|lines| assert_nothing_is_dropped(&project, lines, target)).sum();
        assert!(reached >= count / 4, "{target} refused nearly all, so little was tested");
    }
}

#[test]
fn no_field_of_a_user_is_dropped() {
    assert_for_all(user());
}

#[test]
fn no_field_of_a_mount_is_dropped() {
    assert_for_all(mount());
}
