//! Finds age keys where sops finds them, and opens a file's data key.

use super::SopsError;
use super::cipher::DataKey;
use age::armor::ArmoredReader;
use age::{Decryptor, Identity, IdentityFile};
use pilotlight_source::location::Location;
use pilotlight_source::text;
use pilotlight_source::yaml::Yaml;
use pilotlight_system::process;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(120);

pub fn unwrap(metadata: &Yaml) -> Result<DataKey, SopsError> {
    let recipients = metadata.get("age").and_then(Yaml::as_list).unwrap_or_default();
    if recipients.is_empty() {
        let message =
            "it has no age recipient outside key groups; add one with `sops rotate --add-age`";
        return Err(SopsError::Key(message.to_owned()));
    }
    let mut keyring = Keyring::default();
    keyring.add_stored();
    let mut names = Vec::new();
    for entry in recipients {
        let field = |name: &str| entry.get(name).and_then(Yaml::as_str).unwrap_or_default();
        let opened = keyring.open(field("enc")).or_else(|| {
            keyring.add_from_command(field("recipient"));
            keyring.open(field("enc"))
        });
        if let Some(key) = opened {
            return Ok(key);
        }
        names.push(field("recipient"));
    }
    Err(SopsError::Key(format!(
        "no age key at hand opens it; set SOPS_AGE_KEY_FILE or SOPS_AGE_KEY to the key of {}{}",
        names.join(" or "),
        keyring.problems.concat()
    )))
}

#[derive(Default)]
struct Keyring {
    identities: Vec<Box<dyn Identity + Send + Sync>>,
    /// They matter only if no key fits.
    problems: Vec<String>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Keyring {
    fn add_stored(&mut self) {
        let home = variable("HOME").map(PathBuf::from).unwrap_or_default();
        let usual =
            if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
        let config = variable("XDG_CONFIG_HOME").map_or(home.join(usual), PathBuf::from);
        variable("SOPS_AGE_KEY")
            .into_iter()
            .for_each(|keys| self.add("SOPS_AGE_KEY", keys.as_bytes()));
        // A message names the variable, not its value, which may be a key put there by mistake.
        for name in ["SOPS_AGE_KEY_FILE", "SOPS_AGE_SSH_PRIVATE_KEY_FILE"] {
            variable(name).into_iter().for_each(|path| self.add_file(name, Path::new(&path)));
        }
        for path in [
            config.join("sops/age/keys.txt"),
            home.join(".ssh/id_ed25519"),
            home.join(".ssh/id_rsa"),
        ] {
            if path.is_absolute() && path.is_file() {
                self.add_file(&path.to_string_lossy(), &path);
            }
        }
    }

    fn add_file(&mut self, source: &str, path: &Path) {
        match pilotlight_source::files::Disk::default().read_stream(path) {
            Ok(file) => self.add(source, &file.bytes),
            Err(_) => self.problem(source, "cannot be read"),
        }
    }

    fn add_from_command(&mut self, recipient: &str) {
        let source = "SOPS_AGE_KEY_CMD";
        let Some(line) = variable(source) else { return };
        let mut command = Command::new("sh");
        command.args(["-c", &line]).env("SOPS_AGE_RECIPIENT", recipient);
        let mut keys = Vec::new();
        match process::run(command, COMMAND_TIMEOUT, Some(&mut keys), &mut io::sink()) {
            Ok(ending) if ending.is_success() => self.add(source, &keys),
            Ok(ending) => self.problem(source, &ending.to_string()),
            Err(error) => self.problem(source, &format!("cannot run: {}", error.kind())),
        }
    }

    fn add(&mut self, source: &str, bytes: &[u8]) {
        let text = text::decode(bytes, &Location::new(source)).unwrap_or_default();
        let before = self.identities.len();
        if let Ok(key @ age::ssh::Identity::Unencrypted(_)) =
            age::ssh::Identity::from_buffer(text.as_bytes(), None)
        {
            self.identities.push(Box::new(key));
        }
        let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        for word in lines.flat_map(str::split_whitespace) {
            let parsed = IdentityFile::from_buffer(word.as_bytes()).ok();
            self.identities
                .extend(parsed.and_then(|file| file.into_identities().ok()).unwrap_or_default());
        }
        if self.identities.len() == before {
            self.problem(source, "holds no key that works without a passphrase or plugin");
        }
    }

    fn problem(&mut self, source: &str, problem: &str) {
        self.problems.push(format!("\n  {source} {problem}"));
    }

    fn open(&self, armoured: &str) -> Option<DataKey> {
        let decryptor = Decryptor::new(ArmoredReader::new(armoured.as_bytes())).ok()?;
        let identities = self.identities.iter().map(|identity| identity.as_ref() as &dyn Identity);
        let mut key = Vec::new();
        decryptor.decrypt(identities).ok()?.take(64).read_to_end(&mut key).ok()?;
        DataKey::new(&key)
    }
}
