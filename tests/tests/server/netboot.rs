//! Boot scripts and configs for each machine. `vm/netboot.rs` runs them in real iPXE.

use super::page::open;
use pilotlight_tests::project::Project;
use pilotlight_tests::server::{JOIN, SEAL_KEY, Server, eventually, make_certificates, report};
use pilotlight_tests::{assert_contains, assert_lacks};
use std::fs;

pub const W1: &str = "mac=52-54-00-00-00-01";
const MACHINES: &str = "config: node
boot: linux
groups: {flatcar: {target: ignition}, scouts: {profile: scout}}
machines:
- {hostname: w1, macs: [52:54:00:00:00:01], uuid: AAAAAAAA-0000-0000-0000-000000000001, serial: S 1, addresses: [192.0.2.11]}
- {hostname: w2, macs: [52:54:00:00:00:02], groups: [flatcar]}
- {hostname: w3, macs: [52:54:00:00:00:03], target: nocloud}
- {hostname: w4, macs: [52:54:00:00:00:04], groups: [scouts], addresses: [192.0.2.14]}
";

/// `linux` is more of that boot's fields, and `other_boots` more lines of `boots`.
pub fn rack(linux: &str, other_boots: &str) -> Project {
    let project = Project::new(&[
        ("os/vmlinuz", "kernel"),
        ("os/init rd", "initrd"),
        ("blobs/internal/cloud-init.d/scout/a", "#cloud-config\n{}"),
    ]);
    let boots = format!(
        "boots:\n  linux: {{kernel: os/vmlinuz, initrd: [os/init rd], {linux}}}\n{other_boots}"
    );
    project
        .write("inventory.yaml", format!("{MACHINES}{boots}"))
        .write("node/cloud-config.yaml", "pilotlight: {edition: 2}\nruncmd: [echo one]");
    project
}

fn build(project: &Project, arguments: &[&str]) {
    project
        .run(&[&["build", "inventory.yaml", "--all-servers", "-o", "out"], arguments].concat())
        .bytes();
}

pub fn serve(project: &Project, arguments: &[&str]) -> Server {
    if !project.path("out").exists() {
        build(project, &[]);
    }
    Server::start(
        project,
        &[&["--inventory", "inventory.yaml", "--artefacts", "out"], arguments].concat(),
    )
}

fn kernel_line(server: &Server, query: &str) -> String {
    let script = server.boot_script(query).replace(&server.url, "URL");
    script.lines().find(|line| line.starts_with("kernel")).unwrap_or("none").to_owned()
}

#[test]
fn each_machine_is_led_to_its_own_config() {
    let project = rack("args: [console=ttyS0]", "");
    project.write("node/network-config", "version: 2\nethernets: {eth0: {dhcp4: true}}\n");
    let server = serve(&project, &[]);
    for path in ["/boot.ipxe", "/boot.ipxe.0"] {
        assert!(server.get(path).starts_with("#!ipxe\nchain ipxe?uuid=${uuid}&mac=${mac:hexhyp}&"));
    }
    assert_eq!(
        server.boot_script(W1).replace(&server.url, "URL"),
        "#!ipxe
kernel URL/public/os/vmlinuz?machine=w1 initrd=initrd0 console=ttyS0 ds=nocloud;s=URL/api/v1/machines/w1/ pilotlight.report_url=URL
initrd --name initrd0 URL/public/os/init%20rd
boot
"
    );
    assert_contains(
        &kernel_line(&server, "mac=52:54:00:00:00:02"),
        "flatcar.first_boot=1 ignition.config.url=URL/api/v1/machines/w2/config ",
    );
    assert_contains(
        &kernel_line(&server, "mac=52:54:00:00:00:04"),
        "ds=nocloud;s=URL/api/v0/cloud-init/scout/ ",
    );
    assert_eq!(server.get("/public/os/init%20rd"), "initrd");
    for (route, file) in [
        ("w1/user-data", "w1.yaml"),
        ("w2/config", "w2.ign"),
        ("w3/network-config", "w3/network-config"),
        ("w3/meta-data", "w3/meta-data"),
    ] {
        assert_eq!(
            server.get(&format!("/api/v1/machines/{route}")),
            fs::read_to_string(project.path("out").join(file)).unwrap()
        );
    }
    assert_eq!(
        server.get("/api/v1/machines/w1/meta-data"),
        "instance-id: w1\nlocal-hostname: w1\n"
    );
    assert_eq!(server.get("/api/v1/machines/w1/network-config"), "");
    for route in ["w2/user-data", "w4/config", "w9/config", "w1/index.json", "..%2fout/index.json"]
    {
        assert_eq!(server.request(&format!("GET /api/v1/machines/{route}"), &[]).0, 404, "{route}");
    }
}

