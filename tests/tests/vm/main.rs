//! Boots guests under QEMU, with disks that the tests make.

mod ceph_osd;
mod flatcar_disks;
mod unified_cgroups;
mod vlan;
