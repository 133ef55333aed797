//! The root file systems that guests start from. Each is built once.
//!
//! The user chooses the cache's directory, so it may hold anything. Each of our images is a
//! directory in it, with a marker file that shows it to be ours and that its users keep locked.

mod clean_up;

use crate::{Error, Recipe, host, output};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

const DEFAULT_DIRECTORY: &str = "/var/cache/pilotlight-guests";
const MARKER: &str = "pilotlight-image";
/// The finished file system.
const ROOT: &str = "root";
/// A file system that is being built or removed.
const DRAFT: &str = "draft";

pub struct Cache {
    directory: PathBuf,
}

/// No clean-up removes an image while this exists.
pub struct Image {
    root: PathBuf,
    _shared_lock: File,
}

impl Image {
    pub fn root(&self) -> &Path {
        &self.root
    }

    fn open(directory: &Path) -> Option<Self> {
        let marker = File::open(directory.join(MARKER)).ok()?;
        marker.lock_shared().ok()?;
        // This comes after the lock, since a clean-up may have held that.
        let root = directory.join(ROOT);
        root.is_dir().then_some(Self { root, _shared_lock: marker })
    }
}

impl Cache {
    pub fn at(directory: &Path) -> Self {
        Self { directory: std::path::absolute(directory).unwrap_or_else(|_| directory.to_owned()) }
    }

    pub fn from_environment() -> Self {
        let chosen = std::env::var_os("PILOTLIGHT_GUEST_CACHE").filter(|path| !path.is_empty());
        Self::at(Path::new(&chosen.unwrap_or(DEFAULT_DIRECTORY.into())))
    }

    /// What `image` needs of this machine.
    pub(crate) fn tools(&self, recipe: &Recipe) -> host::Tools {
        if self.directory.join(recipe.directory_name()).join(ROOT).is_dir() {
            &[]
        } else {
            &[("mmdebstrap", "mmdebstrap debian-archive-keyring")]
        }
    }

    /// Builds the image if need be, with one line on stderr, and removes its idle older versions.
    pub fn image(&self, recipe: &Recipe) -> Result<Image, Error> {
        let directory = self.directory.join(recipe.directory_name());
        if let Some(image) = Image::open(&directory) {
            // A guest need not wait for the build of another version, or fail in a read-only cache.
            if let Ok(build_lock) = self.build_lock(recipe)
                && build_lock.try_lock().is_ok()
            {
                clean_up::remove_old_versions(&self.directory, recipe);
            }
            return Ok(image);
        }
        let using = || Error::doing(format!("use {}", self.directory.display()));
        let build_lock = self.build_lock(recipe).map_err(using())?;
        build_lock.lock().map_err(using())?;
        clean_up::remove_old_versions(&self.directory, recipe);
        if !directory.join(ROOT).is_dir() {
            self.build(recipe, &directory)?;
        }
        Image::open(&directory).ok_or_else(|| not_ours(&directory))
    }

    /// Whoever builds or removes a version of this image holds it.
    fn build_lock(&self, recipe: &Recipe) -> io::Result<File> {
        fs::create_dir_all(&self.directory)?;
        let path = self.directory.join(format!("{}.lock", recipe.name));
        File::options().create(true).append(true).open(path)
    }

    fn build(&self, recipe: &Recipe, directory: &Path) -> Result<(), Error> {
        let building = || Error::doing(format!("build the guest in {}", directory.display()));
        if !directory.join(MARKER).is_file() {
            fs::create_dir_all(directory).map_err(building())?;
            if fs::read_dir(directory).map_err(building())?.next().is_some() {
                return Err(not_ours(directory));
            }
            File::create_new(directory.join(MARKER)).map_err(building())?;
        }
        // A build that was killed has left its draft.
        let draft = directory.join(DRAFT);
        clean_up::remove_tree(&draft).map_err(building())?;

        let _ = writeln!(
            io::stderr(),
            "Building the {} guest in {} (a few minutes, once)",
            recipe.name,
            self.directory.display()
        );
        // In these namespaces, no process or mount of the build outlives it.
        let namespaces = ["--mount", "--pid", "--fork", "--kill-child", "--mount-proc"];
        let mut script = host::script_in(&namespaces, "build-image", &recipe.script);
        let log_path = self.directory.join(format!("{}.log", recipe.name));
        let log = File::create(&log_path).map_err(building())?;
        script.arg(&draft).stdin(Stdio::null());
        script.stdout(log.try_clone().map_err(building())?).stderr(log);
        if script.status().map_err(building())?.success() {
            let _ = fs::remove_file(&log_path);
            return fs::rename(draft, directory.join(ROOT)).map_err(building());
        }
        let _ = clean_up::remove_if_idle(directory);
        let fix =
            "check that a Debian mirror can be reached, or name one in PILOTLIGHT_GUEST_MIRROR";
        let log = output::last_lines(&log_path);
        let _ = fs::remove_file(&log_path);
        Err(Error::Failed(format!("building the guest failed:\n{log}\n  fix: {fix}")))
    }
}

fn not_ours(directory: &Path) -> Error {
    Error::Failed(format!(
        "{} is not an image that pilotlight built\n  fix: move it away, or set PILOTLIGHT_GUEST_CACHE",
        directory.display()
    ))
}