#[test]
fn a_machine_is_found_by_any_of_its_marks_and_a_contradiction_is_refused() {
    let project =
        rack("", "").env("PILOTLIGHT_JOIN_TOKEN", JOIN).env("PILOTLIGHT_ADMIN_TOKEN", "a");
    let server = serve(&project, &["--trusted-proxy", "127.0.0.1"]);
    let uuid = "uuid=aaaaaaaa-0000-0000-0000-000000000001";
    let ask = |query: &str, address: &str| {
        server.request(
            &format!("GET /ipxe?{query}"),
            &[&format!("X-Forwarded-For: 192.0.2.{address}")],
        )
    };
    for (query, address) in [
        (W1, "99"),
        (uuid, "99"),
        ("serial=S%201", "99"),
        ("mac=nonsense", "11"),
        (
            &format!(
                "{W1}&mac=52-54-00-00-00-02&serial=&uuid=00000000-0000-0000-0000-000000000000"
            ),
            "11",
        ),
        (&format!("mac=52-54-00-00-00-99&{uuid}"), "11"),
    ] {
        assert_contains(&ask(query, address).1, "machine=w1");
    }
    for (query, address, logged) in [
        (
            format!("mac=52-54-00-00-00-02&{uuid}"),
            "99",
            "its MAC is that of w2, and its UUID that of w1",
        ),
        (W1.to_owned(), "14", "its MAC is that of w1, and its address that of w4"),
        (format!("{W1}&serial=S2"), "99", "its MAC is that of w1, which has another serial"),
        (
            "mac=52-54-00-00-00-99".to_owned(),
            "11",
            "its address is that of w1, which has another MAC",
        ),
    ] {
        assert_eq!(ask(&query, address).0, 409, "{query}");
        assert_contains(&server.log(), logged);
    }
}

#[test]
fn the_author_may_place_the_urls() {
    let project = rack(
        "args: ['url=@PUBLIC_URL@/a.iso', 'inst.config=@CONFIG_URL@', 'done=@INSTALLED_URL@', '--- quiet']",
        "",
    );
    assert_eq!(
        kernel_line(&serve(&project, &[]), W1),
        "kernel URL/public/os/vmlinuz?machine=w1 initrd=initrd0 url=URL/public/a.iso inst.config=URL/api/v1/machines/w1/config \
        done=URL/api/v1/machines/w1/installed pilotlight.report_url=URL --- quiet"
    );
}

