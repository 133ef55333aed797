//! Everything that a directory describes arrives on the node.

use super::{REPORT, REPOSITORY, SCRIPT, guest_for};
use pilotlight_tests::guest::Guest;
use pilotlight_tests::project::{Project, ssh_key};
use pilotlight_tests::{assert_contains, noise, repository};

const AWKWARD: &str =
    "it's \"a\": b #c $(touch /pwned) `touch /pwned` \\ %s {{x}}\nsecond line é😀";
const TEXTS: [(&str, &str); 6] = [
    ("/opt/a file's $name", "spaces\n"),
    ("/opt/empty", ""),
    ("/opt/no-newline", "end"),
    ("/opt/crlf", "\u{feff}a\r\nb\r\n"),
    ("/opt/unicode", "  é 😀 \u{2028} \u{85}\n\n\n"),
    ("/opt/yaml-like", "off"),
];
const RESOLVE: (&str, &str) = (
    "dns",
    "python3 /usr/local/sbin/dns-server.py 192.0.2.53 >/dev/null; getent hosts probe.example",
);

fn project() -> Project {
    let project = Project::new(&[
        REPOSITORY,
        ("packages", "stand-in\n"),
        ("nameservers", "192.0.2.53\n"),
        (
            "cloud-config.yaml",
            "users: [{name: app}]\nruncmd: ['echo \"$REGION\" $(cat /etc/uplink) >/opt/from-runcmd']\n",
        ),
        ("write_files/etc/app/secret", "s3\n"),
        ("write_files/etc/app/secret.stat", "owner: app:app\npermissions: 640\n"),
        ("write_files/home/app/.config/rc", "rc\n"),
        ("write_files/home/app/.config/rc.stat", "owner: app:app\n"),
        ("write_files/opt/setuid", "x"),
        ("write_files/opt/setuid.stat", "owner: app:app\npermissions: 4755\n"),
        (
            "write_files/etc/uplink",
            "[[ -n $REGION ]] && ip -o route get 1.1.1.1 | grep -oP 'dev \\K\\S+'\n",
        ),
        ("write_files/etc/uplink.stat", "execute: remote\nowner: app:adm\npermissions: 2750\n"),
        ("write_files/opt/two-stage", "echo \"echo $CLOUD_ENV_REGION-\\$(hostname)\"\n"),
        ("write_files/opt/two-stage.stat", "execute: true\nexecute: remote\n"),
        ("write_files/a-first.sh", "#!/bin/sh\r\ncp /etc/uplink /opt/seen; env -0 >/opt/env\r\n"),
        ("write_files/a-first.sh.stat", SCRIPT),
        ("write_files/opt/made.sh", "printf '#!/bin/sh\\necho made >/opt/made\\n'\n"),
        ("write_files/opt/made.sh.stat", "execute: remote\nruncmd: true\n"),
    ]);
    for (path, text) in TEXTS {
        project.write(&format!("config/write_files{path}"), text);
    }
    project
        .write("config/write_files/opt/binary", noise(3000, 1))
        .write("config/write_files/opt/zeros", [0; 3000]);
    project.write("home/.ssh/id.pub", ssh_key(1));
    project
        .env("CLOUD_ENV_REGION", "fsn1")
        .env("CLOUD_ENV_AWKWARD", AWKWARD)
        .env("CLOUD_ENV_PATH", "/nowhere")
}

