//! One mistake gets one answer, on every target and from `check`.

use pilotlight_tests::mistakes::{MISTAKES, Mistake, Reach};
use pilotlight_tests::project::{Project, Run};
use pilotlight_tests::{assert_contains, assert_lacks};

const WITH_CLOUD_INIT: [&str; 3] = ["cloud-config", "installimage", "nocloud"];
const CONVERTED: [&str; 3] = ["butane", "ignition", "script"];

fn build(user_data: &str, target: &str) -> Run {
    let arguments = ["build", "-", "--target", target, "--agent", "none", "-o", "out"];
    Project::new(&[]).run_with_input(&arguments, user_data.as_bytes())
}

fn check(user_data: &str, target: &str) -> Run {
    let arguments = ["check", "-", "--target", target, "--agent", "none"];
    Project::new(&[]).run_with_input(&arguments, user_data.as_bytes())
}

/// The first line of each finding with this severity and code.
fn findings(run: &Run, severity: &str, code: &str) -> Vec<String> {
    let mark = format!(": {severity}[{code}]");
    run.all().lines().filter(|line| line.contains(&mark)).map(str::to_owned).collect()
}

fn of_reach(reach: Reach) -> impl Iterator<Item = &'static Mistake> {
    MISTAKES.iter().filter(move |mistake| mistake.reach == reach)
}

/// The script target has no such keys, and refuses them whatever is in them.
fn is_refused_whole(mistake: &Mistake, target: &str) -> bool {
    target == "script" && ["chpasswd", "swap"].iter().any(|key| mistake.config.starts_with(key))
}

#[test]
fn what_breaks_any_node_is_the_same_error_everywhere() {
    for mistake in of_reach(Reach::Fatal) {
        let (user_data, config) = (mistake.user_data(), mistake.config);
        let expected = findings(&build(&user_data, "cloud-config"), "error", mistake.code);
        assert_eq!(expected.len(), 1, "{config}: {expected:?}");
        for target in [WITH_CLOUD_INIT, CONVERTED].concat() {
            let (built, checked) = (build(&user_data, target), check(&user_data, target));
            assert_eq!((built.code, checked.code), (Some(1), Some(1)), "{target}: {config}");
            if is_refused_whole(mistake, target) {
                built.said("error[unsupported]");
                continue;
            }
            assert_eq!(findings(&built, "error", mistake.code), expected, "{target}: {config}");
            // `check` may have words of its own for it.
            let place = expected[0].split(' ').next().unwrap();
            assert_contains(&checked.all(), &format!("{place} error[{}]", mistake.code));
        }
    }
}

#[test]
fn what_only_cloud_init_stumbles_over_is_an_error_there_alone() {
    for mistake in of_reach(Reach::CloudInit) {
        let (user_data, config) = (mistake.user_data(), mistake.config);
        for target in WITH_CLOUD_INIT {
            for run in [build(&user_data, target), check(&user_data, target)] {
                assert_eq!(findings(&run, "error", mistake.code).len(), 1, "{target}: {config}");
            }
        }
        for target in CONVERTED {
            build(&user_data, target).bytes();
        }
    }
}

#[test]
fn a_lost_value_is_passed_on_to_cloud_init_with_a_warning_and_is_an_error_elsewhere() {
    for mistake in of_reach(Reach::Lost) {
        let (user_data, config) = (mistake.user_data(), mistake.config);
        for target in WITH_CLOUD_INIT {
            let run = build(&user_data, target);
            assert_eq!(
                (run.code, findings(&run, "warning", mistake.code).len()),
                (Some(0), 1),
                "{config}"
            );
        }
        for target in CONVERTED {
            let code = if is_refused_whole(mistake, target) { "unsupported" } else { mistake.code };
            assert_eq!(
                findings(&build(&user_data, target), "error", code).len(),
                1,
                "{target}: {config}"
            );
        }
        assert_eq!(
            findings(&check(&user_data, "cloud-config"), "error", mistake.code).len(),
            1,
            "{config}"
        );
    }
}

#[test]
fn what_is_wrong_on_one_image_names_it() {
    for mistake in MISTAKES {
        let Reach::Image(image) = mistake.reach else { continue };
        for run in [
            build(&mistake.user_data(), "cloud-config"),
            check(&mistake.user_data(), "cloud-config"),
        ] {
            assert_eq!(run.code, Some(0));
            assert_contains(
                &findings(&run, "warning", mistake.code).concat(),
                &format!("on {image},"),
            );
        }
    }
    let long_name = format!("#cloud-config\nusers: [default, {}]\n", "a".repeat(33));
    build(&long_name, "cloud-config").said("warning[bad-name]: on Debian 12,");
    build("#cloud-config\nusers: [staff]\n", "script").said("on Debian and Ubuntu,");
    for config in [
        "users: [default, docker2, {name: a, groups: docker2}]",
        "users: [default, {name: a, uid: 500}]",
    ] {
        let user_data = format!("#cloud-config\n{config}\n");
        assert_eq!(build(&user_data, "cloud-config").stderr, "");
        assert_eq!(build(&user_data, "ignition").said("on Flatcar,").code, Some(1));
    }
}

