//! Turns a boot of the inventory into the URLs and kernel arguments of one machine.

use super::ipxe::NetworkBoot;
use crate::artefacts::Artefact;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use pilotlight_source::boots::{self, Boot, Image};

const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// Where a machine finds the server.
pub struct Urls {
    /// For what it fetches.
    pub base: String,
    /// `None` under `--no-reports`.
    pub reports: Option<String>,
}

/// What provisions the machine.
pub enum Provisioning<'a> {
    Nothing,
    Profile(&'a str),
    Artefact(&'a Artefact),
}

/// The error names a placeholder that has no value for this machine.
pub fn network_boot(
    boot: &Boot,
    name: Option<&str>,
    provisioning: &Provisioning<'_>,
    urls: &Urls,
) -> Result<NetworkBoot, &'static str> {
    let base = &urls.base;
    let own = |file: &str| Some(format!("{base}/api/v1/machines/{}/{file}", name?));
    let (mut seed, mut config, mut report) = (None, None, urls.reports.clone());
    let mut is_ignition = false;
    match provisioning {
        Provisioning::Nothing => {}
        Provisioning::Profile(profile) => {
            seed = Some(format!("{base}/api/v0/cloud-init/{profile}/"));
            config = Some(format!("{base}/api/v0/cloud-init/{profile}/user-data"));
        }
        Provisioning::Artefact(artefact) => {
            seed = own("").filter(|_| artefact.is_user_data());
            config = own("config");
            report = artefact.report_url.clone().or(report);
            is_ignition = artefact.target == "ignition";
        }
    }

    let mut ours = Vec::new();
    // An installer that is given these URLs passes them on. It must not apply the config to itself.
    if !boot.places(boots::SEED_URL) && !boot.places(boots::CONFIG_URL) {
        if let Some(url) = &seed {
            ours.push(format!("ds=nocloud;s={url}"));
        }
        if let Some(url) = config.as_ref().filter(|_| is_ignition) {
            ours.extend(["flatcar.first_boot=1".to_owned(), format!("ignition.config.url={url}")]);
        }
    }
    if !boot.places(boots::REPORT_URL)
        && let Some(url) = &report
    {
        ours.push(format!("pilotlight.report_url={url}"));
    }

    let mut authors = boot.arguments.join(" ");
    for (placeholder, url) in [
        (boots::SEED_URL, seed),
        (boots::CONFIG_URL, config),
        (boots::REPORT_URL, report),
        (boots::INSTALLED_URL, own("installed")),
        (boots::PUBLIC_URL, Some(format!("{base}/public"))),
    ] {
        if authors.contains(placeholder) {
            authors = authors.replace(placeholder, &url.ok_or(placeholder)?);
        }
    }
    let mut arguments: Vec<String> = authors.split_ascii_whitespace().map(str::to_owned).collect();
    ours.retain(|our| arguments.iter().all(|argument| key_of(argument) != key_of(our)));
    // What follows these is for init, or for the installed system.
    let end = arguments.iter().position(|argument| argument == "--" || argument == "---");
    let rest = arguments.split_off(end.unwrap_or(arguments.len()));
    arguments.extend(ours.into_iter().chain(rest));

    let mut kernel = url_of(&boot.kernel, base);
    if let (Image::Path(_), Some(name)) = (&boot.kernel, name) {
        kernel += &format!("?machine={name}");
    }
    let initrds = boot.initrds.iter().map(|initrd| url_of(initrd, base)).collect();
    Ok(NetworkBoot { kernel, initrds, arguments })
}

fn key_of(argument: &str) -> Option<&str> {
    argument.split('=').next()
}

fn url_of(image: &Image, base: &str) -> String {
    match image {
        Image::Url(url) => url.clone(),
        Image::Path(path) => format!("{base}/public/{}", utf8_percent_encode(path, IN_A_PATH)),
    }
}
