# shellcheck shell=bash
# Usage: cloud-image FILE FIRMWARE. Packs the guest's root/ into a raw disk that boots by itself.
set -e
truncate -s 2G "$1"
printf '1MiB,8MiB,ef\n9MiB,,83\n' | sfdisk -q "$1"
mkfs.ext4 -q -F -L root -d root -E offset=9437184 "$1" 2000M
write() { dd if="root/boot/made/$1" of="$file" conv=notrunc status=none "${@:2}"; }
file=$1
if [ "$2" = uefi ]; then
  write esp.img bs=1M seek=1
else
  write boot.img bs=440 count=1
  write core.img bs=512 seek=1
fi
