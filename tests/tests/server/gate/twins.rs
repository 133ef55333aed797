//! Two machines, or two installations, that report under one name.

use super::{NAT, Site};
use pilotlight_tests::project::Project;
use pilotlight_tests::server::{Server, report, submission, with_tokens};

on_both_databases!(
    a_twins_success_hides_no_failure,
    a_twin_that_takes_another_name_ends_the_conflict,
    a_replaced_installation_that_fails_is_a_twin,
    a_restored_snapshot_is_heard,
    a_clone_with_the_same_key_hides_no_failure
);

fn a_twins_success_hides_no_failure(database: &str) {
    let site = Site::new(database, with_tokens(), &[]);
    let sent = [("first", 1, "running"), ("second", 1, "failed"), ("first", 2, "succeeded")]
        .map(|(key, sequence, verdict)| site.send(key, sequence, &report("a", verdict)));
    assert_eq!(sent, [204, 409, 204]);
    site.stops(&["--expect", "a"], "Failed to connect to 10.0.1.2");
    assert_eq!(site.server.verdicts(), ["a=failed"]);
    assert_eq!(site.standings("a"), ["twin", "current"]);

    // Nor do two successes pass, since nobody knows which machine is meant.
    site.send("second", 2, &report("a", "succeeded"));
    site.stops(&["--expect", "a"], "two machines report under this name");
}

fn a_twin_that_takes_another_name_ends_the_conflict(database: &str) {
    let site = Site::new(database, with_tokens(), &[]);
    site.send("first", 1, &report("debian", "running"));
    site.send("second", 1, &report("debian", "succeeded"));
    assert_eq!(site.send("first", 2, &report("a", "succeeded")), 204);
    assert_eq!(site.server.verdicts(), ["a=succeeded", "debian=succeeded"]);
    site.passes(&["--wait"]);
}

fn a_replaced_installation_that_fails_is_a_twin(database: &str) {
    // With no tokens, on loopback, a new key replaces the old one.
    let project = Project::new(&[]);
    let site = Site { server: Server::start(&project, &["--database", database]), project };
    site.send("first", 1, &report("a", "running"));
    site.send("second", 1, &report("a", "succeeded"));
    site.passes(&["--expect", "a"]);
    assert_eq!(site.standings("a"), ["current", "replaced"]);
    site.send("first", 2, &report("a", "failed"));
    site.send("second", 2, &report("a", "succeeded"));
    site.stops(&["--expect", "a"], "exited with status 7");
}

fn a_restored_snapshot_is_heard(database: &str) {
    let site = Site::new(database, with_tokens(), &[]);
    site.send("a", 7, &report("a", "succeeded"));
    assert_eq!(site.send("a", 2, &report("a", "failed")), 204);
    assert_eq!(site.standings("a"), ["current", "rolled_back"]);
    site.send("a", 7, &report("a", "succeeded"));
    site.stops(&["--expect", "a"], "exited with status 7");

    // A repeat of a failure that has been repaired since is no snapshot.
    for (sequence, verdict) in [(1, "failed"), (2, "succeeded"), (1, "failed")] {
        site.send("b", sequence, &report("b", verdict));
    }
    site.passes(&["--expect", "b"]);

    // Today's agent names its boot, so a snapshot is known before it has any verdict.
    let send = |verdict: &str, sequence: u32, boot: &str| {
        site.server.post_from(NAT, "c", &submission(&report("c", verdict), sequence, boot))
    };
    assert_eq!([send("succeeded", 7, "one"), send("running", 6, "one")], [204; 2]);
    site.passes(&["--expect", "c"]);
    send("running", 2, "two");
    site.stops(&["--expect", "c"], "1 running");
    send("succeeded", 3, "two");
    site.passes(&["--expect", "c"]);
}

fn a_clone_with_the_same_key_hides_no_failure(database: &str) {
    let site = Site::new(database, with_tokens(), &[]);
    let send = |name: &str, verdict: &str, sequence: u32, boot: &str| {
        site.server.post_from(NAT, name, &submission(&report(name, verdict), sequence, boot))
    };
    send("a", "running", 3, "original");
    send("a", "failed", 2, "clone");
    send("a", "succeeded", 4, "original");
    send("b", "failed", 3, "original");
    send("b", "succeeded", 2, "clone");
    // These two count up side by side.
    for (verdict, sequence, boot) in [
        ("running", 5, "original"),
        ("running", 6, "clone"),
        ("failed", 7, "original"),
        ("succeeded", 8, "clone"),
    ] {
        send("c", verdict, sequence, boot);
    }
    send("d", "failed", 4, "original");
    site.server.post_from(NAT, "d", &submission(&report("e", "succeeded"), 5, "clone"));
    assert_eq!(
        site.server.verdicts(),
        ["a=failed", "b=failed", "c=failed", "d=failed", "e=succeeded"]
    );
}
