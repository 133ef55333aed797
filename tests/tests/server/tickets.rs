//! Who gets the key to a sealed build, and whose name a ticket gives.

use super::behind_a_proxy;
use pilotlight_tests::project::Project;
use pilotlight_tests::server::{ADMIN, SEAL_KEY, Server, report};
use pilotlight_tests::{assert_contains, assert_lacks};

on_both_databases!(a_ticket_is_spent_by_the_first_key, one_of_many_at_two_replicas_gets_the_key);

fn project() -> Project {
    Project::new(&[("cloud-config.yaml", "hostname: w1\nruncmd: [join --token Zq7x-s3cret]")])
        .env("PILOTLIGHT_SEAL_KEY", SEAL_KEY)
        .env("PILOTLIGHT_ADMIN_TOKEN", ADMIN)
}

fn ticket(project: &Project, revision: &str) -> String {
    let arguments =
        ["--seal", "--agent", "baked", "--report-url", "https://a", "--revision", revision];
    project.build(&arguments).user_data().ticket()
}

#[track_caller]
fn submit(server: &Server, ticket: &str, key: &str, verdict: &str, sequence: u32) -> u16 {
    server.try_submit(&report("w1", verdict), sequence, key, ticket).unwrap()
}

fn a_ticket_is_spent_by_the_first_key(database: &str) {
    let project = project();
    let (server, ticket) =
        (behind_a_proxy(&project, &["--database", database]), ticket(&project, "r1"));
    let (status, key) = server.enrol(&ticket, "first");
    assert_eq!(status, 200, "{key}");
    assert_eq!(submit(&server, &ticket, "first", "succeeded", 1), 204);
    assert_eq!(server.verdicts(), ["w1=succeeded"]);

    drop(server);
    let server = behind_a_proxy(&project, &["--database", database, "--history-days", "0"]);
    assert_eq!(server.enrol(&ticket, "first"), (200, key.clone()));
    assert_eq!(server.verdicts(), ["w1=succeeded"]);
    let (status, reason) = server.enrol(&ticket, "second");
    assert_eq!(status, 403);
    assert_contains(&reason, "pilotlight reinstall");
    assert_eq!(submit(&server, &ticket, "second", "failed", 1), 403);
    assert_eq!(server.verdicts(), ["w1=degraded"]);
    assert_contains(
        server.status(&project, &["w1"]).text(),
        "a second machine has tried to use, at 127.0.0.1",
    );

    // Forgetting the node does not make its ticket fresh.
    assert_eq!(server.forget("w1"), 204);
    assert_eq!(server.enrol(&ticket, "third").0, 403);
    assert_contains(&server.log(), "key_refused: w1 at 127.0.0.1");
    for secret in [&key[8..40], &ticket, SEAL_KEY] {
        assert_lacks(&(server.log() + &server.get("/api/v1/nodes/w1/details")), secret);
    }
}

fn one_of_many_at_two_replicas_gets_the_key(database: &str) {
    let project = project();
    let servers = [(); 2].map(|()| behind_a_proxy(&project, &["--database", database]));
    for round in 0..5 {
        let ticket = &ticket(&project, &round.to_string());
        let mut statuses: Vec<u16> = std::thread::scope(|scope| {
            let servers = &servers;
            let ask = |index: usize| {
                scope.spawn(move || servers[index % 2].enrol(ticket, &format!("{round}-{index}")).0)
            };
            (0..8)
                .map(ask)
                .collect::<Vec<_>>()
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .collect()
        });
        statuses.sort_unstable();
        assert_eq!(statuses, [200, 403, 403, 403, 403, 403, 403, 403]);
    }
}

