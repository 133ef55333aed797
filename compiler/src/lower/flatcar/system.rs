//! The system's own settings, certificates and host keys.

use super::Lowering;
use crate::image::flatcar as image;
use crate::lower::work::Phase;
use crate::model::certificates::Certificates;
use crate::model::ssh::HostKey;
use crate::model::system::{RandomSeed, System};
use crate::shell::{self, quote};
use base64::prelude::{BASE64_STANDARD, Engine};
use pilotlight_protocol::file::Mode;
use pilotlight_source::diagnostic::Code;
use pilotlight_source::location::Located;

pub fn lower(System { locale, random_seed }: &System, lowering: &mut Lowering<'_>) {
    if let Some(locale) = locale {
        lower_locale(locale, lowering);
    }
    if let Some(seed) = random_seed {
        lower_random_seed(seed, lowering);
    }
}

fn lower_locale(Located { value: locale, at }: &Located<String>, lowering: &mut Lowering<'_>) {
    if !image::LOCALES.contains(&locale.as_str()) {
        let message = format!(
            "LANG is set, but Flatcar has no data for {locale}, so programs fall back to C"
        );
        lowering.found.warning(Code::Differs, at, message, "use C.UTF-8");
    }
    lowering.file("/etc/locale.conf", format!("LANG={locale}\n"), Mode::PUBLIC, at);
}

fn lower_random_seed(seed: &RandomSeed, lowering: &mut Lowering<'_>) {
    let RandomSeed { data, file, command, is_command_required, at } = seed;
    let file = quote(file);
    let mut commands = Vec::new();
    if !data.is_empty() {
        let data = BASE64_STANDARD.encode(data);
        commands.push(format!(
            "mkdir -p \"$(dirname -- {file})\" && printf %s {data} | base64 -d >>{file}"
        ));
    }
    if let Some(program) = command.first() {
        let run = format!(
            "env RANDOM_SEED_FILE={file} {}",
            shell::join(command.iter().map(String::as_str))
        );
        if *is_command_required {
            commands.push(run);
        } else {
            commands.push(format!("! command -v {} >/dev/null || {run}", quote(program)));
        }
    }
    lowering.work.commands(Phase::System, "random_seed", "", &commands, at);
}

pub fn lower_certificates(
    Certificates { trusted, removes_defaults }: &Certificates,
    lowering: &mut Lowering<'_>,
) {
    if let Some(key) = removes_defaults {
        lowering.refuse(&key.value, "Flatcar's own certificates are in read-only /usr", &key.at);
    }
    for (index, pem) in trusted.iter().enumerate() {
        let path = format!("/etc/ssl/certs/pilotlight-{}.pem", index + 1);
        lowering.file(&path, format!("{}\n", pem.value.trim()), Mode::PUBLIC, &pem.at);
    }
    if !trusted.is_empty() {
        // Flatcar's own unit does not rehash.
        lowering.work.script(Phase::System, "ca_certs", "update-ca-certificates\n", lowering.at);
    }
}

pub fn lower_host_keys(keys: &[HostKey], lowering: &mut Lowering<'_>) {
    for HostKey { algorithm, is_private, text, at } in keys {
        let (suffix, mode) = if *is_private { ("", Mode::PRIVATE) } else { (".pub", Mode::PUBLIC) };
        let path = format!("/etc/ssh/ssh_host_{algorithm}_key{suffix}");
        lowering.file(&path, format!("{}\n", text.trim()), mode, at);
    }
}
