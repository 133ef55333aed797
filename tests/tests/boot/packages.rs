//! What `packaging/build` makes, used where there is no checkout.

use pilotlight_tests::guest::Guest;
use pilotlight_tests::programs::{output_of, pilotlight};
use pilotlight_tests::project::Project;
use pilotlight_tests::{assert_contains, repository};
use std::process::Command;

const EXAMPLE: &str = "/usr/share/doc/pilotlight/examples/web";

#[test]
fn each_package_does_the_main_job_in_a_clean_guest() {
    let project = Project::new(&[]);
    output_of(
        Command::new(repository("packaging/build"))
            .arg(project.path("dist"))
            .env("PILOTLIGHT_BINARIES", pilotlight().parent().unwrap())
            .env("DPKG_DEB_COMPRESSOR_LEVEL", "0"),
    );
    output_of(
        Command::new("unsquashfs")
            .args(["-q", "-d", "sysext", "dist/pilotlight-agent.raw"])
            .current_dir(project.path(".")),
    );
    let with_packages = || {
        let guest = Guest::container();
        for entry in project.path("dist").read_dir().unwrap().map(Result::unwrap) {
            guest.put(
                &format!("/dist/{}", entry.file_name().display()),
                std::fs::read(entry.path()).unwrap(),
                0o644,
            );
        }
        guest
    };
    let seed = "--skip packages --target nocloud -o /var/lib/cloud/seed/nocloud";
    let succeeds = |guest: &Guest| {
        assert_eq!(guest.boot(&[super::REPORT]).json("report")["verdict"], "succeeded")
    };

    let debs = with_packages();
    let said = debs.shell(&format!(
        "cd /dist; sha256sum -c SHA256SUMS; dpkg -i *.deb; systemd-tmpfiles --create pilotlight-agent.conf; test -d /etc/pilotlight
        systemd-analyze verify pilotlight-agent.service pilotlight-server.service
        zcat /usr/share/man/man1/pilotlight-{{pve-apply,agent-wait}}.1.gz
        . /usr/share/bash-completion/completions/pilotlight; COMP_WORDS=(pilotlight ex) COMP_CWORD=1
        _pilotlight pilotlight ex pilotlight; echo \"completes to $COMPREPLY\"
        pilotlight build {EXAMPLE} --agent embed {seed}; dpkg --purge pilotlight pilotlight-agent"
    ));
    for part in ["take\\-over", "PILOTLIGHT_WAIT_TIMEOUT", "completes to explain"] {
        assert_contains(&said, part);
    }
    succeeds(&debs);

    let tarball = with_packages();
    tarball.shell(&format!("tar -xf /dist/*.tar.gz -C /usr --strip-components=1; pilotlight build {EXAMPLE} --agent baked {seed}"));
    succeeds(&tarball);

    // A container cannot mount the image, so its content is merged as a directory.
    let sysext = Guest::container();
    sysext.put("/opt/extension/.keep", "", 0o644);
    output_of(
        Command::new("cp")
            .arg("-r")
            .arg(project.path("sysext/usr"))
            .arg(sysext.changed("/opt/extension")),
    );
    let merge = "mount -t tmpfs none /mnt; mount --make-shared /mnt; cd /mnt; mkdir -p usr/lib var/lib/extensions
        cp -r /opt/extension var/lib/extensions/pilotlight-agent; printf 'ID=flatcar\\nSYSEXT_LEVEL=1.0\\n' >usr/lib/os-release
        systemd-sysext --root=/mnt --no-reload merge; /mnt/usr/bin/pilotlight-agent --version";
    assert_contains(&sysext.shell(merge), "pilotlight-agent 0.");
}
