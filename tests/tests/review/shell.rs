//! What `check` finds in commands and scripts.

use super::*;

#[test]
fn syntax_is_judged_across_entries() {
    passes("runcmd: ['if a; then', b, fi]");
    finds("runcmd:\n- a\n- if b; then\n- c", "4 error shell-syntax");
    finds("bootcmd:\n- |\n  a\n  done", "5 error shell-syntax");
    finds("runcmd:\n- |\n  cat <<END\n    END", "4 warning shell-syntax");
    finds("runcmd:\n- sed \"s/ #a/b/\" c", "3 error cut-by-comment");
    passes("runcmd:\n- 'sed \"s/ #a/b/\" c' # why");
    assert_eq!(judge(b"#!/bin/sh\nunpack\nexit 0\n)( \0\xff", &[]), "");
    finds("runcmd:\n- exit_code=0\n- fi", "4 error shell-syntax");
}

#[test]
fn bash_only_syntax_depends_on_the_image() {
    let config = "runcmd: ['[[ -d /a ]] || source /b']\n";
    finds(config, "2 warning bash-only, 2 warning bash-only");
    finds(
        &format!("{config}apt: {{preserve_sources_list: true}}"),
        "2 error bash-only, 2 error bash-only",
    );
    passes(&format!("{config}bootcmd: [dnf makecache]"));
    passes("runcmd: [[bash, -c, '[[ -d /a ]] || source /b']]");
    assert_eq!(judge(format!("#cloud-config\n{config}").as_bytes(), &["--target", "ignition"]), "");
    assert_eq!(judge(b"#!/usr/bin/env bash\na=(b)\n", &[]), "");
}

#[test]
fn home_is_not_set() {
    finds("runcmd: [a, mkdir -p $HOME/.kube]", "2 error no-home");
    finds("runcmd: [git config --global a b]", "2 warning no-home");
    passes("runcmd: [sudo -u ann git config --global a b]");
    finds("runcmd: [sudo -u ann true, git config --global a b]", "2 warning no-home");
    finds("runcmd: [sudo -u ann cp a $HOME/]", "2 error no-home");
    finds("runcmd:\n- git config --global a b\n- cp a $HOME/", "4 error no-home");
    assert_eq!(judge(b"#!/bin/sh\ncp a $HO\\\nME/\n", &[]), "2 error no-home");
    passes("runcmd: [export HOME=/root, mkdir -p $HOME/.kube]");
    passes("runcmd: [\"su ann -c 'ls $HOME/a'\", 'ls ${HOME:-/root} $HOME_DIR']");
    assert_eq!(judge(b"#!/bin/bash\nJAVA_HOME=/a\necho >\"${HOME}/a\"\n", &[]), "3 error no-home");
}

#[test]
fn a_failure_that_nobody_would_notice_and_one_by_accident() {
    let config = b"#cloud-config\nruncmd:\n- curl https://a.test | sh\n- '[ -f /a ] && b'\n";
    assert_eq!(judge(config, &[]), "3 warning hidden-failure, 4 warning last-status");
    assert_eq!(judge(config, &["--agent", "baked"]), "");
    let script = b"#!/bin/sh\nif a; then curl https://a.test | sh; fi\n[ -f /a ] && b\n";
    assert_eq!(
        judge(script, &["--agent", "baked"]),
        "2 warning hidden-failure, 3 warning last-status"
    );
    assert_eq!(
        judge(
            b"#!/bin/bash\nset -eo pipefail\ncurl https://a.test | sh\nif [ -f /a ]; then b; fi\n",
            &[]
        ),
        ""
    );
}

#[test]
fn a_write_to_flatcars_read_only_usr() {
    for (command, expected) in [
        ("curl -fsSLo /usr/local/bin/a https://a.test", "2 error unwritable-path"),
        ("echo a >/usr/lib/b", "2 error unwritable-path"),
        ("if a; then cp b /bin/; fi", "2 warning unwritable-path"),
        ("cp /usr/bin/a /opt/bin/; ln -s /usr/bin/a /opt/b; tar -C /usr -cf /a b", ""),
    ] {
        let config = format!("#cloud-config\nruncmd: ['{command}']");
        assert_eq!(judge(config.as_bytes(), &["--target", "ignition"]), expected, "{command}");
        assert_eq!(judge(config.as_bytes(), &[]), "");
    }
}

#[test]
fn what_follows_an_exec_need_not_be_shell() {
    let program = "#!/bin/sh\n'''exec' python3 \"$0\"\n' '''\nprint('a')\n";
    assert_eq!(super::judge(program.as_bytes(), &[]), "");
}

#[test]
fn a_script_is_judged_by_how_it_is_run() {
    let with = |script: &str, command: &str| {
        format!(
            "write_files: [{{path: /opt/a.sh, permissions: '0755', content: {script:?}}}]\nruncmd: [{command:?}]\napt: {{conf: a}}"
        )
    };
    let sourcing = "#!/bin/sh\nsource /etc/profile\n";
    passes(&with(sourcing, "bash /opt/a.sh"));
    finds(&with(sourcing, "/opt/a.sh"), "2 error bash-only");
    finds(&with(sourcing, "docker run -v /opt/a.sh:/a alpine /a"), "2 warning bash-only");
    finds(&with("#!/bin/bash\na=(b c)\n", "sh /opt/a.sh"), "2 error bash-only");
    let copying = "#!/bin/sh\ncp a $HOME/\n";
    finds(&with(copying, "/opt/a.sh"), "2 error no-home");
    passes(&with(copying, "sudo -u ann /opt/a.sh"));
    let guarded = "#!/bin/sh\nif true; then [ -f /a ] && reboot; fi\n";
    finds(&with(guarded, "/opt/a.sh"), "2 warning last-status");
    passes(&with(guarded, "/opt/a.sh || true"));
    finds(&with("#!/usr/bin/env bash -e\ntrue\n", "/opt/a.sh"), "2 error no-shebang");
    passes(&with("#!/usr/bin/env -S bash -e\ntrue\n", "/opt/a.sh"));
}

#[test]
fn more_forms_of_shell() {
    for (script, expected) in [
        ("select a in b; do break; done", ""),
        ("later() { cloud-init status --wait; }\nlater >/dev/null &", ""),
        ("later() { cloud-init status --wait; }\nlater", "2 error deadlock"),
        ("if true; then\n  cat <<END\n  END\nfi", "3 error shell-syntax"),
        ("a=$(case b in b) echo c ;; esac)", "1 warning unchecked"),
        ("mkdir ~/.kube", ""),
    ] {
        assert_eq!(judge(format!("#!/bin/bash\n{script}\n").as_bytes(), &[]), expected, "{script}");
    }
    finds("runcmd: [mkdir ~/.kube]\napt: {conf: a}", "2 error no-home");
    finds("runcmd: [set -o pipefail]\napt: {conf: a}", "2 warning bash-only");
    finds("runcmd: [[sh, -c, 'if true; then a']]", "2 error shell-syntax");
    passes("runcmd: [[bash, -c, 'source /a']]");
    finds("runcmd:\n- echo Build #5 done > /etc/motd", "3 warning cut-by-comment");
    passes("runcmd:\n- make # and then | tee");
}
