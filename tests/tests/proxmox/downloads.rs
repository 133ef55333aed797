//! ISOs and disk images that a node lacks.

use super::*;
use pilotlight_system::digest::sha256;
use pilotlight_tests::proxmox::Fault;

const URL: &str = "https://ci:s3cret@files.example/debian.qcow2?signature=s3cret";
const USER: &str = "disks: [{storage: fast, image: debian}]";

fn image(spec: &str) -> String {
    format!(
        "---\napiVersion: proxops/v1alpha1\nkind: DiskImage\nmetadata: {{name: debian}}\nspec: {{url: '{URL}', {spec}}}\n"
    )
}

fn site(spec: &str) -> Site {
    let site = Site::new(&(web(USER) + &image(spec) + &manifest("VM", "other", 121, "")));
    site.proxmox.cluster().web.insert(URL.to_owned(), b"the image".to_vec());
    site
}

fn with_checksum(of: &[u8]) -> String {
    let value = sha256(of).to_uppercase();
    format!("storage: local, filename: d.qcow2, checksum: {{algorithm: SHA256, value: '{value}'}}")
}

#[test]
fn each_node_downloads_what_it_lacks_once() {
    let site = site(&format!("nodes: [n2], {}", with_checksum(b"the image")));
    let plan = site.plan();
    assert_contains(
        &plan,
        "DiskImage debian (on n1)\n  download local:import/d.qcow2 from https://files.example/debian.qcow2, and check its sha256",
    );
    assert_eq!(site.plan_json()["downloads"][1]["node"], "n2");
    assert_lacks(&(plan + &site.apply()), "s3cret");
    site.apply();
    assert_eq!(site.sent("checksum"), [sha256(b"the image"), sha256(b"the image")]);
    assert!(site.vm(120).is_running);
}

#[test]
fn a_shared_storage_needs_one_download() {
    let site = site("nodes: [n1, n2], storage: shared, filename: d.qcow2");
    assert_contains(&site.apply(), "with no checksum");
    assert_eq!(site.sent("url"), [URL]);
}

#[test]
fn a_wrong_checksum_stops_only_the_vms_that_need_the_file() {
    let site = site(&with_checksum(b"another image"));
    site.apply_fails("checksum mismatch")
        .said("it needs local:import/d.qcow2, whose download has failed");
    assert_eq!(Vec::from_iter(site.proxmox.cluster().vms.keys()), [&121]);
    assert_eq!(site.sent("url").len(), 1);
}

#[test]
fn a_lost_answer_is_no_failure() {
    for fault in [Fault::DropAnswer, Fault::DropRequest] {
        let site = site("storage: local, filename: d.qcow2");
        site.proxmox.cluster().inject("download-url", fault);
        site.apply();
    }
}

#[test]
fn what_cannot_be_downloaded_is_said_in_the_plan() {
    let cases = [
        ("storage: local, filename: d.img", "has to end in one of .qcow2"),
        ("storage: local, filename: 'd 1.qcow2'", "would rename it"),
        ("storage: fast, filename: d.qcow2", "does not take `import`"),
        (
            "storage: local, filename: d.qcow2, checksum: {algorithm: sha256, value: abc}",
            "64 hex digits",
        ),
    ];
    for (spec, reason) in cases {
        let run = site(spec).run(&["plan", "vms.yaml"]);
        assert_eq!(run.code, Some(1));
        assert_contains(&run.all(), reason);
    }
    let site = site("storage: local, filename: d.qcow2");
    site.proxmox.cluster().inject("download-url", Fault::Bare(403, ""));
    site.apply_fails("Sys.AccessNetwork");
}

#[test]
fn two_manifests_cannot_disagree_about_one_file() {
    let unchecked =
        image("storage: local, filename: d.qcow2").replace("name: debian", "name: copy");
    let site = Site::new(&(unchecked + &image(&with_checksum(b"the image")) + &web(USER)));
    site.apply_refuses("another `url` or `checksum`");
}

#[test]
fn no_secret_of_a_url_is_shown_wherever_its_at_sign_stands() {
    for url in
        ["https://files.example/d?user=a@b&token=s3cret", "https://ci:s3cret?@files.example/d"]
    {
        let image = image("storage: local, filename: d.qcow2").replace(URL, url);
        let plan = Site::new(&(web(USER) + &image)).plan();
        assert_contains(&plan, "download local:import/d.qcow2 from https://…");
        assert_lacks(&plan, "s3cret");
    }
}

#[test]
fn a_file_that_a_vm_depends_on_is_put_in_place_or_missed() {
    let file = image("storage: local, filename: d.qcow2");
    let dependent = after("web", 120, "DiskImage:debian", "");
    let site = Site::new(&format!("{file}{dependent}"));
    site.proxmox.cluster().web.insert(URL.to_owned(), b"the image".to_vec());
    site.apply();
    assert_eq!(site.sent("url"), [URL]);

    let without_url = file.replace(&format!("url: '{URL}', "), "") + &dependent;
    site.project.write("vms.yaml", &without_url);
    site.apply();
    // The VM has no use for the copy that another node lacks.
    site.project.write("vms.yaml", without_url.replace("filename:", "nodes: [n1, n2], filename:"));
    site.apply();
    Site::new(&without_url)
        .apply_fails("local:import/d.qcow2 is not there")
        .said("it depends on DiskImage:debian, which has failed");
}

#[test]
fn a_file_that_no_node_would_download_is_a_warning() {
    let unused = Site::new(&(image("storage: local, filename: d.qcow2") + &web("")));
    unused.run(&["plan", "vms.yaml"]).warned("", "unmanaged");
    let placed = Site::new(&(image("node: n2, storage: local, filename: d.qcow2") + &web("")));
    assert_lacks(&placed.run(&["plan", "vms.yaml"]).all(), "warning");
}
