//! What the compiler says of a mistake, held against what real cloud-init makes of it.

use pilotlight_tests::guest::Guest;
use pilotlight_tests::mistakes::{MISTAKES, Mistake, Reach};
use pilotlight_tests::project::Project;

/// `build` refuses these, so cloud-init gets the file as it was written.
fn boot(mistake: &Mistake) {
    let symptom = format!("({}) >/dev/null 2>&1 || echo broken", mistake.symptom.unwrap_or("true"));
    let seen =
        Guest::container().seed(mistake.user_data().as_bytes()).boot(&[("symptom", &symptom)]);
    let cloud_init_failed = seen["cloud-init"].contains("status: error");
    match mistake.symptom {
        Some(_) => assert_eq!(seen["symptom"], "broken", "{}", mistake.config),
        None => assert!(cloud_init_failed, "{}", mistake.config),
    }
    assert!(!(mistake.reach == Reach::Lost && cloud_init_failed), "{}", mistake.config);
}

/// In three tests, so that they boot side by side.
fn boot_every_third(first: usize) {
    for mistake in MISTAKES.iter().skip(first).step_by(3) {
        boot(mistake);
    }
}

#[test]
fn each_mistake_is_one_on_a_real_node_1() {
    boot_every_third(0);
}

#[test]
fn each_mistake_is_one_on_a_real_node_2() {
    boot_every_third(1);
}

#[test]
fn each_mistake_is_one_on_a_real_node_3() {
    boot_every_third(2);
}

/// A user's name clashes where the image has a group of that name, and no such user.
#[test]
fn what_we_say_of_debians_accounts_is_true() {
    let guest = Guest::container();
    let (groups, users) =
        (guest.shell("cut -d: -f1 /etc/group"), guest.shell("cut -d: -f1 /etc/passwd"));
    let mut clashes = 0;
    for name in groups.lines().chain(["admin", "lxd", "ann"]) {
        let user_data = format!("#cloud-config\nusers: [default, {name}]\n");
        let run = Project::new(&[]).run_with_input(&["build", "-"], user_data.as_bytes());
        if run.stderr.contains("on Debian") {
            assert!(
                groups.lines().any(|group| group == name) && users.lines().all(|user| user != name),
                "{name}"
            );
            clashes += 1;
        }
    }
    assert!(clashes > 20, "{clashes}");
}
