//! Getting onto a node: the post-install, the SSH script, and the agent's download.

use super::{REPORT, REPOSITORY, guest_for, outcomes, scripts};
use pilotlight_tests::guest::Guest;
use pilotlight_tests::project::ssh_key;
use pilotlight_tests::{assert_contains, assert_lacks};

/// As installimage leaves a server: no cloud-init, and the post-install at `/post-install`.
fn installed_server(has_mirror: bool) -> (Guest, Vec<u8>) {
    let project = scripts(&[("setup", "echo \"$API_TOKEN\" >/opt/ran", "")])
        .env("CLOUD_ENV_API_TOKEN", "hunter2");
    project.write("config/packages", "stand-in");
    let post_install = project.build(&["--target", "installimage"]).bytes().to_vec();
    let guest = Guest::container();
    guest
        .offer_packages(&["stand-in"])
        .shell("dpkg --purge cloud-init; rm /etc/cloud/cloud.cfg.d/99_*");
    guest.put(
        "/etc/cloud/cloud.cfg.d/50-mirror.cfg",
        "apt: {preserve_sources_list: true}\n",
        0o644,
    );
    guest.put("/etc/apt/sources.list", if has_mirror { REPOSITORY.1 } else { "" }, 0o644);
    guest.put("/post-install", &post_install, 0o755);
    (guest, post_install)
}

#[test]
fn a_server_without_cloud_init_is_provisioned_at_its_first_boot() {
    let (guest, post_install) = installed_server(true);
    assert!(guest.chroot("/post-install"));
    assert!(guest.put("/post-install", post_install, 0o755).chroot("/post-install"));
    assert!(!guest.changed("/post-install").exists());

    let host_key = "/etc/ssh/ssh_host_ed25519_key.pub";
    guest.shell("ssh-keygen -A");
    let shown_by_installer = guest.shell(&format!("cat {host_key}"));
    let system = "systemctl is-system-running; ls /etc/netplan /etc/motd.d; dpkg-query -W -f '${Status}' stand-in";
    let seen = guest.boot(&[REPORT, ("system", system)]);
    seen.assert_cloud_init_is_clean();
    let report = seen.json("report");
    assert_eq!(
        (&report["verdict"], &report["instance_id"]),
        (&"succeeded".into(), &"lok8s-guest".into())
    );
    assert_eq!(guest.text("/opt/ran"), "hunter2\n");
    assert_contains(&seen["system"], "/etc/netplan:\n50-guest.yaml\ninstall ok installed");
    assert_lacks(&seen["system"], "pilotlight");
    assert_eq!(guest.shell(&format!("cat {host_key}")), shown_by_installer);
    assert_contains(&guest.text("/var/log/cloud-init.log"), "growpart disabled: mode=off");
}

#[test]
fn a_config_that_asks_for_growpart_gets_it() {
    let project = scripts(&[]);
    project.write("config/cloud-config.yaml", "growpart: {devices: [/]}");
    let built = project.build(&["--target", "installimage"]);
    built.said("chmod +x");
    let guest = Guest::container();
    assert!(guest.put("/post-install", built.bytes(), 0o755).chroot("/post-install"));
    assert_lacks(&guest.shell("cat /etc/cloud/cloud.cfg.d/*.cfg"), "growpart");
}

#[test]
fn a_failed_post_install_is_loud_at_the_first_boot() {
    let (guest, _) = installed_server(false);
    assert!(!guest.chroot("/post-install"));
    assert!(!guest.changed("/post-install").exists());
    let seen = guest.boot(&[REPORT, ("unit", "systemctl is-failed pilotlight-install-failed")]);
    let report = seen.json("report");
    assert_eq!(
        (&report["verdict"], &report["cloud_init"]),
        (&"failed".into(), &"not_installed".into())
    );
    assert_contains(&report["errors"].to_string(), "the post-install failed with status 100");
    assert_contains(&seen["console"], "THE POST-INSTALL FAILED");
    assert_eq!(seen["unit"], "failed");
}

/// Pipes `/script` through the guest's own sshd.
const OVER_SSH: &str = "systemctl is-system-running --wait >/dev/null
ssh-keygen -q -N '' -f /run/key; install -Dm600 /run/key.pub /root/.ssh/authorized_keys
ssh -q -i /run/key -o StrictHostKeyChecking=no root@127.0.0.1 bash -s </script; echo \"exit $?\"";

