//! What we add to the user-data leaves the cloud's own first-boot work in place.

use super::{BAKED, REPORT, guest_with};
use pilotlight_tests::assert_contains;
use pilotlight_tests::guest::Guest;
use pilotlight_tests::project::Project;

const PATH: &str = "/var/lib/cloud/seed/nocloud/vendor-data";
const VENDOR_DATA: &str = "#cloud-config
users: [carol]
bootcmd: [echo boot >>/opt/log]
write_files:
- {path: /opt/log, content: \"file\\n\", append: true}
- {path: /opt/owned, content: deferred, owner: carol, defer: true}
runcmd: [[sh, -c, 'echo \"$0\" >>/opt/log', run it], stat -c %U /opt/owned >>/opt/log]
";

#[test]
fn vendor_data_does_what_it_does_without_us() {
    let project = Project::new(&[]);
    project.write("node.yaml", "#cloud-config\ntimezone: UTC\n");
    let built = project.run(&[&["build", "node.yaml"], BAKED].concat());
    let plain = (Guest::container(), &b"#cloud-config\ntimezone: UTC\n"[..]);
    for (guest, user_data) in
        [plain, (Guest::container(), built.bytes()), (Guest::bookworm(), built.bytes())]
    {
        guest.bake_agent("/usr/bin").seed(user_data).put(PATH, VENDOR_DATA, 0o600);
        for _ in 0..2 {
            assert_contains(&guest.boot(&[])["cloud-init"], "status: done");
        }
        assert_eq!(guest.text("/opt/log"), "boot\nfile\nrun it\ncarol\nboot\n");
    }
}

#[test]
fn the_authors_own_list_still_replaces_the_vendors() {
    let guest = guest_with("runcmd: [echo mine >>/opt/log]\nbootcmd: ['true']\n", &[]);
    guest.put(PATH, VENDOR_DATA, 0o600);
    assert_eq!(guest.boot(&[REPORT]).json("report")["verdict"], "succeeded");
    assert_eq!(guest.text("/opt/log"), "file\nmine\n");
}

#[test]
fn a_failure_in_the_images_own_commands_fails_the_node() {
    let guest = guest_with("timezone: UTC\n", &[]);
    guest.put("/etc/cloud/cloud.cfg.d/90_image.cfg", "runcmd: [touch /opt/ran, exit 3]\n", 0o644);
    assert_eq!(guest.boot(&[REPORT]).json("report")["verdict"], "failed");
    assert!(guest.changed("/opt/ran").exists());
}
