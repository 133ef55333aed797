//! What `check` finds inside the files that a config delivers.

use super::*;
use pilotlight_tests::contents::{self, Format};
use pilotlight_tests::messages::delivering;

/// Lines count from the file's own first, and `rest` is more cloud-config.
#[track_caller]
fn inside(path: &str, content: &str, rest: &str, arguments: &[&str]) -> String {
    let found = judge(format!("{}{rest}\n", delivering(path, content)).as_bytes(), arguments);
    let shifted = |finding: &str| {
        let (line, what) = finding.split_once(' ')?;
        Some(format!("{} {what}", line.parse::<i32>().ok()? - 5))
    };
    found.split(", ").filter_map(shifted).collect::<Vec<_>>().join(", ")
}

#[track_caller]
fn table(path: &str, rows: &[(&str, &str)]) {
    for (content, expected) in rows {
        assert_eq!(inside(path, content, "", &[]), *expected, "{path}: {content}");
    }
}

#[test]
fn each_format_is_judged_at_the_authors_own_line() {
    use contents::{NETPLAN, SHELL, SSHD, SUDOERS, UNIT};
    // The hint makes `sh` sure to be dash.
    let debian = "apt: {preserve_sources_list: true}";
    for Format { path, valid, invalid, unknown } in [SSHD, SUDOERS, UNIT, NETPLAN, SHELL] {
        for content in valid {
            assert_eq!(inside(path, content, debian, &[]), "", "{content}");
        }
        for (contents, severity) in [(invalid, "error"), (unknown, "warning")] {
            for content in contents {
                let found = inside(path, content, debian, &[]);
                let start = format!("{} {severity} ", content.lines().count());
                assert!(found.starts_with(&start) && !found.contains(", "), "{content}: {found}");
            }
        }
    }
}

#[test]
fn data() {
    table(
        "/etc/docker/daemon.json",
        &[
            ("{\"a\": [1]}", ""),
            ("{\n\"a\": 1,\n}", "3 error bad-syntax"),
            ("// why\n{}", "1 error bad-syntax"),
        ],
    );
    table(
        "/etc/app/settings.json",
        &[("// why\n{}", ""), ("{\"port\": ${PORT}}", ""), ("{'a': 1}", "1 error bad-syntax")],
    );
    table(
        "/etc/app.toml",
        &[
            ("[a.\"b c\"]\nd = 1", ""),
            ("[a]\nb = c", "2 error bad-syntax"),
            ("a = 1\na = 2", "2 error bad-syntax"),
        ],
    );
    table(
        "/etc/app.yml",
        &[
            ("a: !secret b\n---\n? [c]\n: d", ""),
            ("a: {{ b }}: c", ""),
            ("a: 1\nb: c: d", "2 error bad-syntax"),
        ],
    );
}

#[test]
fn lines_of_tables() {
    let wrong = "1 error bad-syntax";
    table(
        "/etc/cron.d/job",
        &[
            ("MAILTO = \"\"\n*/5 1-3,7 * jan Mon-Fri root date +\\%F\n@reboot root a", ""),
            ("0 24 * * * root a", wrong),
            ("* * * * root a", wrong),
            ("0 3 * * * /usr/bin/backup now", wrong),
            ("0 3 * * * certbot -q renew", wrong),
            ("0 3 * * * cd /srv && make", wrong),
            ("@daily TZ=UTC report", wrong),
            ("0 3 * * * backup -n report\n@daily git git gc", ""),
            ("@sometimes root a", wrong),
            ("0 3 * * * root tar cf $(date +%F)", wrong),
        ],
    );
    table("/var/spool/cron/crontabs/root", &[("0 3 * * * /usr/bin/backup now", "")]);
    table(
        "/etc/fstab",
        &[
            ("# why\nLABEL=a /a ext4 defaults,nofail 0 2\n/swap none swap sw", ""),
            ("LABEL=a /a ext4 defaults, nofail 0 2", wrong),
            ("LABEL=a a ext4 defaults", wrong),
            ("/dev/a /a", wrong),
        ],
    );
    table(
        "/etc/sysctl.d/a.conf",
        &[
            ("; why\nnet.ipv4.ip_forward=1\n-a.*.b = 1 2\n-a.b", ""),
            ("vm.swappiness 10", wrong),
            ("sysctl -w a.b=1", wrong),
        ],
    );
    table(
        "/etc/tmpfiles.d/a.conf",
        &[
            ("d /run/a 0755 a a -\nL+ %h/a - - - - /b", ""),
            ("d run/a", wrong),
            ("/run/a 0755", wrong),
            ("d /run/a a a", wrong),
        ],
    );
}