#[test]
fn the_script_applies_the_node_over_ssh_with_a_true_status() {
    for (agent, broken) in [("none", true), ("none", false), ("embed", true)] {
        let project = scripts(&[
            ("1 daemon", "sleep 4242 &", ""),
            ("2-check", "[ -z \"$BROKEN\" ]", ""),
            ("3-last", "cat; echo $A >/opt/ran", ""),
        ]);
        project
            .write("config/packages", "stand-in")
            .write("config/nameservers", "192.0.2.53")
            .write(&format!("config/{}", REPOSITORY.0), REPOSITORY.1);
        project
            .write("config/write_files/opt/it's", b"\0\xff")
            .write("home/.ssh/a.pub", ssh_key(1));
        let arguments = [
            "--target",
            "script",
            "--agent",
            agent,
            "--user",
            "deploy",
            "--env",
            "A=1",
            "--env",
            if broken { "BROKEN=1" } else { "BROKEN=" },
        ];
        let guest = Guest::container();
        guest.offer_packages(&["stand-in"]).put("/etc/cloud/cloud-init.disabled", "", 0o644).put(
            "/script",
            project.build(&arguments).bytes(),
            0o600,
        );
        let node = "stat -c '%U %a' /opt/it*; dpkg-query -W stand-in; id -nG deploy; grep . ~deploy/.ssh/authorized_keys
            sshd -T | grep ^permitroot; resolvectl dns | head -n 1; findmnt -no FSTYPE /dev/shm | tail -n 1; pgrep -cfx 'sleep 4242'";
        let seen = guest.boot(&[("wait", OVER_SSH), ("node", node), REPORT]);

        let ending = if broken {
            "__LOK8S_BOOTINIT_DONE__\nexit 1"
        } else {
            "__LOK8S_BOOTINIT_DONE__\nexit 0"
        };
        let (markers, rest): (Vec<&str>, Vec<&str>) =
            seen["wait"].lines().partition(|line| line.starts_with("lok8s: "));
        assert!(rest.join("\n").ends_with(ending));
        assert_eq!(
            markers,
            Vec::from_iter(broken.then_some("lok8s: boot-init FAILED -> /opt/2-check"))
        );
        assert_eq!(
            seen["node"],
            format!(
                "deploy 655\nstand-in\t1\ndeploy docker\n{}\npermitrootlogin no\nGlobal: 192.0.2.53\ntmpfs\n1",
                ssh_key(1)
            )
        );
        assert_eq!(
            (guest.read("/opt/it's"), guest.text("/opt/ran")),
            (b"\0\xff".to_vec(), "1\n".to_owned())
        );
        if agent == "embed" {
            assert!(outcomes(&seen.json("report")).contains(&"/opt/2-check failed".to_owned()));
        }
    }
}

/// The server comes up late, so the first attempts fail.
fn downloading_guest() -> Guest {
    let guest = guest_for(
        &scripts(&[("setup", "touch /opt/ran", "")]),
        &["--agent", "http://127.0.0.1:8000/pilotlight-agent"],
    );
    let unit = "[Service]\nExecStart=sh -c 'sleep 3; exec python3 -m http.server -b 127.0.0.1 -d /srv/www'\n";
    guest.bake_agent("/srv/www").put("/etc/systemd/system/www.service", unit, 0o644);
    guest.link("/etc/systemd/system/multi-user.target.wants/www.service", "../www.service");
    guest
}

#[test]
fn a_downloaded_agent_is_retried_and_run() {
    let seen = downloading_guest().boot(&[REPORT]);
    seen.assert_cloud_init_is_clean();
    assert_contains(&seen["journal"], "Could not connect to server");
    assert_eq!(outcomes(&seen.json("report")), ["/opt/setup succeeded"]);
}

#[test]
fn a_download_with_another_hash_is_never_run() {
    let guest = downloading_guest();
    let seen = guest
        .put("/srv/www/pilotlight-agent", "#!/bin/sh\ntouch /opt/ran\n", 0o755)
        .boot(&[("bin", "ls /opt/bin")]);
    seen.assert_cloud_init_failed();
    assert_contains(&seen["cloud-init-output"], "has the wrong hash");
    assert!(!guest.changed("/opt/ran").exists() && seen["bin"].is_empty());
}

#[test]
fn an_agent_for_another_architecture_is_named() {
    let mut foreign = std::fs::read(pilotlight_tests::programs::agent()).unwrap();
    foreign.truncate(4096);
    foreign[18] = 243;
    let project = scripts(&[]);
    let seen = guest_for(
        project.write("agent", foreign),
        &["--agent", "embed", "--agent-binary", "agent"],
    )
    .boot(&[]);
    seen.assert_cloud_init_failed();
    assert_contains(&seen["cloud-init-output"], "the agent is for riscv64, and this node is ");
}
