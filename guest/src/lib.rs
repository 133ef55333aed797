//! Throwaway guests with real systemd, cloud-init and Ignition: Debian under systemd-nspawn, or any
//! cloud image under QEMU.
//!
//! `pilotlight try` and the boot tests both use them. This crate is internal to the workspace.
#![doc(hidden)]

mod cache;
mod cgroups;
mod disk;
mod error;
mod flatcar;
mod guest;
mod host;
mod limits;
pub mod output;
pub mod recipe;
mod trial;

pub use cache::{Cache, Image};
pub use error::Error;
pub use guest::{Guest, REBOOTED};
pub use limits::{Limits, parse_size};
pub use recipe::Recipe;
pub use trial::{Bus, ControlPlane, Firmware, Machine, Payload, Trial};
