//! The system's own settings, certificates and host keys.

use super::Lowering;
use crate::image::flatcar as image;
use crate::lower::work::Phase;
use crate::model::certificates::Certificates;
use crate::model::ssh::HostKey;
use crate::model::system::System;
use pilotlight_protocol::file::Mode;
use pilotlight_source::diagnostic::Code;
use pilotlight_source::location::Located;

pub fn lower(System { locale }: &System, lowering: &mut Lowering<'_>) {
    if let Some(locale) = locale {
        lower_locale(locale, lowering);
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
