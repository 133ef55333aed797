//! The cache removes only those images that are ours and idle.

use pilotlight_guest::{Cache, Image, Recipe};
use pilotlight_tests::assert_contains;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

fn recipe(version: u32) -> Recipe {
    Recipe::new("container").then(&format!("mkdir \"$ROOT\"; echo {version} >\"$ROOT/version\""))
}

fn image(cache: &Path, version: u32) -> Image {
    Cache::at(cache).image(&recipe(version)).unwrap()
}

fn write(path: PathBuf) -> PathBuf {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, "precious").unwrap();
    path
}

#[test]
fn an_old_image_goes_once_it_is_idle() {
    let cache = tempfile::tempdir().unwrap();
    let old = image(cache.path(), 1);
    let old_directory = old.root().parent().unwrap().to_owned();
    let new = image(cache.path(), 2);
    assert_eq!(fs::read_to_string(old.root().join("version")).unwrap(), "1\n");

    drop(old);
    // A process that another test is just starting may hold a copy of the lock for a moment.
    assert!(super::comes_true(
        || image(cache.path(), 2).root() == new.root() && !old_directory.exists()
    ));
    assert_eq!(fs::read_to_string(new.root().join("version")).unwrap(), "2\n");
}

#[test]
fn what_is_not_ours_stays() {
    let (cache, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let mut foreign = Vec::new();
    for path in [
        "container-notes/file",
        "container-1.tar",
        "container.lock",
        "container-dae6ffe6513f/file",
        "pilotlight-container-0123456789ab/root/file",
        "pilotlight-container-copy/pilotlight-image",
    ] {
        foreign.push(write(cache.path().join(path)));
    }
    foreign.push(write(elsewhere.path().join("pilotlight-image")));
    symlink(elsewhere.path(), cache.path().join("pilotlight-container-ba9876543210")).unwrap();

    image(cache.path(), 1);
    for path in foreign {
        assert_eq!(fs::read_to_string(&path).unwrap(), "precious", "{path:?}");
    }
}

#[test]
fn an_image_of_the_first_release_goes_once_it_is_idle() {
    let cache = tempfile::tempdir().unwrap();
    let old = cache.path().join("container-dae6ffe6513f");
    write(old.join("etc/cloud/cloud.cfg.d/99_pin.cfg"));
    write(old.join("opt/sources.list"));
    let its_guest = tempfile::TempDir::with_prefix_in("pilotlight-guest-", "/var/tmp").unwrap();
    symlink(&old, its_guest.path().join("image")).unwrap();
    image(cache.path(), 1);
    assert!(old.join("opt/sources.list").exists());

    drop(its_guest);
    assert!(super::comes_true(|| image(cache.path(), 1).root().exists() && !old.exists()));
    // The new image and the lock are all that is left.
    assert_eq!(fs::read_dir(cache.path()).unwrap().count(), 2);
}

#[test]
fn a_failed_build_leaves_no_image() {
    let cache = tempfile::tempdir().unwrap();
    let error = Cache::at(cache.path()).image(&recipe(1).then("false")).err().unwrap();
    assert_contains(&error.to_string(), "building the guest failed");
    let left: Vec<_> =
        fs::read_dir(cache.path()).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(left, ["container.lock"]);
}
