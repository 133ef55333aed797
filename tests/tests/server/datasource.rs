//! The NoCloud datasource and the static directory.

use pilotlight_tests::assert_contains;
use pilotlight_tests::project::Project;
use pilotlight_tests::server::{Server, with_tokens};
use std::os::unix::ffi::OsStrExt;

const SCOUT: &str = "config/blobs/internal/cloud-init.d/scout";
const USER_DATA: &str = "/api/v0/cloud-init/scout/user-data";
const META_DATA: &str = "/api/v0/cloud-init/scout/meta-data";
const NO_OP: &str = "#cloud-config\n{}\n";

fn listed(server: &Server) -> Vec<String> {
    let list = server.get(USER_DATA);
    let start = format!("{}/public/blobs/internal/cloud-init.d/scout/", server.url);
    list.strip_prefix("#include\n")
        .unwrap()
        .lines()
        .map(|url| url.strip_prefix(&start).unwrap().to_owned())
        .collect()
}

#[test]
fn snippets_follow_every_discovery_rule_on_each_request() {
    let project = Project::new(&[]);
    let server = Server::start(&project, &[]);
    assert_eq!(server.get(USER_DATA), NO_OP);
    for name in [
        "9-z",
        "10-a.yaml",
        "B_b",
        ".hidden",
        "sub/file",
        "bad name",
        "é",
        "..v1/20-map.yaml",
        "..v2/20-map.yaml",
    ] {
        project.write(&format!("{SCOUT}/{name}"), name);
    }
    std::fs::write(project.path(SCOUT).join(std::ffi::OsStr::from_bytes(b"\xff")), "").unwrap();
    for (name, target) in [
        ("..data", "..v1"),
        ("20-map.yaml", "..data/20-map.yaml"),
        ("dangling", "nowhere"),
        ("to-directory", "sub"),
    ] {
        project.symlink(&format!("{SCOUT}/{name}"), target);
    }
    assert_eq!(listed(&server), ["10-a.yaml", "20-map.yaml", "9-z", "B_b"]);
    for skipped in ["\"bad name\"", "\"é\"", "\"\\xFF\"", "\"dangling\""] {
        assert_contains(&server.log(), skipped);
    }

    std::fs::remove_file(project.path(&format!("{SCOUT}/..data"))).unwrap();
    project.symlink(&format!("{SCOUT}/..data"), "..v2");
    assert_eq!(
        server.get("/public/blobs/internal/cloud-init.d/scout/20-map.yaml"),
        "..v2/20-map.yaml"
    );
    for file in ["vendor-data", "network-config"] {
        assert_eq!(server.get(&format!("/api/v0/cloud-init/scout/{file}")), "");
    }
    assert_eq!(server.request(&format!("GET {USER_DATA}"), &["Host: a b"]).0, 400);
}

#[test]
fn a_mistyped_profile_is_logged_but_not_without_end() {
    let project = Project::new(&[]);
    let server = Server::start(&project, &[]);
    let fetch = |profile: &str| server.get(&format!("/api/v0/cloud-init/{profile}/user-data"));
    assert_eq!(fetch("scout"), NO_OP);
    assert_eq!(server.log().matches("unknown_profile").count(), 0);
    project.write(&format!("{SCOUT}/10-a.yaml"), NO_OP);
    assert_eq!(fetch("scuot"), NO_OP);
    assert_contains(&server.log(), "unknown_profile: scuot");
    for number in 0..100 {
        fetch(&format!("p{number}"));
    }
    assert!(server.log().matches("unknown_profile").count() < 50);
}

#[test]
fn a_profile_whose_name_no_directory_could_have_is_refused() {
    let project = Project::new(&[]);
    let server = Server::start(&project, &[]);
    for file in ["user-data", "meta-data"] {
        let status = |length: usize| {
            server.request(&format!("GET /api/v0/cloud-init/{}/{file}", "p".repeat(length)), &[]).0
        };
        assert_eq!([status(255), status(256)], [200, 404]);
    }
}

#[test]
fn an_unreadable_directory_gives_the_no_op_the_event_and_the_counter() {
    let project = Project::new(&[]);
    let server = Server::start(
        project.symlink(SCOUT, "scout"),
        &["--metrics-prefix", "carbide_pxe", "--no-reports"],
    );
    assert_eq!(
        [server.get(USER_DATA), server.get("/api/v0/cloud-init/absent/user-data")],
        [NO_OP; 2]
    );
    assert_contains(&server.log(), "pxe_snippet_directory_unreadable");
    let metrics = server.get("/metrics");
    assert_contains(
        &metrics,
        "carbide_pxe_boot_outcomes_total{endpoint=\"cloud_init_scout\",reason=\"snippet_directory_unreadable\"} 1",
    );
    assert_contains(&metrics, "{endpoint=\"cloud_init_absent\",reason=\"instructions_empty\"} 1");
    assert_eq!(
        (server.request("GET /api/v1/nodes", &[]).0, project.path("pilotlight.db").exists()),
        (404, false)
    );
}

