//! The nodes of the campaign, each with what has to be true of it if it works.

use pilotlight_guest::Recipe;
use pilotlight_tests::guest::Guest;
use pilotlight_tests::project::{Project, ssh_key};

pub struct Image {
    pub recipe: Recipe,
    /// cloud-init has had `defer` since 21.4.
    pub can_defer: bool,
}

pub struct Scenario {
    pub name: &'static str,
    /// If not, it fails even when nothing disturbs it.
    pub is_healthy: bool,
    /// The image starts the agent early in each boot. Otherwise the user-data brings its unit.
    has_packaged_unit: bool,
    parts: &'static [Part],
}

struct Part {
    config: &'static str,
    /// Shell for `inspect`.
    expectations: &'static str,
}

#[rustfmt::skip]
pub const ALL: &[Scenario] = &[
    Scenario { name: "plain", is_healthy: true, has_packaged_unit: false, parts: &[] },
    Scenario { name: "plain, baked", is_healthy: true, has_packaged_unit: true, parts: &[] },
    Scenario { name: "service", is_healthy: true, has_packaged_unit: true, parts: &[PACKAGE, SERVICE] },
    Scenario { name: "upgrade", is_healthy: true, has_packaged_unit: false, parts: &[PACKAGE, REBOOT] },
    Scenario { name: "no package", is_healthy: false, has_packaged_unit: true, parts: &[NO_PACKAGE, REBOOT] },
    Scenario { name: "crash", is_healthy: false, has_packaged_unit: false, parts: &[CRASH] },
];

/// No implied check covers the time zone, the group or the sudo rule.
const BASE: Part = Part {
    config: r#"
package_update: false
package_upgrade: false
timezone: Asia/Tokyo
groups: [audit]
users: [{name: ann, groups: [audit], sudo: 'ALL=(ALL) NOPASSWD:ALL', ssh_authorized_keys: [KEY]}]
mounts: [[tmpfs, /srv/cache, tmpfs, size=1m, '0', '0']]
bootcmd: [sleep 0.1, echo booted >/run/booted]
runcmd:
- echo first entry >>/witness/runs; sleep 0.1; echo one >/opt/one
- echo second entry >>/witness/runs; sleep 0.1; echo two >/opt/two
"#,
    expectations: r#"
expect 'the time zone is wrong' test "$(date +%Z)" = JST
expect 'ann is not in audit' sh -c 'id -Gn ann | grep -w audit'
expect 'ann cannot use sudo' sudo -l -U ann /bin/true
has /home/ann/.ssh/authorized_keys 'KEY'
expect 'the cache is not mounted' mountpoint /srv/cache
expect 'sshd cannot start' sh -c 'mkdir -p /run/sshd && sshd -t'
has /run/booted booted
has /etc/app.conf 'size = 3'
has /opt/steps/generated output
has /opt/script done
has /opt/one one
has /opt/two two
"#,
};

const FILES: &[(&str, &str)] = &[
    ("write_files/etc/app.conf", "size = 3\n"),
    (
        "write_files/opt/steps/generated",
        "#!/bin/sh\necho generator >>/witness/runs; sleep 0.2; printf 'out%s' put\n",
    ),
    ("write_files/opt/steps/generated.stat", "execute: remote\n"),
    (
        "write_files/opt/steps/script",
        "#!/bin/sh\necho script >>/witness/runs; sleep 0.2; echo done >/opt/script\n",
    ),
    ("write_files/opt/steps/script.stat", "permissions: 0755\nruncmd: true\n"),
];

const DEFERRED_FILE: Part = Part {
    config: "write_files: [{path: /home/ann/notes, owner: 'ann:ann', content: hello}]",
    expectations: "has /home/ann/notes hello",
};

const PACKAGE: Part = Part {
    config: "packages: [app]",
    expectations: "expect 'app is not installed' sh -c 'dpkg -s app | grep \"ok installed\"'",
};

const NO_PACKAGE: Part =
    Part { config: "packages: [app, absent]", expectations: "echo 'absent is not installed'" };

const REBOOT: Part = Part {
    config: "package_reboot_if_required: true
bootcmd: [cloud-init-per once flag touch /run/reboot-required]",
    expectations: "",
};

const SERVICE: Part = Part {
    config: r#"
write_files:
- path: /etc/systemd/system/web.service
  content: "[Service]\nExecStart=/usr/bin/python3 -m http.server 8000\n[Install]\nWantedBy=multi-user.target\n"
runcmd: [systemctl enable --now web]
pilotlight: {checks: [{http: 'http://127.0.0.1:8000/', within: 15s}]}
"#,
    expectations: "expect 'web does not answer' curl -sf http://127.0.0.1:8000/",
};

/// It is only started, so after a reboot nothing shows that it ever crashed.
const CRASH: Part = Part {
    config: r#"
write_files:
- path: /etc/systemd/system/crash.service
  content: "[Service]\nExecStart=/bin/sh -c 'sleep 1; touch /witness/crashed; exit 1'\n"
runcmd: [systemctl start crash]
"#,
    expectations: "
expect 'crash.service has crashed' test ! -e /witness/crashed
expect 'crash.service is about to crash' sh -c '! systemctl is-active crash'",
};

impl Scenario {
    pub fn guest(&self, image: &Image) -> Guest {
        let with_key = |text: &str| text.replace("KEY", &ssh_key(1));
        let project = Project::new(FILES);
        project.write("config/cloud-config.yaml", with_key(BASE.config));
        let mut expectations = with_key(BASE.expectations);
        let mut modules = Vec::new();
        for (index, part) in
            self.parts.iter().chain(image.can_defer.then_some(&DEFERRED_FILE)).enumerate()
        {
            project.write(&format!("config/cloud.d/part{index}/cloud-config.yaml"), part.config);
            modules.push(format!("part{index}"));
            expectations += &format!("{}\n", part.expectations);
        }
        let built = project.build(&["--agent", "baked", "--modules", &modules.join(":")]);

        let guest = Guest::from(&image.recipe);
        guest.seed(built.bytes()).bake_agent("/usr/bin");
        if self.has_packaged_unit {
            guest.enable_packaged_agent();
        }
        if self.parts.iter().any(|part| part.config.starts_with("packages:")) {
            guest.offer_packages(&["app"]);
            guest.put("/etc/apt/sources.list", "deb [trusted=yes] file:/srv/repo ./\n", 0o644);
        }
        // After a kill, some versions of cloud-init never say that they have ended.
        guest.put("/etc/pilotlight/agent.conf", "PILOTLIGHT_WAIT_TIMEOUT=20\n", 0o644);
        let early = "[Unit]\nDefaultDependencies=no\n";
        guest.put("/etc/systemd/system/probe.service.d/early.conf", early, 0o644);
        guest.put("/expectations", expectations, 0o644);
        guest.put("/usr/local/sbin/probe", include_str!("../../../guest/campaign/inspect"), 0o755);
        guest
    }
}
