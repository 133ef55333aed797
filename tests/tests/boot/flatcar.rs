//! The real Ignition provisions a stand-in for Flatcar, which then boots.

use super::REPORT;
use pilotlight_tests::guest::Guest;
use pilotlight_tests::project::{Project, Run, ssh_key};
use pilotlight_tests::{assert_contains, assert_lacks, repository};

const SENTINEL: (&str, &str) =
    ("sentinel", "cat /run/cluster-api/bootstrap-success.complete 2>/dev/null");

pub fn convert(config: &str, arguments: &[&str]) -> Run {
    Project::new(&[]).run_with_input(
        &[&["build", "-", "--target", "ignition"], arguments].concat(),
        config.as_bytes(),
    )
}

fn worker(kubeadm_status: u8, arguments: &[&str]) -> Guest {
    let guest = Guest::flatcar(&convert(
        &std::fs::read_to_string(repository("examples/worker.yaml")).unwrap(),
        arguments,
    ));
    guest.put(
        "/opt/bin/kubeadm",
        format!("#!/bin/sh\ncat \"$3\" >>/opt/kubeadm-saw\nexit {kubeadm_status}\n"),
        0o755,
    );
    guest
}

#[test]
fn a_worker_joins_once_and_runs_bootcmd_at_each_boot() {
    for agent in ["none", "embed"] {
        let guest = worker(0, &["--agent", agent]);
        guest.metadata("COREOS_EC2_PUBLIC_HOSTNAME=wrong\nCOREOS_EC2_HOSTNAME=w1.shop.example\nCOREOS_EC2_INSTANCE_ID=i-42\n");
        let protection = "touch /usr/a 2>/dev/null || echo read-only; cp /bin/true /etc/a; /etc/a 2>/dev/null || echo noexec";
        let seen = guest.boot(&[
            SENTINEL,
            ("protection", protection),
            ("ops", "id -nG ops; sudo -u ops sudo -n id -u"),
        ]);
        assert_eq!((&*seen["failed-units"], &*seen["protection"]), ("", "read-only\nnoexec"));
        assert_eq!((&*seen["sentinel"], &*seen["ops"]), ("success", "ops docker adm\n0"));

        let seen =
            guest.boot(&[("config", "stat -c %a /run/kubeadm/*; grep name: /run/kubeadm/*")]);
        assert_eq!(
            (&*seen["failed-units"], &*seen["config"]),
            ("", "640\n  name: 'w1.shop.example'")
        );
        assert_eq!(guest.text("/opt/kubeadm-saw").matches("name: 'w1.shop.example'\n").count(), 1);
        assert_eq!(guest.text("/var/log/boots"), "i-42\ni-42\n");
        assert_eq!(guest.text("/var/log/shop/joined"), "w1\n");
    }
}

#[test]
fn a_failed_join_is_a_failed_node_whatever_follows_it() {
    let guest = worker(3, &["--agent", "baked"]);
    let seen = guest.bake_agent("/opt/bin").boot(&[SENTINEL, REPORT]);
    let report = seen.json("report");
    assert_eq!((&*seen["sentinel"], &report["verdict"]), ("", &"failed".into()));
    let runcmd =
        report["steps"].as_array().unwrap().iter().find(|step| step["name"] == "runcmd").unwrap();
    assert_eq!(runcmd["exit_code"], 3);
    assert_eq!(guest.text("/var/log/shop/joined"), "guest\n");

    let guest = worker(3, &[]);
    for _ in 0..2 {
        let seen = guest.boot(&[SENTINEL]);
        assert_eq!((&*seen["sentinel"], &*seen["failed-units"]), ("", "pilotlight-main.service"));
    }
    assert_eq!(guest.text("/opt/kubeadm-saw").matches("JoinConfiguration").count(), 1);
}

#[test]
fn nothing_runs_with_a_value_that_is_missing_or_unsafe() {
    for agent in ["none", "embed"] {
        let guest = worker(0, &["--agent", agent]);
        let seen = guest.metadata("COREOS_EC2_HOSTNAME=$(reboot)\n").boot(&[]);
        assert_contains(&seen["journal"], "this node has no usable full_hostname");
        assert_contains(&seen["failed-units"], "pilotlight-main.service");
        assert!(
            !guest.changed("/opt/kubeadm-saw").exists()
                && !guest.changed("/var/log/boots").exists()
        );
    }
}

