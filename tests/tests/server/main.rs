//! The control plane, over real HTTP on loopback.

mod datasource;
mod frozen;
mod kubernetes;
mod page;
mod records;
mod serving;
mod status;