#[test]
fn a_name_that_its_reader_passes_over() {
    table("/etc/sudoers.d/ann.conf", &[("ann ALL=ALL", "-2 error ignored")]);
    table("/etc/ssh/sshd_config.d/own", &[("UseDNS no", "-2 warning ignored")]);
}

#[test]
fn a_file_that_is_filled_in_later_is_judged_on_what_is_known() {
    let (path, content) = ("/etc/ssh/sshd_config.d/a.conf", "Port THE_PORT\nUseDNS never");
    assert_eq!(inside(path, content, "", &[]), "1 error bad-syntax, 2 error bad-syntax");
    assert_eq!(
        inside(path, content, &format!("runcmd: [sed -i s/THE_PORT/22/ {path}]"), &[]),
        "2 warning bad-syntax"
    );

    let files = [
        (
            "write_files/etc/ssh/sshd_config.d/a.conf",
            "$BLOCK\nPort $UNSET\nMaxSessions $SET\nUseDNS never\n",
        ),
        ("write_files/etc/ssh/sshd_config.d/a.conf.stat", "envsubst: true"),
        ("write_files/etc/made.json", "#!/bin/sh\necho {\n"),
        ("write_files/etc/made.json.stat", "execute: remote"),
    ];
    let project = Project::new(&files).env("BLOCK", "UsePAM yes\nPrintMotd no").env("SET", "many");
    let expected = [
        "a.conf:2 warning unset-variable",
        "a.conf:3 error bad-syntax",
        "a.conf:4 error bad-syntax",
    ];
    assert_eq!(findings(&project, &["config"]), expected);
}

const APP: &str = "/etc/systemd/system/app.service";

#[test]
fn units_that_commands_start_and_enable() {
    let unit = |first: &str, last: &str| {
        format!("[Unit]\n{first}\n[Service]\nExecStart=/bin/true\n[Install]\n{last}")
    };
    let (late, usual) = ("After=cloud-final.service", "WantedBy=multi-user.target");
    for (first, last, command, expected) in [
        ("", usual, "enable --now app", ""),
        ("", "", "enable app", "6 error not-enabled"),
        ("", "", "start app", ""),
        (late, "WantedBy=cloud-init.target", "enable --now app.service", "7 error deadlock"),
        (late, "WantedBy=cloud-init.target", "enable --now --no-block app", ""),
        (late, usual, "enable app", "2 error ordering-cycle"),
        ("After=multi-user.target", usual, "enable --now app", ""),
        ("Before=sysinit.target", usual, "enable app", "2 error ordering-cycle"),
        ("Before=docker.service", usual, "enable app", ""),
    ] {
        assert_eq!(
            inside(APP, &unit(first, last), &format!("runcmd: [systemctl {command}]"), &[]),
            expected,
            "{first} {command}"
        );
    }
    table(
        APP,
        &[
            ("[Unit]\nDescription=a\n[Service]\nUser=a", "1 error bad-syntax"),
            ("[Service]\nExecStart=/bin/a >/log", "2 warning bad-syntax"),
        ],
    );
    table(
        "/etc/systemd/system/a.timer",
        &[("[Timer]\nOnCalendar=daily", ""), ("[Timer]\nPersistent=yes", "1 error bad-syntax")],
    );
    table(
        "/etc/systemd/system/a.service.d/b.conf",
        &[
            ("[Service]\nExecStart=\nExecStart=/a", ""),
            ("[Service]\nExecStart=/a", "2 warning bad-syntax"),
        ],
    );
}

