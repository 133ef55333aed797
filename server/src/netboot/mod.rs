//! Decides how a machine boots. A network boot may wipe its disks, so in any doubt it boots from those.

mod arguments;
pub mod ipxe;

pub use arguments::Urls;

use crate::app::App;
use crate::artefacts::Artefact;
use crate::machines::{Machine, Machines};
use crate::records::NextBoot;
use crate::snippets::is_profile_name;
use arguments::{Provisioning, network_boot};
use ipxe::NetworkBoot;
use pilotlight_source::boots::{self, Boot, Image};
use pilotlight_source::netboot::Seed;
use pilotlight_system::clock::now;
use pilotlight_system::seal::SealKeys;

pub enum Decision {
    Network(NetworkBoot),
    NetworkIfBlank(NetworkBoot),
    Disk,
}

/// Why a machine that has a boot does not get it, as the end of a sentence about the machine.
pub type Obstacle = String;

pub fn for_newcomer(machines: &Machines, urls: &Urls, app: &App) -> Result<Decision, Obstacle> {
    if app.options.refuse_unknown || !machines.site.boots.contains_key(boots::DEFAULT) {
        return Ok(Decision::Disk);
    }
    let boot = boot_named(boots::DEFAULT, machines)?;
    let provisioning = boot.profile.as_deref().map_or(Provisioning::Nothing, Provisioning::Profile);
    prepare(boot, None, &provisioning, urls, app).map(Decision::Network)
}

pub async fn for_machine(
    machine: &Machine,
    machines: &Machines,
    urls: &Urls,
    app: &App,
) -> Result<Decision, Obstacle> {
    let choice = machines.choice(machine).ok_or("it is in a group that the inventory lacks")?;
    let Some(boot) = &choice.boot else { return Ok(Decision::Disk) };
    let (boot, name) = (boot_named(boot, machines)?, machine.hostname.as_deref());
    let next_boot = if boot.once { next_boot(name, app).await? } else { NextBoot::Network };
    if next_boot == NextBoot::Disk {
        return Ok(Decision::Disk);
    }

    let mut artefact = None;
    if let (Some(artefacts), Some(name)) = (&app.artefacts, name) {
        artefact = artefacts.get(name).await;
    }
    let provisioning = match (&choice.seed, &artefact) {
        (Some(Seed::Profile(profile)), _) => Provisioning::Profile(profile),
        (_, Some(artefact)) if artefact.is_withheld => {
            return Err("its config has a secret in the clear, and is not served".to_owned());
        }
        (_, Some(artefact)) if lacks_seal_key(artefact, app) => {
            return Err("its config is sealed with a key that PILOTLIGHT_SEAL_KEY lacks".to_owned());
        }
        (_, Some(artefact)) => Provisioning::Artefact(artefact),
        (Some(Seed::Config), None) => {
            return Err("--artefacts has no build of its config".to_owned());
        }
        (None, None) => {
            boot.profile.as_deref().map_or(Provisioning::Nothing, Provisioning::Profile)
        }
    };
    let network = prepare(boot, name, &provisioning, urls, app)?;
    Ok(if next_boot == NextBoot::Network {
        Decision::Network(network)
    } else {
        Decision::NetworkIfBlank(network)
    })
}

/// Under `--no-reports`, another server hands out the keys.
fn lacks_seal_key(artefact: &Artefact, app: &App) -> bool {
    let mut known = app.seal_keys.iter().flat_map(SealKeys::ids);
    app.store.is_some()
        && artefact.seal_key_id.as_ref().is_some_and(|id| known.all(|own| own != *id))
}

fn boot_named<'a>(name: &str, machines: &'a Machines) -> Result<&'a Boot, Obstacle> {
    match machines.site.boots.get(name) {
        Some(Some(boot)) => Ok(boot),
        Some(None) => {
            Err(format!("its boot `{name}` has a mistake, which `pilotlight check` shows"))
        }
        None => Err(format!("the inventory has no boot `{name}`")),
    }
}

async fn next_boot(name: Option<&str>, app: &App) -> Result<NextBoot, Obstacle> {
    let name = name.ok_or("its boot has `once`, which needs a `hostname`")?;
    let store =
        app.store.as_ref().ok_or("its boot has `once`, and --no-reports keeps no record")?;
    let record = store.machine(name).await;
    Ok(record.map_err(|_| "the database cannot say whether it is installed")?.next_boot(now()))
}

fn prepare(
    boot: &Boot,
    name: Option<&str>,
    provisioning: &Provisioning<'_>,
    urls: &Urls,
    app: &App,
) -> Result<NetworkBoot, Obstacle> {
    if let Provisioning::Profile(profile) = provisioning
        && (!is_profile_name(profile) || app.profiles.is_unknown(profile))
    {
        return Err(format!("there is no profile `{profile}`"));
    }
    for image in [&boot.kernel].into_iter().chain(&boot.initrds) {
        if let Image::Path(path) = image
            && !app.options.static_dir.as_ref().is_some_and(|root| root.join(path).is_file())
        {
            return Err(format!("--static-dir has no file `{path}`"));
        }
    }
    let network = network_boot(boot, name, provisioning, urls)
        .map_err(|placeholder| format!("its boot has {placeholder}, and it has no such URL"))?;
    // The inventory's own text is checked where it is read. This is for the URLs that were put in.
    let is_text = |word: &String| !word.contains("${") && !word.contains(char::is_control);
    if !network.arguments.iter().chain([&network.kernel]).all(is_text) {
        return Err("iPXE would not take one of its URLs as text".to_owned());
    }
    Ok(network)
}