#[test]
fn first_boot_run_files_leave_no_copy() {
    let guest = worker(0, &["--first-boot-run-files"]);
    let search = "grep -rlsE '0123456789abcdef$|MDEyMzQ1Njc4OWFiY2Rl|EyMzQ1Njc4OWFiY2RlZ|xMjM0NTY3ODlhYmNkZW' /etc/tmpfiles.d /var/lib/pilotlight /run/kubeadm";
    let seen = guest.boot(&[SENTINEL, ("token", search)]);
    assert_eq!(
        (&*seen["sentinel"], &*seen["token"]),
        ("success", "/run/kubeadm/kubeadm-join-config.yaml")
    );
    assert_contains(&guest.text("/opt/kubeadm-saw"), "name: 'guest'");
    let seen = guest.boot(&[("token", search)]);
    assert_eq!((&*seen["failed-units"], &*seen["token"]), ("", ""));
}

#[test]
fn one_directory_gives_the_same_node_under_cloud_init_and_ignition() {
    let example = repository("examples/web");
    let files = "/etc/motd.d/role /etc/nginx/conf.d/site.conf /etc/sysctl.d/60-web.conf /etc/web/* /opt/web/* /srv/www/*";
    let describe = format!(
        "stat -c '%n %U:%G %a' /srv/www {files}; cat {files}; getent passwd web | cut -d: -f5-; resolvectl dns | head -n 1"
    );
    let mut nodes = Vec::new();
    for agent in ["none", "embed"] {
        let build = |target: &str| {
            let arguments = [
                "--skip",
                "packages",
                "--env",
                "REGION=fsn1",
                "--agent",
                agent,
                "--target",
                target,
            ];
            Project::new(&[]).run(&[&["build", example.to_str().unwrap()], &arguments[..]].concat())
        };
        let debian = Guest::container();
        debian.seed(build("cloud-config").bytes());
        nodes.extend(
            [debian, Guest::flatcar(&build("ignition"))]
                .map(|guest| guest.boot(&[("node", &describe)])["node"].clone()),
        );
    }
    for expected in
        ["/etc/web/uplink.env web:web 640\n", "Served over uplink7 from fsn1\n", "9.9.9.9 1.1.1.1"]
    {
        assert_contains(&nodes[0], expected);
    }
    for node in &nodes {
        assert_eq!(node, &nodes[0]);
    }
}

#[test]
fn the_other_keys_take_effect() {
    let config = format!(
        r#"#cloud-config
fqdn: db.shop.example
manage_etc_hosts: true
timezone: Asia/Tokyo
ssh_pwauth: false
ssh_authorized_keys: [{key}]
user: {{groups: [ops]}}
users:
- {{name: ann, primary_group: users, expiredate: 2040-01-02, inactive: 5, plain_text_passwd: hunter2, lock_passwd: false}}
- bob
chpasswd: {{users: [{{name: bob, type: RANDOM}}]}}
mounts: [[tmpfs, /srv/my-data, tmpfs, size=1m]]
write_files:
- {{path: /tmp/a b, content: tmp, owner: ann, permissions: '0600'}}
- {{path: '/run/it''s 100%', content: run}}
- {{path: /srv/my-data/f, content: deferred, defer: true}}
- {{path: /opt/setuid, owner: 'bob:bob', permissions: '4750'}}
- {{path: /etc/os-release, content: "MINE=1\n", append: true}}
- {{path: /opt/fetched, source: {{uri: 'file:///etc/hostname'}}}}
- {{path: /opt/fallback, content: inline, source: {{uri: 'file:///absent'}}}}
runcmd:
- cd /opt; A=1
- for word in a b; do
- echo "$word$A"
- done >loop
- cat >>loop <<END
- END
- [sh, -c, 'echo "$0" >>loop', "it's $HOME"]
- systemd-run --wait -q -p After=multi-user.target true
final_message: up after $UPTIME
"#,
        key = ssh_key(1)
    );
    let guest = Guest::flatcar(&convert(&config, &[]));
    let seen = guest.boot(&[
        ("system", "hostname; hostname -f; date +%Z; mkdir -p /run/sshd; sshd -T | grep ^passwordauth; findmnt -no FSTYPE /srv/my-data"),
        ("accounts", "id -nG core | xargs -n1 | sort | xargs; id -gn ann; getent shadow ann | cut -d: -f7,8; getent shadow bob | cut -d: -f3"),
        ("password", "getent shadow ann | cut -d: -f2 | perl -lne 'print crypt(\"hunter2\", $_) eq $_'"),
        ("keys", "cat ~core/.ssh/authorized_keys.d/ignition"),
        ("files", "stat -c '%U %a' '/tmp/a b' /opt/setuid; awk 1 '/tmp/a b' /run/it* /srv/my-data/f /opt/{fetched,fallback}; grep -cE '^(ID|MINE)=' /etc/os-release"),
    ]);
    assert_eq!(seen["failed-units"], "");
    assert_eq!(seen["system"], "db\ndb.shop.example\nJST\npasswordauthentication no\ntmpfs");
    assert_eq!(seen["accounts"], "core docker ops wheel\nusers\n5:25568\n0");
    assert_eq!((&*seen["password"], &seen["keys"]), ("1", &ssh_key(1)));
    assert_eq!(seen["files"], "ann 600\nbob 4750\ntmp\nrun\ndeferred\ndb\ninline\n2");
    assert_eq!(guest.text("/opt/loop"), "a1\nb1\nit's $HOME\n");
    assert_contains(&seen["console"], "The password of bob is");
    assert_lacks(&seen["journal"], "The password of");
    assert!(
        seen["journal"]
            .split("up after ")
            .nth(1)
            .unwrap()
            .starts_with(|c: char| c.is_ascii_digit())
    );
}

