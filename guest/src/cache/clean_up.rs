//! Removes old images from the cache: only those that we built, and that no guest uses.

use super::{DRAFT, MARKER, ROOT};
use crate::Recipe;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::Command;

/// Release 0.1.0 put no marker in an image, but named it after the digest of its one recipe.
const UNMARKED_DIGEST: &str = "dae6ffe6513f";
const UNMARKED_FILES: [&str; 2] = ["etc/cloud/cloud.cfg.d/99_pin.cfg", "opt/sources.list"];

/// The caller holds the recipe's build lock. What cannot be removed is left for the next time.
pub fn remove_old_versions(cache: &Path, recipe: &Recipe) {
    let Ok(entries) = fs::read_dir(cache) else { return };
    let (prefix, current) = (recipe.prefix(), recipe.directory_name());
    for entry in entries.flatten() {
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        if name == current || path.is_symlink() {
            continue;
        }
        // A user's copy of an image has the marker too, but not such a name.
        if name.strip_prefix(&prefix).is_some_and(is_digest) {
            let _ = remove_if_idle(&path);
        } else if name == format!("{}-{UNMARKED_DIGEST}", recipe.name)
            && UNMARKED_FILES.iter().all(|file| path.join(file).is_file())
            && !is_used_by_an_old_release(&path)
        {
            let _ = remove_unmarked(&path, &cache.join(format!("{prefix}{UNMARKED_DIGEST}")));
        }
    }
}

fn is_digest(text: &str) -> bool {
    text.len() == 12 && text.chars().all(|c| c.is_ascii_hexdigit())
}

/// Fails, and touches nothing, unless the directory has our marker and nobody has locked that.
pub fn remove_if_idle(directory: &Path) -> io::Result<()> {
    let marker = File::open(directory.join(MARKER))?;
    marker.try_lock()?;
    let (root, draft) = (directory.join(ROOT), directory.join(DRAFT));
    remove_tree(&draft)?;
    if root.exists() {
        // If we are interrupted, what is left must not pass for a whole image.
        fs::rename(root, &draft)?;
        remove_tree(&draft)?;
    }
    fs::remove_file(directory.join(MARKER))?;
    fs::remove_dir(directory)
}

/// It moves into a marked directory first, so that an interrupted removal is finished later.
fn remove_unmarked(image: &Path, marked: &Path) -> io::Result<()> {
    fs::create_dir(marked)?;
    File::create_new(marked.join(MARKER))?;
    fs::rename(image, marked.join(DRAFT))?;
    remove_if_idle(marked)
}

/// Release 0.1.0 takes no lock, but each of its guests has a directory with a link to its image.
fn is_used_by_an_old_release(image: &Path) -> bool {
    let (Ok(image), Ok(entries)) = (image.canonicalize(), fs::read_dir("/var/tmp")) else {
        return true;
    };
    entries.flatten().any(|entry| {
        entry.file_name().to_string_lossy().starts_with("pilotlight-guest-")
            && entry.path().join("image").canonicalize().is_ok_and(|target| target == image)
    })
}

/// Fails if something is mounted in the tree, since the files of that are not ours.
pub fn remove_tree(tree: &Path) -> io::Result<()> {
    let Ok(real_path) = tree.canonicalize() else { return Ok(()) };
    let mounts = fs::read_to_string("/proc/self/mountinfo")?;
    for mount_point in mounts.lines().filter_map(|line| line.split(' ').nth(4)) {
        if Path::new(&mount_point.replace("\\040", " ")).starts_with(&real_path) {
            return Err(io::Error::other(format!("something is mounted at {mount_point}")));
        }
    }
    let output = Command::new("rm").args(["-rf", "--one-file-system"]).arg(tree).output()?;
    if output.status.success() {
        Ok(())
    } else {
        Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim_end().to_owned()))
    }
}
