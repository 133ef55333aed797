//! The slow tests. Most boot guests under QEMU, with disks that the tests make.

mod ceph_osd;
mod flatcar_disks;
mod like_rocky;
mod netboot;
mod own_image;
mod unified_cgroups;
mod vlan;