#[test]
fn what_works_under_cloud_init_is_built_without_a_word() {
    for config in [
        "users: [default, {name: ann, groups: ann, primary_group: ann}]",
        "users: [default, {name: ann, groups: ann, no_user_group: true}]",
        "{bootcmd: [useradd ann], users: [default, {name: ann, groups: ann}]}",
        "users: [default, {name: www-data, groups: www-data}, {name: root, groups: root, uid: 0}]",
        "users: [default, {name: Ann.Lee, groups: 'a,a', sudo: 'Ann.Lee = ALL'}]",
        "users: [default, {name: '${user}', groups: '${group}', shell: '${shell}', uid: '${uid}'}]",
        "users: [default, {name: ann, sudo: false, shell: false, doas: [permit ann]}]",
        "users: [default, {name: ann, primary_group: users}, {name: bob, primary_group: ann2, groups: a}]",
        "users: [default, {name: ann, gecos: '${name:-Ann}', groups: '%{ if a }b%{ endif }'}]",
        "users: [default, {name: www-data, uid: 33}, {name: backup, uid: 33}]",
        "users: [default, {name: ann, ssh_authorized_keys: {laptop: '${key}'}}]",
        "timezone: __ZONE__",
        "timezone: ${zone}",
        "timezone: posix/Europe/Berlin",
        "{timezone: Ours, write_files: [{path: /usr/share/zoneinfo/Ours}]}",
        "mounts: [[ephemeral0, /mnt], [swap, null], ['sr.example:/a', /a b, nfs]]",
        "ntp: {servers: [a.example prefer], allow: [10.0.0.0/8]}",
        "fs_setup: [{device: ephemeral0.1, filesystem: f2fs}]",
    ] {
        let run = build(&format!("#cloud-config\n{config}\n"), "cloud-config");
        assert_eq!((run.code, run.stderr.as_str()), (Some(0), ""), "{config}");
    }
}

#[test]
fn what_one_target_cannot_do_is_named_there() {
    for (target, config, finding) in [
        (
            "cloud-config",
            "users: [default, {name: a, primary_group: a}]",
            "warning[unknown-account]",
        ),
        (
            "cloud-config",
            "users: [default, {name: a, groups: b, create_groups: false}]",
            "warning[unknown-account]",
        ),
        (
            "cloud-config",
            "users: [default, {name: a, ssh_redirect_user: true, ssh_import_id: [a]}]",
            "error[bad-value]",
        ),
        ("cloud-config", "users: [default, {name: root, shell: bash}]", "warning[bad-value]"),
        ("ignition", "users: [{name: a, shell: false}]", "warning[ignored]"),
        (
            "script",
            "users: [{name: a, plain_text_passwd: '', lock_passwd: false}]",
            "warning[ignored]",
        ),
        ("script", "packages: [[curl, '1', extra]]", "error[bad-value]"),
        ("script", "mounts: [[/dev/sdb, data, ext4]]", "error[bad-value]"),
        ("script", "mounts: [[/dev/sdb, /a], [/dev/sdc, /a]]", "error[path-conflict]"),
        ("script", "apt: {sources: {a: {source: 'cloud-archive:zed'}}}", "error[unsupported]"),
        (
            "script",
            "apt: {sources: {a: {source: deb x y, filename: /etc/apt/sources.list}}}",
            "note[differs]",
        ),
    ] {
        build(&format!("#cloud-config\n{config}\n"), target).said(finding);
    }
    let unfinished = check("#cloud-config\nruncmd: [echo 'a, b]\n", "cloud-config");
    assert_contains(&unfinished.all(), "error[shell-syntax]");
}

#[test]
fn no_finding_quotes_a_password() {
    for config in [
        "users: [default, {name: a, passwd: hunter22, hashed_passwd: hunter22}]",
        "chpasswd: {list: [hunter22]}",
        "chpasswd: {list: [{root: hunter22}]}",
        "chpasswd: {users: [{password: hunter22}, {name: a, type: RANDOM, password: hunter22}]}",
    ] {
        for target in ["cloud-config", "ignition"] {
            let user_data = format!("#cloud-config\n{config}\n");
            assert_lacks(&build(&user_data, target).said("[bad-value]").all(), "hunter22");
            assert_lacks(&check(&user_data, target).all(), "hunter22");
        }
    }
}