#[test]
fn inventory_text_is_no_command_to_ipxe() {
    let project = rack(r"args: ['a && shell', '||', ';', '#b', 'c\']", "");
    let nothing = "${pilotlight-nothing}";
    let server = serve(&project, &[]);
    assert_contains(
        &kernel_line(&server, W1).replace(nothing, "_"),
        r" a _&& shell _|| _; _#b c\_ ds=",
    );
    for (fields, problem) in [
        ("args: ['a=${net0/mac}']", "iPXE would take this"),
        (r#"args: ["a\nshell"]"#, "has a line break"),
        ("args: ['@SEDE_URL@']", "did you mean `@SEED_URL@`?"),
        ("args: [name=é]", "iPXE garbles what is not ASCII"),
        ("once: ", "`once` has no value"),
        ("profile: ../a", "no profile can have this name"),
    ] {
        let inventory = fs::read(rack(fields, "").path("inventory.yaml")).unwrap();
        assert_contains(
            &project.write("inventory.yaml", inventory).run(&["check", "inventory.yaml"]).all(),
            problem,
        );
        assert_eq!(kernel_line(&server, W1), "none");
    }
    assert_contains(&server.log(), "w1 boots from its disk, since its boot `linux` has a mistake");
}

#[test]
fn chromium_an_unknown_machine_boots_its_disk_or_the_default_and_shows_on_the_page() {
    let project = rack("once: true", "");
    let server = serve(&project, &[]);
    let query = "mac=52-54-00-00-00-99&serial=%3Cb%3E%22S9&manufacturer=Acme&platform=efi";
    assert_eq!(kernel_line(&server, query), "none");
    let page = open(&server, "");
    page.wait_for(".newcomer", "Acme · UEFI · 127.0.0.1");
    let entry = page.text(".newcomer pre");

    let inventory = fs::read_to_string(
        rack("", "  default: {kernel: os/vmlinuz, profile: scout}").path("inventory.yaml"),
    )
    .unwrap();
    project.write("inventory.yaml", &inventory);
    assert_eq!(
        kernel_line(&server, query),
        "kernel URL/public/os/vmlinuz ds=nocloud;s=URL/api/v0/cloud-init/scout/ pilotlight.report_url=URL"
    );

    project.write("inventory.yaml", inventory.replace("machines:", &format!("machines:\n{entry}")));
    build(&project, &[]);
    assert_contains(&kernel_line(&server, "serial=%3Cb%3E%22S9"), "machine=NAME");
    page.wait_until("!$('.newcomer')");
}

#[test]
fn a_new_build_is_picked_up_whole_or_not_at_all() {
    let project = rack("", "");
    let server = serve(&project, &[]);
    let has = |word: &str| {
        ["w1/user-data", "w3/user-data"]
            .map(|route| server.get(&format!("/api/v1/machines/{route}")).contains(word))
    };
    project.write("node/cloud-config.yaml", "runcmd: [echo two]");
    build(&project, &[]);
    assert_eq!(has("echo two"), [true; 2]);

    // A copy brings the files in any order.
    project.write("node/cloud-config.yaml", "runcmd: [echo three]");
    project.run(&["build", "inventory.yaml", "--all-servers", "-o", "next"]).bytes();
    for file in ["index.json", "w1.yaml", "w2.ign", "w3/meta-data", "w3/user-data"] {
        assert_eq!(has("echo two"), [true; 2]);
        fs::copy(project.path("next").join(file), project.path("out").join(file)).unwrap();
    }
    eventually(|| (has("echo three") == [true; 2]).then_some(()));
    assert_contains(&server.log(), "out/w1.yaml is not the file that the index was written for");
}

#[test]
fn a_secret_in_the_clear_is_served_only_if_the_operator_says_so() {
    let reporting = ["--agent", "baked", "--report-url", "https://fleet.example"];
    for (config, arguments, what) in [
        ("runcmd: [date]", &reporting[..], "the join token"),
        (&format!("runcmd: [echo {JOIN}]"), &[], "the join token"),
        ("runcmd: [join $API_TOKEN]", &[], "the value of CLOUD_ENV_API_TOKEN"),
    ] {
        let project = rack("", "")
            .env("PILOTLIGHT_JOIN_TOKEN", JOIN)
            .env("PILOTLIGHT_SEAL_KEY", SEAL_KEY)
            .env("CLOUD_ENV_API_TOKEN", "Zq7x-s3cret");
        build(
            project
                .write("node/cloud-config.yaml", format!("pilotlight: {{edition: 2}}\n{config}")),
            arguments,
        );
        let server = serve(&project, &[]);
        for route in ["w1/config", "w1/user-data", "w3/network-config"] {
            assert_eq!(server.request(&format!("GET /api/v1/machines/{route}"), &[]).0, 403);
        }
        assert_eq!(kernel_line(&server, W1), "none");
        assert_contains(&server.log(), &format!("that of w1 has {what} in the clear"));
        serve(&project, &["--allow-clear-secrets"]).get("/api/v1/machines/w1/config");

        build(&project, &[&reporting[..], &["--seal"]].concat());
        if !config.contains(JOIN) {
            assert_lacks(&server.get("/api/v1/machines/w1/config"), "Zq7x");
            assert_contains(
                &kernel_line(&server, W1),
                "pilotlight.report_url=https://fleet.example",
            );
        }
    }
    let project = rack("", "");
    build(&project, &[]);
    let refused = project.run(&[
        "serve",
        "--inventory",
        "inventory.yaml",
        "--artefacts",
        "out",
        "--static-dir",
        ".",
    ]);
    assert_eq!(refused.said("lies inside --static-dir").code, Some(1));
}

#[test]
fn a_machine_that_could_not_get_its_key_is_not_installed() {
    let project = rack("args: [console=ttyS0,115200n8]", "").env("PILOTLIGHT_SEAL_KEY", SEAL_KEY);
    assert_contains(
        &project.run(&["check", "inventory.yaml"]).all(),
        "this comma ends one argument",
    );
    build(&project, &["--agent", "baked", "--report-url", "https://a", "--seal"]);
    assert_contains(&kernel_line(&serve(&project, &[]), W1), "vmlinuz");
    let project = project.env("PILOTLIGHT_SEAL_KEY", &"k".repeat(32));
    let server = serve(&project, &[]);
    assert_eq!(kernel_line(&server, W1), "none");
    assert_contains(server.status(&project, &[]).text(), "sealed with a key that");
}

#[test]
fn chromium_shows_how_far_a_silent_machine_got() {
    let project = rack("", "");
    let server = serve(&project, &["--silent-after", "1"]);
    let page = open(&server, "node=w1");
    server.boot_script(W1);
    page.wait_for("#node", "fetched its boot script, and has not reported since");
    server.get("/public/os/vmlinuz?machine=w1");
    page.wait_for("#node", "fetched its kernel");
    page.wait_for("#node h2", "silent");
    page.wait_for("#progress", "ago\nConfig\nnot yet\nReport\nnot yet");
    server.get("/api/v1/machines/w1/meta-data");
    page.wait_for("#progress", "ago\nReport\nnot yet");
    server.submit(&report("w1", "succeeded"), 1);
    page.wait_until("!$('#progress').textContent.includes('not')");

    // Somebody who looks at the script or the config is no boot.
    server.get(&format!("/ipxe?{W1}"));
    server.get("/api/v1/machines/w1/config");
    server.get("/api/v1/machines/w1/meta-data");
    server.forget("nobody");
    assert_eq!(server.verdicts()[0], "w1=succeeded");
}

#[test]
fn tls_leaves_a_plain_port_for_firmware_that_takes_no_token() {
    let project = rack("", "");
    make_certificates(&project);
    let mut server = serve(
        &project,
        &[
            "--boot-listen",
            "127.0.0.1:0",
            "--tls-cert",
            "server.pem",
            "--tls-key",
            "server.key",
            "--public-url",
            "https://fleet.example",
        ],
    );
    server.address =
        server.log().split_once("boot_port: http://").unwrap().1.lines().next().unwrap().to_owned();
    server.url = format!("http://{}", server.address);
    assert_contains(
        &kernel_line(&server, W1),
        "s=URL/api/v1/machines/w1/ pilotlight.report_url=https://fleet.example",
    );
    for line in ["GET /api/v1/nodes", "POST /api/v1/reports", "POST /api/v1/enrol", "GET /"] {
        assert_eq!(server.request(line, &[]).0, 404, "{line}");
    }
}
