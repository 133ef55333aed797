# shellcheck shell=bash
# Runs in the guest: makes GRUB for BIOS and for UEFI, in /boot/made. As on Flatcar, a file on the disk
# decides whether this is the first boot, and so whether Ignition runs.
mkdir -p /boot/grub /boot/made
cd /boot/made || exit
cat >/boot/grub/grub.cfg <<'END'
if [ -f /boot/first-boot ]; then first="ignition.firstboot ignition.platform.id=qemu"; fi
linux /vmlinuz root=LABEL=root rw console=ttyS0 quiet mitigations=off $first
initrd /boot/test-initrd.img
boot
END
modules=(part_msdos ext2 linux normal test boot)
grub-mkimage -O i386-pc -o core.img -p '(hd0,msdos2)/boot/grub' biosdisk "${modules[@]}"
cp /usr/lib/grub/i386-pc/boot.img .
grub-mkimage -O x86_64-efi -o BOOTX64.EFI -p '(,msdos2)/boot/grub' "${modules[@]}"
mformat -C -i esp.img -T 16384 ::
mmd -i esp.img ::EFI ::EFI/BOOT
mcopy -i esp.img BOOTX64.EFI ::EFI/BOOT/
mkdir -p /etc/tmpfiles.d
echo 'r /boot/first-boot' >/etc/tmpfiles.d/first-boot.conf