#[test]
fn coreos_units_start_in_order_with_their_addresses() {
    let config = r#"#cloud-config
coreos:
  units:
  - name: z.service
    command: start
    content: "[Service]\nType=oneshot\nExecStart=sh -c 'sleep 1; echo z $private_ipv4 >>/opt/order'\n"
  - name: a.service
    runtime: true
    command: start
    content: "[Service]\nType=oneshot\nEnvironmentFile=/etc/environment\nExecStart=sh -c 'echo a ${COREOS_PUBLIC_IPV4} >>/opt/order'\n"
"#;
    let guest = Guest::flatcar(&convert(config, &["--agent", "baked"]));
    guest.bake_agent("/usr/bin");
    for _ in 0..2 {
        assert_eq!(guest.boot(&[REPORT]).json("report")["verdict"], "succeeded");
    }
    assert_eq!(guest.text("/opt/order"), "z 192.0.2.2\na 192.0.2.2\n".repeat(2));
}

#[test]
fn power_state_comes_last() {
    let guest = Guest::flatcar(&convert(
        "#cloud-config\npower_state: {mode: poweroff, delay: 30, condition: test -e /opt/ready}\nruncmd: [touch /opt/ready]",
        &[],
    ));
    assert_contains(
        &guest.boot(&[("timer", "systemctl list-timers 'pilotlight-*' --no-legend")])["timer"],
        "29min",
    );
}

#[test]
fn cloud_init_fills_the_placeholders_that_we_hand_back() {
    let template = "## template: jinja\n#cloud-config\nwrite_files:\n- path: /opt/f\n  content: |\n    {{ local_hostname }} {% raw %}{{ a }} {% b %} ${#c}{% endraw %}.\n";
    let guest = Guest::container();
    guest.bake_agent("/usr/bin");
    guest.seed(
        Project::new(&[])
            .run_with_input(&["build", "-", "--agent", "baked"], template.as_bytes())
            .bytes(),
    );
    guest.boot(&[]).assert_cloud_init_is_clean();
    assert_eq!(guest.text("/opt/f"), "node-1 {{ a }} {% b %} ${#c}.\n");
}

#[test]
fn a_random_seed_is_applied_as_cloud_init_applies_it() {
    let config = |command: &str| {
        format!(
            "#cloud-config\nrandom_seed: {{file: \"/opt/it's/seed\", data: AAEK, encoding: b64, {command}}}\n"
        )
    };
    let copy = config("command: [sh, -c, 'cp \"$RANDOM_SEED_FILE\" /opt/copy']");
    let with_cloud_init = Guest::container();
    with_cloud_init.seed(copy.as_bytes());
    for guest in [Guest::flatcar(&convert(&copy, &[])), with_cloud_init] {
        guest.boot(&[]);
        assert_eq!([guest.read("/opt/it's/seed"), guest.read("/opt/copy")], [b"\0\x01\n"; 2]);
    }
    for (required, failed) in [(false, false), (true, true)] {
        let absent = config(&format!("command: [pollinate], command_required: {required}"));
        let seen = Guest::flatcar(&convert(&absent, &[])).boot(&[]);
        assert_eq!(seen["failed-units"].contains("pilotlight-early.service"), failed);
    }
}
