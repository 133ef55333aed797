//! The SOPS file that `{secret: NAME}` reads from.

use crate::input::{Context, Host};
use crate::model::template::TOKEN_START;
use crate::request::Decryption;
use pilotlight_sops::{SopsError, SopsFile, StoredValue};
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics, nearest};
use pilotlight_source::files;
use pilotlight_source::location::Location;
use pilotlight_system::digest::sha256;
use pilotlight_system::redact::{self, SHORTEST_SECRET};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

pub struct Vault {
    at: Location,
    /// By their keys, joined with dots.
    stored: BTreeMap<String, StoredValue>,
    decrypted: Option<SopsFile>,
}

/// It counts as a placeholder, so the checks say nothing of it.
fn stand_in(encrypted: &str) -> String {
    format!("{TOKEN_START}SECRET_{:.16}__", sha256(encrypted.as_bytes()))
}

pub fn is_stand_in(value: &str) -> bool {
    value.strip_prefix(TOKEN_START).is_some_and(|rest| rest.starts_with("SECRET_"))
}

impl Vault {
    fn open(
        path: &Path,
        decryption: Decryption,
        host: &Host,
        found: &mut Diagnostics,
    ) -> Option<Self> {
        let at = files::location(path);
        let values = found
            .take(pilotlight_sops::stored_values(path).map_err(|error| explain(&error, &at)))?;
        let stored = values.into_iter().map(|value| (value.path.join("."), value)).collect();
        let mut vault = Self { at, stored, decrypted: None };
        if decryption == Decryption::Never {
            return Some(vault);
        }
        match SopsFile::open(path, &pilotlight_sops::Environment::new(host.script_variables())) {
            Ok(file) => vault.decrypted = Some(file),
            Err(SopsError::Key(_)) if decryption == Decryption::IfThereIsAKey => {
                let message = "there is no key for this file, so its secrets are compared as they are encrypted";
                found.note(Code::Unchecked, &vault.at, message);
            }
            Err(error) => found.push(explain(&error, &vault.at)),
        }
        Some(vault)
    }

    fn get(&self, name: &str, at: &Location) -> Result<String, Diagnostic> {
        let edit = format!("give it a value with `sops edit {}`", self.at);
        let Some(StoredValue { path, encrypted }) = self.stored.get(name) else {
            let likely = nearest(name, self.stored.keys().map(String::as_str));
            let fix = likely.map_or(edit, |likely| format!("did you mean `{likely}`?"));
            return Err(Diagnostic::error(
                Code::BadSecret,
                at,
                format!("{} has no secret `{name}`", self.at),
                fix,
            ));
        };
        let value = match &self.decrypted {
            Some(file) => file
                .get(&Vec::from_iter(path.iter().map(String::as_str)))
                .unwrap_or_default()
                .to_owned(),
            None => stand_in(encrypted),
        };
        if encrypted.is_empty() || value.trim().is_empty() {
            let message = format!("the secret `{name}` of {} is empty, or is no text", self.at);
            return Err(Diagnostic::error(Code::BadSecret, at, message, edit));
        }
        Ok(value)
    }
}

fn explain(error: &SopsError, at: &Location) -> Diagnostic {
    let fix = match error {
        SopsError::Key(_) => {
            "provide the age key, as you would for sops; `check` and `diff` need none"
        }
        _ => "give a file that sops has encrypted with age",
    };
    Diagnostic::error(Code::BadSecret, at, format!("cannot read the secrets: {error}"), fix)
}

/// Opens the file when the first secret is asked for.
#[derive(Default)]
pub struct Reader(Option<Arc<Option<Vault>>>);

impl Reader {
    /// After an error this gives a stand-in, so that no use of the variable is reported as well.
    pub fn read(&mut self, name: &str, at: &Location, context: &mut Context<'_>) -> String {
        let (request, host) = (context.request, context.host);
        let Some(path) = &request.secrets else {
            let message = format!("there is no file to read the secret `{name}` from");
            context.found.error(
                Code::BadSecret,
                at,
                message,
                "pass --secrets FILE, or give the inventory `secrets: FILE`",
            );
            return stand_in(name);
        };
        let vault = self.0.get_or_insert_with(|| {
            let open = |found: &mut Diagnostics| Vault::open(path, request.decryption, host, found);
            context.cache.vaults.get(path.clone(), context.found, open)
        });
        let value =
            vault.as_ref().as_ref().and_then(|vault| context.found.take(vault.get(name, at)));
        let value = value.unwrap_or_else(|| stand_in(name));
        if redact::fingerprints(&value).is_empty() {
            let message = format!(
                "the secret `{name}` has no line of {SHORTEST_SECRET} bytes, so it cannot be masked in logs"
            );
            context.found.warning(
                Code::BadSecret,
                at,
                message,
                "use a longer one, or a plain variable",
            );
        }
        value
    }

    pub fn salt(&self) -> Option<String> {
        Some(self.0.as_deref()?.as_ref()?.decrypted.as_ref()?.salt().to_owned())
    }
}
