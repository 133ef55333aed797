//! cloud-init unpacks each compressed form.

use super::guest_for;
use pilotlight_tests::guest::Guest;
use pilotlight_tests::project::Project;

fn large() -> String {
    "a line that compresses well, é\n".repeat(12_000)
}

fn project() -> Project {
    Project::new(&[("write_files/opt/large", &large())])
}

#[test]
fn gzip_and_mime_boot() {
    for provider in ["aws", "digitalocean"] {
        let guest = guest_for(&project(), &["--provider", provider]);
        guest.boot(&[]).assert_cloud_init_is_clean();
        assert_eq!(guest.text("/opt/large"), large());
    }
}

/// Only the Hetzner datasource undoes the base64, so its decoder is called directly.
#[test]
fn the_hetzner_form_passes_that_datasources_decoder() {
    let guest = Guest::container();
    guest.put("/packed", project().build(&["--provider", "hetzner"]).bytes(), 0o600);
    guest.seed(b"").shell(
        "python3 -c 'from cloudinit.sources.DataSourceHetzner import hc_helper, util; import sys
decode = getattr(util, \"maybe_b64decode\", None) or hc_helper.maybe_b64decode
sys.stdout.buffer.write(decode(open(\"/packed\", \"rb\").read()))' >/var/lib/cloud/seed/nocloud/user-data",
    );
    guest.boot(&[]).assert_cloud_init_is_clean();
    assert_eq!(guest.text("/opt/large"), large());
}

#[test]
fn text_that_looks_like_mail_arrives() {
    let mail = "MIME-Version: 1.0\n\né 😀\n";
    let guest = guest_for(&Project::new(&[("write_files/opt/mail", mail)]), &[]);
    guest.boot(&[]).assert_cloud_init_is_clean();
    assert_eq!(guest.text("/opt/mail"), mail);

    // `check` warns of such a file, if it does not go through `build`.
    let as_it_is =
        "#cloud-config\nwrite_files: [{path: /opt/mail, content: 'MIME-Version: 1.0 😀'}]\n";
    let guest = Guest::container();
    guest.seed(as_it_is.as_bytes()).boot(&[]);
    assert_eq!(guest.text("/opt/mail"), r"MIME-Version: 1.0 \U0001f600");
}
