//! `serve --webhook`.

use nix::sys::signal::Signal;
use pilotlight_tests::programs::output_of;
use pilotlight_tests::server::{
    Postgres, Receiver, Server, eventually, report, storm, with_tokens,
};
use pilotlight_tests::{assert_contains, assert_lacks};
use serde_json::json;
use std::process::Command;

on_both_databases!(
    each_change_is_posted_in_order_and_signed,
    a_refused_notification_is_retried_after_a_restart
);

fn wait_for(count: usize, receiver: &Receiver) -> Vec<String> {
    eventually(|| Some(receiver.accepted()).filter(|accepted| accepted.len() >= count))
}

fn each_change_is_posted_in_order_and_signed(database: &str) {
    let (project, receiver) =
        (with_tokens().env("PILOTLIGHT_WEBHOOK_SECRET", "s3"), Receiver::start());
    let arguments = ["--database", database, "--webhook", &receiver.url, "--silent-after", "2"];
    let server = Server::start(&project, &arguments);
    server.submit(&report("a", "running"), 1);
    wait_for(2, &receiver);
    let mut failed = report("a", "failed");
    failed["steps"][2]["reason"] = json!("says `<!channel>` @here");
    for (report, sequence) in [(&failed, 2), (&failed, 3), (&report("a", "succeeded"), 4)] {
        server.submit(report, sequence);
    }
    assert_eq!(wait_for(4, &receiver), ["a=running", "a=silent", "a=failed", "a=succeeded"]);

    let delivery = &receiver.deliveries()[2];
    let text = "`a`: failed (was silent). `/opt/20-join.sh says '&lt;!channel&gt;' @here`";
    assert_eq!([&delivery.json()["text"], &delivery.json()["previous"]], [text, "silent"]);
    let sign = "import hmac, sys; print('sha256=' + hmac.new(b's3', sys.argv[1].encode(), 'sha256').hexdigest(), end='')";
    let signature = output_of(Command::new("python3").args(["-c", sign, &delivery.body]));
    assert_eq!(delivery.signature, Some(signature));
}

fn a_refused_notification_is_retried_after_a_restart(database: &str) {
    let receiver = Receiver::start();
    let project = with_tokens().env("PILOTLIGHT_WEBHOOK_URL", &receiver.url);
    receiver.answer_with(Some(500));
    let mut server = Server::start(&project, &["--database", database]);
    server.submit(&report("a", "failed"), 1);
    server.submit(&report("a", "succeeded"), 2);
    eventually(|| (receiver.deliveries().len() >= 2).then_some(()));
    eventually(|| server.log().contains("answered 500").then_some(()));
    assert_lacks(&server.log(), "secret-path");
    assert_contains(&server.get("/metrics"), "pilotlight_webhook_pending 2");
    server.signal(Signal::SIGTERM);
    server.wait();

    receiver.answer_with(Some(204));
    let _server = Server::start(&project, &["--database", database]);
    assert_eq!(wait_for(2, &receiver), ["a=failed", "a=succeeded"]);
    let deliveries = receiver.deliveries();
    assert_eq!((&deliveries[0].body, &deliveries[0].signature), (&deliveries[1].body, &None));
}

#[test]
fn a_receiver_that_never_answers_holds_up_nothing() {
    let (project, receiver) = (with_tokens(), Receiver::start());
    receiver.answer_with(None);
    let server = Server::start(&project, &["--webhook", &receiver.url]);
    server.submit(&report("a", "failed"), 1);
    eventually(|| receiver.deliveries().pop());
    receiver.answer_with(Some(204));
    server.submit(&report("b", "failed"), 1);
    assert_eq!(wait_for(1, &receiver), ["b=failed"]);
    // That was before the first call had timed out.
    assert_lacks(&server.log(), "webhook_failed");
    assert_eq!(storm(&[&server], 100, 10, &|_| ()).len(), 100);
    assert_eq!(server.status(&project, &["--expect", "node-00001"]).code, Some(0));
    eventually(|| receiver.accepted().contains(&"a=failed".to_owned()).then_some(()));
}

#[test]
fn replicas_on_postgres_post_each_change_once() {
    let (postgres, project, receiver) = (Postgres::start(), with_tokens(), Receiver::start());
    let machines: String = (0..20).map(|index| format!("- hostname: off-{index}\n")).collect();
    project.write("inventory", format!("machines:\n{machines}"));
    let arguments = [
        ["--database", &postgres.url],
        ["--webhook", &receiver.url],
        ["--inventory", "inventory"],
        ["--silent-after", "1"],
    ];
    let replicas = [(); 2].map(|()| Server::start(&project, arguments.as_flattened()));
    for index in 0..100 {
        replicas[index % 2].submit(&report(&format!("n{index}"), "succeeded"), 1);
    }
    wait_for(120, &receiver);
    eventually(|| replicas[0].get("/metrics").contains("webhook_pending 0").then_some(()));
    assert_eq!(receiver.deliveries().len(), 120);
}
