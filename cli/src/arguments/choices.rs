//! The words that options such as `--target` take, with their help.

use clap::ValueEnum;
use pilotlight_compiler as compiler;

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Target {
    /// User-data for cloud-init
    #[default]
    CloudConfig,
    /// Butane for Flatcar
    Butane,
    /// Ignition JSON for Flatcar
    Ignition,
    /// A post-install script for Hetzner's `installimage -x`
    Installimage,
    /// A script for `ssh host bash -s`
    Script,
    /// A NoCloud seed: a directory, or a cidata image if -o ends in .iso
    Nocloud,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Provider {
    Hetzner,
    Aws,
    Gce,
    Azure,
    Openstack,
    Digitalocean,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    /// Annotations for GitHub Actions
    Github,
}

impl From<Target> for compiler::Target {
    fn from(target: Target) -> Self {
        match target {
            Target::CloudConfig => Self::CloudConfig,
            Target::Butane => Self::Butane,
            Target::Ignition => Self::Ignition,
            Target::Installimage => Self::Installimage,
            Target::Script => Self::Script,
            Target::Nocloud => Self::Nocloud,
        }
    }
}

impl From<Provider> for compiler::Provider {
    fn from(provider: Provider) -> Self {
        match provider {
            Provider::Hetzner => Self::Hetzner,
            Provider::Aws => Self::Aws,
            Provider::Gce => Self::Gce,
            Provider::Azure => Self::Azure,
            Provider::Openstack => Self::Openstack,
            Provider::Digitalocean => Self::Digitalocean,
        }
    }
}

impl From<Format> for compiler::Format {
    fn from(format: Format) -> Self {
        match format {
            Format::Text => Self::Text,
            Format::Json => Self::Json,
            Format::Github => Self::Github,
        }
    }
}
