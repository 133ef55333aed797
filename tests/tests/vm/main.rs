//! Boots guests under QEMU, with disks that the tests make.

mod ceph_osd;
