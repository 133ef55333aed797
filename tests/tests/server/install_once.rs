//! A boot with `once` leads to the installer only until the machine is installed.

use super::netboot::{W1, rack, serve};
use super::page::open;
use pilotlight_tests::assert_contains;
use pilotlight_tests::server::{JOIN, Postgres, SEAL_KEY, Server, report};

on_both_databases!(only_a_reinstall_arms_an_installed_machine);

#[derive(Debug, PartialEq)]
enum Next {
    Installer,
    InstallerIfNoDiskBoots,
    Disk,
}

#[track_caller]
fn next(server: &Server) -> Next {
    let script = server.boot_script(W1);
    // Firmware may ask several times in one boot.
    assert_eq!(server.boot_script(W1), script);
    match (script.find("\nsanboot"), script.find("\nkernel")) {
        (None, Some(_)) => Next::Installer,
        (Some(disk), Some(kernel)) if disk < kernel => Next::InstallerIfNoDiskBoots,
        _ => {
            assert_eq!(script, "#!ipxe\niseq ${platform} efi && exit 1 ||\nexit\n");
            Next::Disk
        }
    }
}

fn submit(server: &Server, key: &str, verdict: &str, sequence: u32) -> u16 {
    server.try_submit(&report("w1", verdict), sequence, key, JOIN).unwrap()
}

fn only_a_reinstall_arms_an_installed_machine(database: &str) {
    let project = rack("once: true", "").env("PILOTLIGHT_JOIN_TOKEN", JOIN);
    let server = serve(&project, &["--database", database]);
    assert_eq!(next(&server), Next::InstallerIfNoDiskBoots);
    submit(&server, "first", "running", 1);
    assert_eq!(next(&server), Next::InstallerIfNoDiskBoots);
    submit(&server, "first", "failed", 2);
    assert_eq!(next(&server), Next::Disk);

    assert_contains(server.run(&project, &["reinstall", "w1"]).text(), "w1 is to be reinstalled");
    server.forget("w1");
    submit(&server, "first", "succeeded", 3);
    assert_eq!(next(&server), Next::Installer);
    assert_eq!(server.status(&project, &["--expect", "w1"]).code, Some(1));
    assert_eq!(submit(&server, "second", "succeeded", 1), 204);
    assert_eq!(next(&server), Next::Disk);
    server.status(&project, &["--expect", "w1"]).bytes();
    // The permission is used up.
    assert_eq!(submit(&server, "third", "succeeded", 1), 409);

    server.forget("w1");
    drop(server);
    let server = serve(&project, &["--database", database, "--history-days", "0"]);
    assert_eq!(next(&server), Next::Disk);
    assert_eq!(server.run(&project, &["reinstall", "w9"]).said("knows no node `w9`").code, Some(1));
}

#[test]
fn an_installer_may_say_that_it_is_done() {
    let project = rack("once: true", "");
    let server = serve(&project, &[]);
    server.run(&project, &["reinstall", "w1", "w2"]).bytes();
    assert_eq!(server.request("GET /api/v1/machines/w1/installed", &[]).0, 405);
    assert_eq!(next(&server), Next::Installer);
    assert_eq!(server.request("POST /api/v1/machines/w1/installed", &[]).0, 204);
    assert_eq!(next(&server), Next::Disk);
    assert_eq!(server.verdicts()[0], "w1=running");
}

#[test]
fn a_cancelled_reinstall_leaves_a_blank_machine_as_it_was() {
    let project = rack("once: true", "");
    let server = serve(&project, &[]);
    server.run(&project, &["reinstall", "w1"]).bytes();
    server.run(&project, &["reinstall", "--cancel", "w1"]).bytes();
    assert_eq!(next(&server), Next::InstallerIfNoDiskBoots);
}

#[test]
fn an_installation_that_is_refused_its_ticket_shows_and_is_not_repeated() {
    let project = rack("once: true", "").env("PILOTLIGHT_SEAL_KEY", SEAL_KEY);
    let arguments = "build inventory.yaml --server w1 --seal --agent baked --report-url https://a";
    let ticket = project.run(&Vec::from_iter(arguments.split(' '))).user_data().ticket();
    let server = serve(&project, &[]);
    server.run(&project, &["reinstall", "w1"]).bytes();
    assert_eq!(server.enrol(&ticket, "cut-short").0, 200);
    assert_eq!(next(&server), Next::Installer);
    assert_eq!(server.try_submit(&report("w1", "failed"), 1, "again", &ticket).unwrap(), 403);
    assert_eq!(next(&server), Next::Disk);
    assert_contains(server.status(&project, &[]).text(), "has a spent ticket");
    // If the first was a thief, its success does not pass.
    server.try_submit(&report("w1", "succeeded"), 1, "cut-short", &ticket).unwrap();
    assert_eq!(server.verdicts()[0], "w1=degraded");
}

#[test]
fn a_lost_database_tries_the_disks_first() {
    let project = rack("once: true", "");
    submit(&serve(&project, &[]), "first", "succeeded", 1);
    let server = serve(&project, &["--database", "new.db"]);
    assert_eq!(next(&server), Next::InstallerIfNoDiskBoots);
    assert!(!server.boot_script(&format!("{W1}&platform=efi")).contains("kernel"));
    assert_contains(server.status(&project, &[]).text(), "only `pilotlight reinstall`");
    assert_eq!(next(&serve(&project, &["--no-reports"])), Next::Disk);
}

#[test]
fn a_postgres_that_is_away_or_restored_installs_nothing() {
    let (project, postgres) = (rack("once: true", ""), Postgres::start());
    let server = serve(&project, &["--database", &postgres.url]);
    server.run(&project, &["reinstall", "w1"]).bytes();
    postgres.stop();
    assert_eq!(next(&server), Next::Disk);
    postgres.resume();
    assert_eq!(next(&server), Next::Installer);
    // As in a backup that was made during a reinstall, long ago.
    postgres.execute(r#"UPDATE machines SET state = regexp_replace(state, '"reinstall":\{"at":\d+', '"reinstall":{"at":1')"#);
    assert_eq!(next(&server), Next::InstallerIfNoDiskBoots);
}

#[test]
fn chromium_has_a_button_that_asks_first() {
    let project = rack("once: true", "");
    let server = serve(&project, &[]);
    submit(&server, "first", "succeeded", 1);
    let page = open(&server, "node=w1");
    page.click("[data-action=reinstall]");
    page.wait_for("#confirm", "may wipe its disks");
    assert_eq!(next(&server), Next::Disk);
    page.click("#confirm-yes");
    page.wait_for("#node", "is to be reinstalled");
    assert_eq!(
        server.run(&project, &["reinstall", "--cancel", "w1"]).text(),
        "w1 is not to be reinstalled\n"
    );
    assert_eq!((next(&server), server.verdicts()[0].as_str()), (Next::Disk, "w1=succeeded"));

    page.click("[data-action=reinstall]");
    page.click("#confirm-yes");
    page.click("[data-action=cancel-reinstall]");
    assert_eq!(next(&server), Next::Installer);
    page.click("#confirm-yes");
    page.wait_for("[data-action=reinstall]", "Reinstall");
    assert_eq!(next(&server), Next::Disk);
}
