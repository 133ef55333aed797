//! Real sops and age, to make files that we must read, and to read what we wrote.

use crate::programs::output_of;
use crate::project::Project;
use std::process::Command;
use std::sync::LazyLock;

static SOPS: LazyLock<String> = LazyLock::new(|| {
    output_of(Command::new(crate::repository("tests/fetch-conda")).arg("sops")).trim().to_owned()
});

/// Where the program is.
pub fn directory() -> &'static str {
    SOPS.rsplit_once('/').unwrap().0
}

pub const KEYS: &str = "home/.config/sops/age/keys.txt";

impl Project {
    /// Writes a new age key, and returns its recipient.
    pub fn age_key(&self, file: &str) -> String {
        self.write(file, output_of(&mut Command::new("age-keygen")));
        output_of(Command::new("age-keygen").arg("-y").arg(self.path(file))).trim().to_owned()
    }

    #[track_caller]
    pub fn sops(&self, key_file: &str, arguments: &[&str]) -> String {
        let mut sops = Command::new(&*SOPS);
        sops.env_clear().env("SOPS_AGE_KEY_FILE", key_file).env("SOPS_DISABLE_VERSION_CHECK", "1");
        output_of(sops.current_dir(self.path(".")).args(arguments))
    }

    /// Encrypts to a new key, which lies where sops looks by default.
    pub fn encrypt(&self, file: &str, plain: &str, arguments: &[&str]) -> &Self {
        let recipient = self.age_key(KEYS);
        self.write(file, plain).sops(
            KEYS,
            &[&["--encrypt", "--in-place", "--age", &recipient], arguments, &[file]].concat(),
        );
        self
    }
}
