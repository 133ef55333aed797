//! Throwaway Debian guests under systemd-nspawn, with real systemd, cloud-init and Ignition.
//!
//! `pilotlight try` and the boot tests both use them. This crate is internal to the workspace.
#![doc(hidden)]

mod error;
mod flatcar;
mod guest;
mod host;
mod image;
mod trial;

pub use error::Error;
pub use guest::{Guest, REBOOTED};
pub use image::Flavour;
pub use trial::{Payload, Trial};
