//! The token, and whom it is sent to.

use super::*;
use pilotlight_tests::programs::output_of;
use std::process::Command;

#[test]
fn tls_is_verified_by_authority_or_fingerprint() {
    let project = Project::new(&[]);
    pilotlight_tests::server::make_certificates(project.write("vms.yaml", web("")));
    let proxmox = Proxmox::with_tls(&project.path("server.pem"), &project.path("server.key"));
    let mut openssl = Command::new("openssl");
    let shown = output_of(
        openssl
            .args(["x509", "-noout", "-fingerprint", "-sha256", "-in"])
            .arg(project.path("server.pem")),
    );
    let fingerprint = shown.trim().split_once('=').unwrap().1;
    let apply = |trust: &[&str]| proxmox.run(&project, &[&["apply", "vms.yaml"], trust].concat());

    assert_eq!(apply(&[]).said("UnknownIssuer").said("pass --ca-file").code, Some(1));
    assert_eq!(
        apply(&["--fingerprint", &"0".repeat(64)]).said("has another fingerprint").code,
        Some(1)
    );
    assert!(proxmox.cluster().requests.is_empty());
    assert_contains(apply(&["--fingerprint", fingerprint]).text(), "1 changed");
    apply(&["--ca-file", "ca.pem"]).text();
    apply(&["--insecure"]).said("warning: --insecure").text();
    assert_eq!(apply(&["--fingerprint", "abc"]).code, Some(2));
}

#[test]
fn a_bad_token_or_url_is_explained_and_not_shown() {
    let site = Site::new(&web(""));
    for (token, url, reason) in [
        ("", site.proxmox.url.as_str(), "set PVE_API_TOKEN to user@realm!id=secret"),
        ("only-hush", &site.proxmox.url, "set PVE_API_TOKEN"),
        ("a@pve!b=hush", &site.proxmox.url, "401: Unauthorized; check PVE_API_TOKEN"),
        ("a@pve!b=hush", "http://pve.invalid:8006", "plain http:// would show the token"),
        ("a@pve!b=hush", "https://root:hush@pve.invalid", "with no user or password"),
    ] {
        let mut command = site.project.command();
        let run = Run::from(
            command
                .env("PVE_API_TOKEN", token)
                .args(["pve", "plan", "vms.yaml", "-v", "--url", url])
                .output()
                .unwrap(),
        );
        assert_eq!(run.said(reason).code, Some(1));
        assert_lacks(&run.all(), "hush");
    }
}
