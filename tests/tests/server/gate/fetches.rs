//! A machine that has fetched its seed has to report, also from an address that it shares.

use super::{NAT, Site};
use pilotlight_tests::assert_contains;
use pilotlight_tests::project::Project;
use pilotlight_tests::server::{report, submission, with_tokens};
use serde_json::json;

on_both_databases!(
    behind_one_address_each_boot_has_to_report,
    a_machine_alone_at_its_address_may_boot_twice,
    a_mistyped_profile_degrades_its_node,
    a_wrong_profile_is_traced_behind_one_address,
    a_node_answers_for_a_fetch_from_its_other_address
);

fn behind_one_address_each_boot_has_to_report(database: &str) {
    let site = Site::new(database, with_tokens(), &[]);
    let finish = |name: &str, sequence: u32, boot: &str| {
        site.server.post_from(NAT, name, &submission(&report(name, "succeeded"), sequence, boot))
    };
    site.server.boot_from(NAT, "scout");
    finish("neighbour", 1, "one");
    site.server.boot_from(NAT, "scout");
    assert_eq!(site.server.verdicts(), ["192.0.2.1=running", "neighbour=succeeded"]);
    // So far that could as well be the neighbour's own reinstall.
    site.stops(&["--expect", "neighbour"], "a machine at its address has booted since");

    site.server.boot_from(NAT, "scout");
    finish("third", 1, "one");
    finish("third", 2, "one");
    site.server.boot_from(NAT, "scout");
    finish("neighbour", 2, "two");
    assert_eq!(
        site.server.verdicts(),
        ["192.0.2.1=running", "neighbour=succeeded", "third=succeeded"]
    );
    site.stops(&["--wait", "--timeout", "1"], "fetched its seed, and has not reported");
    site.passes(&["--expect", "neighbour,third"]);
    assert_eq!(site.server.forget(NAT), 204);

    // A machine that reboots before its first report answers for both boots.
    site.server.boot_from(NAT, "scout");
    site.server.boot_from(NAT, "scout");
    let mut late = submission(&report("fourth", "succeeded"), 1, "two");
    late["boot"]["cloud_init_starts"] = json!(2);
    site.server.post_from(NAT, "fourth", &late);
    site.passes(&["--wait"]);
}

fn a_machine_alone_at_its_address_may_boot_twice(database: &str) {
    let site = Site::new(database, with_tokens(), &[]);
    for sequence in [1, 2] {
        site.server.boot_from("127.0.0.1", "scout");
        site.server.boot_from("127.0.0.1", "scout");
        site.send("a", sequence, &report("a", "succeeded"));
        site.passes(&["--wait"]);
    }
}

fn a_mistyped_profile_degrades_its_node(database: &str) {
    let project = with_a_profile();
    project.write("inventory", "machines: [{addresses: [192.0.2.2], hostname: listed}]");
    let site = Site::new(database, project, &["--inventory", "inventory"]);
    let boot = |name: &str, address: &str, profiles: &[&str]| {
        for profile in profiles {
            site.server.boot_from(address, profile);
        }
        for sequence in [1, 2] {
            let sent = submission(&report(name, "succeeded"), sequence, "one");
            site.server.post_from(address, name, &sent);
        }
    };
    boot("listed", "192.0.2.2", &["scuot"]);
    boot("unlisted", "192.0.2.3", &["scuot"]);
    boot("mended", "192.0.2.4", &["scuot", "scout"]);
    assert_eq!(
        site.server.verdicts(),
        ["listed=degraded", "mended=succeeded", "unlisted=degraded"]
    );
    site.stops(&["--expect", "listed"], "the profile `scuot`");
    assert_contains(&site.server.json("/api/v1/nodes/unlisted")["warnings"].to_string(), "`scuot`");
}

fn with_a_profile() -> Project {
    let project = with_tokens();
    project.write("config/blobs/internal/cloud-init.d/scout/10-a", "#cloud-config\n{}\n");
    project
}

fn a_wrong_profile_is_traced_behind_one_address(database: &str) {
    let site = Site::new(database, with_a_profile(), &[]);
    let finish = |name: &str, address: &str, profile: Option<&str>| {
        let mut sent = submission(&report(name, "succeeded"), 1, "one");
        sent["boot"]["profile"] = profile.into();
        site.server.post_from(address, name, &sent);
    };
    for address in [NAT, "192.0.2.2"] {
        site.server.boot_from(address, "scuot");
        site.server.boot_from(address, "scout");
    }
    // Older agents do not say which of them it was, but both together do not pass.
    finish("old-1", "192.0.2.2", None);
    finish("old-2", "192.0.2.2", None);
    site.stops(&["--expect", "old-*"], "unless that was a neighbour");

    finish("moved", "192.0.2.99", Some("scuot"));
    site.project.write("config/blobs/internal/cloud-init.d/scuot/too-late", "");
    finish("right", NAT, Some("scout"));
    finish("elsewhere", NAT, Some(""));
    finish("wrong", NAT, Some("scuot"));
    site.passes(&["--expect", "right,elsewhere"]);
    site.stops(&["--expect", "moved,wrong"], "2 degraded");
}

fn a_node_answers_for_a_fetch_from_its_other_address(database: &str) {
    let site = Site::new(database, with_tokens(), &[]);
    site.server.boot_from("192.0.2.10", "scout");
    site.server.post_from("2001:db8::10", "a", &submission(&report("a", "succeeded"), 1, "one"));
    assert_eq!(site.server.verdicts(), ["a=succeeded"]);
}
