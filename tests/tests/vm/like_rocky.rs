//! Real dnf and NetworkManager, in a container whose image takes minutes to build.

use pilotlight_tests::guest::{Guest, recipes};
use pilotlight_tests::project::Project;
use pilotlight_tests::{assert_contains, assert_lacks};

const REPORT: (&str, &str) = ("report", "pilotlight-agent status --json");
const MAKE_REPOSITORY: &str = r"mkdir -p /srv/repo; cd /tmp
printf 'Name: hello\nVersion: 1\nRelease: 1\nSummary: x\nLicense: x\nBuildArch: noarch\n%%description\n%%files\n' >hello.spec
rpmbuild --quiet -bb --define '_rpmdir /srv/repo' hello.spec && createrepo_c -q /srv/repo";
const REPOSITORY: &str = "[local]\nname=local\nbaseurl=file:///srv/repo\ngpgcheck=0\n";

fn guest() -> Guest {
    let guest = Guest::from(&recipes::like_rocky());
    guest.shell(MAKE_REPOSITORY);
    guest.bake_agent("/usr/bin").put("/etc/yum.repos.d/local.repo", REPOSITORY, 0o644);
    guest
}

fn project(packages: &str) -> Project {
    Project::new(&[
        ("cloud-config.yaml", "package_update: false\npackage_upgrade: false\n"),
        ("packages", packages),
        ("nameservers", "192.0.2.53"),
    ])
}

#[test]
fn the_verdict_follows_what_dnf_has_installed() {
    for (packages, verdict) in [("hello", "succeeded"), ("hello\nabsent", "failed")] {
        let guest = guest();
        guest.seed(project(packages).build(&["--agent", "baked"]).bytes());
        let seen = guest.boot(&[REPORT, ("rpm", "rpm -q hello")]);
        let report = seen.json("report");
        assert_eq!(report["verdict"], verdict, "{report:#}");
        if verdict == "succeeded" {
            assert_eq!(seen["rpm"], "hello-1-1.noarch");
        } else {
            assert_contains(&report["errors"].to_string(), "absent");
        }
    }
}

#[test]
fn the_script_installs_with_dnf_and_a_running_network_manager_keeps_our_nameservers() {
    let guest = guest();
    guest.seed(b"#cloud-config\n{}");
    guest.put("/script", project("hello").build(&["--target", "script"]).bytes(), 0o755);
    let apply = "systemctl is-system-running --wait >/dev/null; bash /script >/dev/null; echo $?; rpm -q hello";
    // A new connection with a nameserver of its own makes NetworkManager write the file anew.
    let lease = "nmcli connection add type bridge bridge.stp no ifname d0 con-name d0 ipv4.method manual \
        ipv4.addresses 198.51.100.2/24 ipv4.dns 198.51.100.53 && nmcli connection up d0 && sleep 1 \
        && cat /etc/resolv.conf";
    let seen = guest.boot(&[("1-apply", apply), ("2-resolver", lease)]);
    assert_eq!(seen["1-apply"], "0\nhello-1-1.noarch");
    assert_contains(&seen["2-resolver"], "nameserver 192.0.2.53");
    assert_lacks(&seen["2-resolver"], "198.51.100.53");
}
