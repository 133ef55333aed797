//! Boots guests under QEMU, with disks that the tests make.

mod ceph_osd;
mod flatcar_disks;
mod netboot;
mod unified_cgroups;
mod vlan;