#[test]
fn a_fresh_ticket_replaces_and_a_spent_one_needs_a_reinstall() {
    let project = project();
    let (server, old, new) =
        (behind_a_proxy(&project, &[]), ticket(&project, "r1"), ticket(&project, "r2"));
    assert_eq!(submit(&server, &old, "a", "succeeded", 1), 204);
    assert_eq!(server.enrol(&new, "b").0, 200);
    assert_eq!(server.verdicts(), ["w1=running"]);
    assert_eq!(submit(&server, &new, "b", "failed", 1), 204);
    assert_eq!(server.verdicts(), ["w1=failed"]);

    assert_eq!(submit(&server, &new, "c", "failed", 1), 403);
    server.run(&project, &["reinstall", "w1"]).bytes();
    // Neither of these is the new installation.
    assert_eq!(submit(&server, &new, "c", "failed", 2), 403);
    assert_eq!(submit(&server, &new, "b", "failed", 2), 204);
    assert_eq!(server.verdicts(), ["w1=running"]);
    assert_eq!(server.enrol(&new, "d").0, 200);
    assert_eq!(submit(&server, &new, "d", "succeeded", 1), 204);
    assert_eq!(server.verdicts(), ["w1=succeeded"]);
    assert_eq!(server.enrol(&new, "e").0, 403);
}

#[test]
fn a_ticket_is_good_for_its_own_name_only() {
    let project = project();
    let (server, ticket) = (behind_a_proxy(&project, &[]), ticket(&project, "r1"));
    assert_eq!(server.enrol(&ticket.replace(".w1", ".db1"), "a").0, 401);
    assert_eq!(
        server
            .try_submit(&report("db1", "failed"), 1, "a", &ticket.replace(".w1", ".db1"))
            .unwrap(),
        401
    );
    assert_eq!(server.try_submit(&report("db1", "failed"), 1, "a", "").unwrap(), 401);
    assert_eq!(server.try_submit(&report("db1", "failed"), 1, "a", &ticket).unwrap(), 204);
    assert_eq!(server.verdicts(), ["w1=failed"]);
}

#[test]
fn a_ticket_without_a_name_takes_only_a_free_one() {
    let project = project();
    let (server, named) = (behind_a_proxy(&project, &[]), ticket(&project, "r1"));
    assert_eq!(submit(&server, &named, "a", "succeeded", 1), 204);
    project.write("config/cloud-config.yaml", "runcmd: [date]");
    assert_eq!(submit(&server, &ticket(&project, "r2"), "b", "succeeded", 1), 409);

    let ticket = ticket(&project, "r3");
    assert_eq!(server.try_submit(&report("w2", "succeeded"), 1, "c", &ticket).unwrap(), 204);
    assert_eq!(server.try_submit(&report("w3", "succeeded"), 1, "d", &ticket).unwrap(), 403);
    assert_eq!(server.verdicts(), ["w1=silent", "w2=degraded"]);
}

#[test]
fn the_seal_key_can_be_rotated_and_retired() {
    let (ticket, new) = (ticket(&project(), "r1"), "n".repeat(32));
    let project = project().env("PILOTLIGHT_SEAL_KEY", &format!("{new},{SEAL_KEY}"));
    let server = behind_a_proxy(&project, &[]);
    assert_eq!(server.enrol(&ticket, "a").0, 200);
    assert_eq!(submit(&server, &ticket, "a", "running", 1), 204);
    drop(server);

    let project = project.env("PILOTLIGHT_SEAL_KEY", &new);
    let server = behind_a_proxy(&project, &[]);
    let (status, reason) = server.enrol(&ticket, "a");
    assert_eq!(status, 401);
    assert_contains(&reason, "PILOTLIGHT_SEAL_KEY");
    assert_eq!(submit(&server, &ticket, "a", "succeeded", 2), 204);
}

#[test]
fn no_key_crosses_the_network_in_the_clear() {
    let project = project();
    let (server, ticket) = (behind_a_proxy(&project, &[]), ticket(&project, "r1"));
    let ask = |scheme: &str| {
        let headers = [
            format!("Authorization: Bearer {scheme:.<32}"),
            format!("Pilotlight-Join-Token: {ticket}"),
            "X-Forwarded-For: 192.0.2.9".to_owned(),
            format!("X-Forwarded-Proto: {scheme}"),
        ];
        server.request("POST /api/v1/enrol", &headers.each_ref().map(String::as_str)).0
    };
    assert_eq!([ask("http"), ask("https")], [400, 200]);
}