fn boot_and_check(agent: &str) -> serde_json::Value {
    let guest = guest_for(&project(), &["--agent", agent, "--user", "deploy", "--group", "deploy"]);
    let stat = "stat -c '%n %U:%G %a' /etc/app/secret /home/app /home/app/.config /home/app/.bashrc /opt/{setuid,empty} /etc/uplink";
    let seen = guest.offer_packages(&["stand-in"]).boot(&[
        ("stat", stat),
        ("package", "dpkg-query -W -f '${Status}' stand-in"),
        ("login", "id -nG deploy; sudo -u deploy sudo -n id -un; cat ~deploy/.ssh/authorized_keys"),
        ("leftovers", "find /etc /opt / -maxdepth 1 -name '*.lok8s-gen' -o -name '.pilotlight-*' -o -name pwned"),
        RESOLVE,
        REPORT,
    ]);
    seen.assert_cloud_init_is_clean();
    for (path, text) in TEXTS {
        assert_eq!(guest.text(path), text, "{path}");
    }
    assert_eq!(guest.read("/opt/binary"), noise(3000, 1));
    assert_eq!(guest.read("/opt/zeros"), [0; 3000]);
    let expected = [
        "/etc/app/secret app:app 640",
        "/home/app app:app 700",
        "/home/app/.config app:app 755",
        "/home/app/.bashrc app:app 644",
        "/opt/setuid app:app 4755",
        "/opt/empty deploy:deploy 655",
        "/etc/uplink app:adm 2750",
    ];
    assert_eq!(seen["stat"], expected.join("\n"));
    assert_eq!(seen["package"], "install ok installed");
    assert_eq!(seen["login"], format!("deploy docker\nroot\n{}", ssh_key(1)));
    assert_contains(&seen["dns"], "198.51.100.7");
    assert_eq!(seen["leftovers"], "");

    assert_eq!(guest.text("/etc/uplink"), "uplink7\n");
    assert_eq!(guest.text("/opt/seen"), "uplink7\n");
    assert_eq!(guest.text("/opt/two-stage"), "fsn1-node-1\n");
    assert_eq!(guest.text("/opt/made"), "made\n");
    assert_eq!(guest.text("/opt/from-runcmd"), "fsn1 uplink7\n");
    let environment = guest.text("/opt/env");
    let variable = |name: &str| {
        environment.split('\0').find_map(|entry| entry.strip_prefix(&format!("{name}=")))
    };
    assert_eq!(
        (variable("AWKWARD"), variable("CLOUD_ENV_AWKWARD")),
        (Some(AWKWARD), Some(AWKWARD))
    );
    assert_eq!(variable("CLOUD_ENV_PATH"), Some("/nowhere"));
    assert_contains(variable("PATH").unwrap(), "/usr/bin");
    serde_json::from_str(&seen["report"]).unwrap_or_default()
}

#[test]
fn arrives_without_the_agent() {
    boot_and_check("none");
}

#[test]
fn arrives_with_the_agent() {
    let report = boot_and_check("baked");
    assert_eq!(report["cloud_init"], "clean");
    assert_eq!((&report["verdict"], &report["node"]), (&"succeeded".into(), &"node-1".into()));
}

#[test]
fn the_readmes_example_passes_the_schema_and_boots() {
    let example = repository("examples/web");
    for agent in ["none", "baked"] {
        let built = Project::new(&[]).run(&[
            "build",
            example.to_str().unwrap(),
            "--strict",
            "--agent",
            agent,
        ]);
        let guest = Guest::container();
        guest.seed(built.bytes()).bake_agent("/opt/bin").offer_packages(&["nginx"]);
        guest.put("/etc/apt/sources.list", REPOSITORY.1, 0o644);
        let seen = guest.boot(&[
            ("schema", "cd /var/lib/cloud/seed/nocloud && cloud-init schema -c user-data"),
            ("owner", "stat -c '%U %a' /etc/web/uplink.env"),
        ]);
        seen.assert_cloud_init_is_clean();
        assert_eq!(seen["schema"], "Valid schema user-data");
        assert_eq!(seen["owner"], "web 640");
        assert_eq!(guest.text("/srv/www/index.html"), "Served over uplink7 from somewhere\n");
    }
}

#[test]
fn the_built_in_modules_pass_the_schema() {
    let project = Project::new(&[]);
    project.write("home/.ssh/id.pub", ssh_key(1));
    let guest = Guest::container();
    guest.put(
        "/user-data",
        project.run(&["build", "--modules", "ci:ceph-osd", "--user", "deploy", "--strict"]).bytes(),
        0o600,
    );
    let said =
        guest.shell("cloud-init schema -c /user-data 2>&1 | grep -v 'datasource not detected'");
    assert_eq!(said.trim(), "Valid schema /user-data");
}

#[test]
fn nameservers_work_without_systemd_resolved() {
    let guest = guest_for(&Project::new(&[("nameservers", "192.0.2.53\n")]), &[]);
    guest.shell("dpkg --purge systemd-resolved; rm -f /etc/resolv.conf; printf 'search lan\\nnameserver 192.0.2.9\\n' >/etc/resolv.conf");
    let seen = guest.boot(&[RESOLVE]);
    seen.assert_cloud_init_is_clean();
    assert_contains(&seen["dns"], "198.51.100.7");
    assert_eq!(guest.text("/etc/resolv.conf"), "nameserver 192.0.2.53\nsearch lan\n");
}

#[test]
fn root_gets_its_keys_with_their_options() {
    let restricted = format!("from=\"10.0.0.0/8\",command=\"echo a b\" {}", ssh_key(2));
    let project = Project::new(&[("packages", "")]);
    project.write("home/.ssh/a.pub", ssh_key(1)).write("home/.ssh/b.pub", &restricted);
    let seen = guest_for(&project, &[]).boot(&[("keys", "grep . /root/.ssh/authorized_keys")]);
    seen.assert_cloud_init_is_clean();
    assert_eq!(seen["keys"], format!("{}\n{restricted}", ssh_key(1)));
}
