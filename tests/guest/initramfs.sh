# shellcheck shell=bash
# Part of the recipe for QEMU guests: makes an initramfs that runs Ignition.
# /proc is read-only, so that dracut cannot change this machine's kernel settings.
# shellcheck disable=SC2016 # the inner shell expands these
unshare --mount --net --pid --fork sh -ec 'mount -t proc -o ro proc "$0/proc"; chroot "$0" "$@"' \
  "$ROOT" dracut -q -f -N --no-compress --no-early-microcode --include /usr/lib/selinux-stub / \
  -m 'systemd systemd-initrd dracut-systemd base rootfs-block udev-rules bash systemd-networkd ignition' \
  -d 'virtio_blk virtio_pci virtio_scsi sd_mod ext4 crc32c qemu_fw_cfg' \
  /boot/test-initrd.img "$(basename "$ROOT"/usr/lib/modules/*)"
rm "$ROOT"/boot/initrd.img-*
