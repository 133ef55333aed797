//! Finds age keys where sops finds them, and opens a file's data key.

use crate::cipher::DataKey;
use crate::environment::Environment;
use crate::error::SopsError;
use age::armor::ArmoredReader;
use age::{Decryptor, Identity, IdentityFile};
use pilotlight_source::files::Disk;
use pilotlight_source::location::Location;
use pilotlight_source::text;
use pilotlight_source::yaml::Yaml;
use pilotlight_system::process;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(120);

pub fn data_key(metadata: &Yaml, environment: &Environment) -> Result<DataKey, SopsError> {
    let recipients = metadata.get("age").and_then(Yaml::as_list).unwrap_or_default();
    if recipients.is_empty() {
        let message =
            "it has no age recipient outside key groups; add one with `sops rotate --add-age`";
        return Err(SopsError::Key(message.to_owned()));
    }
    let mut keyring = Keyring::default();
    keyring.add_stored(environment);
    let mut names = Vec::new();
    for entry in recipients {
        let recipient = entry.get("recipient").and_then(Yaml::as_str).unwrap_or_default();
        let encrypted_key = entry.get("enc").and_then(Yaml::as_str).unwrap_or_default();
        if let Some(key) = keyring.open(encrypted_key) {
            return Ok(key);
        }
        // The command may be slow or ask for something, so it runs only if no stored key fits.
        keyring.add_from_command(recipient, environment);
        if let Some(key) = keyring.open(encrypted_key) {
            return Ok(key);
        }
        names.push(recipient);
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

impl Keyring {
    fn add_stored(&mut self, environment: &Environment) {
        if let Some(keys) = environment.get("SOPS_AGE_KEY") {
            self.add("SOPS_AGE_KEY", keys.as_bytes());
        }
        // A message names the variable, not its value, which may be a key put there by mistake.
        for name in ["SOPS_AGE_KEY_FILE", "SOPS_AGE_SSH_PRIVATE_KEY_FILE"] {
            if let Some(path) = environment.get(name) {
                self.add_file(name, Path::new(path));
            }
        }
        let home = Path::new(environment.get("HOME").unwrap_or_default());
        let config = match environment.get("XDG_CONFIG_HOME") {
            Some(directory) => PathBuf::from(directory),
            None if cfg!(target_os = "macos") => home.join("Library/Application Support"),
            None => home.join(".config"),
        };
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
        match Disk::default().read_stream(path) {
            Ok(file) => self.add(source, &file.bytes),
            Err(_) => self.problem(source, "cannot be read"),
        }
    }

    fn add_from_command(&mut self, recipient: &str, environment: &Environment) {
        let source = "SOPS_AGE_KEY_CMD";
        let Some(line) = environment.get(source) else { return };
        let mut command = environment.shell_command(line);
        command.env("SOPS_AGE_RECIPIENT", recipient);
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
        for line in text.lines() {
            if line.trim_start().starts_with('#') {
                continue;
            }
            for word in line.split_whitespace() {
                if let Ok(file) = IdentityFile::from_buffer(word.as_bytes())
                    && let Ok(identities) = file.into_identities()
                {
                    self.identities.extend(identities);
                }
            }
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