#[test]
fn a_program_that_cannot_run_from_where_it_lies() {
    let flatcar = ["--target", "ignition"];
    assert_eq!(
        inside(APP, "[Service]\nExecStart=/etc/app/run", "", &flatcar),
        "2 error missing-program"
    );
    assert_eq!(inside(APP, "[Service]\nExecStart=/bin/bash /etc/app/run", "", &flatcar), "");
    table(
        APP,
        &[
            ("[Service]\nExecStart=/etc/app/run", ""),
            ("[Service]\nExecStart=/tmp/a\nPrivateTmp=yes", "2 error missing-program"),
        ],
    );
    let coreos = "#cloud-config\ncoreos:\n  units:\n  - name: a.service\n    content: |\n      [Service]\n      ExecStart=/etc/a\n";
    assert_eq!(judge(coreos.as_bytes(), &flatcar), "7 error missing-program");
}

#[test]
fn sshd_keeps_the_first_value() {
    let drop_in = |name: &str, content: &str, rest: &str| {
        inside(&format!("/etc/ssh/sshd_config.d/{name}"), content, rest, &[])
    };
    assert_eq!(
        drop_in("99-a.conf", "PasswordAuthentication no", "ssh_pwauth: true"),
        "1 error overridden"
    );
    assert_eq!(drop_in("01-a.conf", "PasswordAuthentication no", "ssh_pwauth: true"), "");
    assert_eq!(drop_in("99-a.conf", "PasswordAuthentication no", "ssh_pwauth: false"), "");
    assert_eq!(
        drop_in(
            "99-a.conf",
            "UseDNS no",
            "- {path: /etc/ssh/sshd_config.d/10-b.conf, content: UseDNS yes}"
        ),
        "1 warning overridden"
    );
    assert_eq!(
        drop_in("a.conf", "Port 2200", "runcmd: [systemctl restart ssh]"),
        "1 warning overridden"
    );
    assert_eq!(
        drop_in(
            "a.conf",
            "Port 2200",
            "runcmd: [systemctl daemon-reload, systemctl restart ssh.socket]"
        ),
        ""
    );
}

#[test]
fn more_lines_and_units() {
    table("/etc/sudoers.d/README.md", &[("Put each team's rules here.", "")]);
    table("/etc/telegraf/a.toml", &[("interval = $INTERVAL", "")]);
    table(
        "/etc/fstab",
        &[("proc proc proc defaults 0 0", ""), ("/dev/sdd /d defaults 0 2", "1 error bad-syntax")],
    );
    table("/etc/tmpfiles.d/a.conf", &[("y /a", "1 warning unknown-keyword")]);
    let mount = "[Mount]\nWhat=/dev/sdb\nWhere=/mnt/data";
    table("/etc/systemd/system/mnt-data.mount", &[(mount, "")]);
    table("/etc/systemd/system/data.mount", &[(mount, "3 error bad-syntax")]);
    table(
        "/etc/systemd/system/a.timer",
        &[
            ("[Timer]\nOnCalendar=every day", "2 error bad-syntax"),
            ("[Timer]\nOnCalendar=mon..fri 03:00 Europe/Berlin", ""),
        ],
    );
    let unit = |content: &str, commands: &str| {
        inside("/etc/systemd/system/a.service", content, commands, &[])
    };
    let (plain, late) = (
        "[Service]\nExecStart=/bin/true",
        "[Unit]\nAfter=cloud-final.service\n[Service]\nExecStart=/bin/true",
    );
    assert_eq!(
        unit(plain, "runcmd: [cat /install >>/etc/systemd/system/a.service, systemctl enable a]"),
        ""
    );
    assert_eq!(unit(late, "runcmd: [service a start]"), "5 error deadlock");
}

#[test]
fn a_service_needs_more_than_the_commands_around_its_own() {
    for key in ["ExecStartPre", "ExecStartPost", "ExecStopPost"] {
        assert_eq!(
            inside(APP, &format!("[Service]\n{key}=/bin/true"), "", &[]),
            "1 error bad-syntax"
        );
    }
}