#[test]
fn meta_data_follows_the_inventory_as_it_changes() {
    let project = Project::new(&[]);
    let server =
        Server::start(project.write("inventory", "machines: []"), &["--inventory", "inventory"]);
    for (machine, expected) in [
        ("{addresses: [192.0.2.1], instance-id: other}", "instance-id: nico-discovery\n"),
        (
            "{addresses: [127.0.0.1], instance-id: m-01, interface-id: if-01, hostname: web-1}",
            "instance-id: m-01\nlocal-hostname: web-1\n",
        ),
        (
            "{addresses: ['::ffff:127.0.0.1'], interface-id: 007, hostname: ''}",
            "instance-id: \"007\"\n",
        ),
        (
            "{addresses: [127.0.0.1], hostname: no}",
            "instance-id: nico-discovery\nlocal-hostname: \"no\"\n",
        ),
        ("{addresses: [not-an-address]}", "instance-id: nico-discovery\nlocal-hostname: \"no\"\n"),
    ] {
        project.write("inventory", format!("\u{feff}machines:\r\n- {machine} # why\r\n"));
        assert_eq!(server.get(META_DATA), expected);
    }
    assert_contains(&server.log(), "inventory:2:16: this is no IP address");
    project
        .run(&["serve", "--listen", "127.0.0.1:0", "--inventory", "inventory"])
        .said("this is no IP address");
}

#[test]
fn forwarded_headers_count_only_from_named_proxies() {
    let project = with_tokens();
    project.write("inventory", "machines: [{addresses: ['2001:db8::1'], instance-id: six}, {addresses: [192.0.2.9], instance-id: forged}]");
    project.write(&format!("{SCOUT}/a"), "");
    let forwarded = [
        "X-Forwarded-For: 192.0.2.9, 2001:db8::1",
        "X-Forwarded-Proto: https",
        "Host: boot.example",
    ];
    let direct = Server::start(&project, &["--inventory", "inventory", "--refuse-unknown"]);
    assert_eq!(direct.request(&format!("GET {META_DATA}"), &forwarded).0, 403);
    let proxied =
        Server::start(&project, &["--inventory", "inventory", "--trusted-proxy", "127.0.0.1"]);
    assert_eq!(proxied.request(&format!("GET {META_DATA}"), &forwarded).1, "instance-id: six\n");
    assert_contains(
        &proxied.request(&format!("GET {USER_DATA}"), &forwarded).1,
        "\nhttps://boot.example/public/",
    );
}

#[test]
fn only_the_operators_symlinks_lead_out_of_the_static_directory() {
    let project = Project::new(&[("a b/agent", "binary"), (".env", "secret")]);
    project.write("outside", "secret").write("linked", "meant").symlink("config/link", "../linked");
    nix::unistd::mkfifo(&project.path("config/fifo"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    let server = Server::start(&project, &[]);
    assert_eq!(
        [server.get("/public/a%20b/agent"), server.get("/public/link")],
        ["binary", "meant"]
    );
    let absolute = project.path("outside").display().to_string();
    for path in [
        "",
        "a%20b",
        "a%20b/",
        ".env",
        "%2eenv",
        "../outside",
        "%2e%2e%2foutside",
        "a%20b/../../outside",
        &absolute,
        "fifo",
        "a%00",
    ] {
        assert_eq!(server.request(&format!("GET /public/{path}"), &[]).0, 404, "{path}");
    }
    assert_eq!(server.request("GET /api/v0/cloud-init/..%2f../user-data", &[]).0, 404);
}

#[test]
fn a_directory_that_has_long_stood_still_is_not_served_stale() {
    let project = Project::new(&[]);
    project.write(&format!("{SCOUT}/a"), "").write("target", "");
    let server = Server::start(&project, &[]);
    // After two seconds, the server may remember what it has read.
    let settled = |expected: &[&str]| {
        std::thread::sleep(std::time::Duration::from_millis(2100));
        assert_eq!([listed(&server), listed(&server)], [expected; 2]);
    };
    settled(&["a"]);
    std::fs::rename(project.path(&format!("{SCOUT}/a")), project.path(&format!("{SCOUT}/b")))
        .unwrap();
    assert_eq!(listed(&server), ["b"]);
    project.symlink(&format!("{SCOUT}/link"), project.path("target").to_str().unwrap());
    settled(&["b", "link"]);
    std::fs::remove_file(project.path("target")).unwrap();
    assert_eq!(listed(&server), ["b"]);
}

#[test]
fn a_large_inventory_is_read_beside_the_requests() {
    let project = Project::new(&[]);
    project.write("inventory", "machines: [{addresses: [127.0.0.1], instance-id: old}]");
    let server = Server::start(&project, &["--inventory", "inventory", "--no-reports"]);
    let others: String = (0..100_000).map(|index| format!("- hostname: n{index}\n")).collect();
    project
        .write("new", format!("machines:\n{others}- {{addresses: [127.0.0.1], instance-id: new}}"));
    std::fs::rename(project.path("new"), project.path("inventory")).unwrap();
    pilotlight_tests::server::eventually(|| {
        let answer = server.get(META_DATA);
        assert!(["instance-id: old\n", "instance-id: new\n"].contains(&answer.as_str()));
        answer.contains("new").then_some(())
    });
}
