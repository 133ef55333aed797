#!/bin/bash
# Makes one raw partition for a Rook OSD, in free space only. Nothing is ever wiped, moved or shrunk.
#   CEPH_OSD_DEVICE    the disk (default: the one that holds /)
#   CEPH_OSD_ROOT_GIB  where the OSD starts on a cloud image's disk (default: 60)
set -euo pipefail

# Ceph refuses a partition whose label contains "ceph".
label=rook-osd
root_gib=${CEPH_OSD_ROOT_GIB:-60}
# partx and blockdev count 512-byte sectors on any disk.
gib=$((2 * 1024 * 1024))

say() { echo "ceph-osd: $*"; }
skip() { say "$*; skipping"; exit 0; }
fail() { say "$*" >&2; exit 1; }
table_rows() { partx -gro "$1" "$disk" 2>/dev/null || true; }
signature() { blkid -p -o value -s TYPE "$1" || true; }
device_of() { case $disk in *[0-9]) echo "${disk}p$1" ;; *) echo "$disk$1" ;; esac; }

# udev rereads the table too, so partx may find its work done; what counts is the result.
tell_kernel() {
  udevadm settle || true
  partx --add "$disk" 2>/dev/null || true
  udevadm settle || true
  for number in $(table_rows NR); do
    [ -b "$(device_of "$number")" ] || fail "the kernel does not see partition $number of $disk; reboot"
  done
}

root_disk() {
  local source
  source=$(findmnt -nvo SOURCE /)
  if [ "$(lsblk -dno TYPE "$source" 2>/dev/null)" = part ]; then lsblk -dnpo PKNAME "$source"; fi
}

# A cloud image has one data partition, beside small ones for booting.
is_cloud_image() {
  [ "$(table_rows SECTORS,NAME | awk -v most=$((2 * gib)) -v osd=$label '$1 > most && $2 != osd' | wc -l)" -le 1 ]
}

grow_first_partition() {
  local first status=0
  first=$(device_of 1)
  [[ $(signature "$first") == ext[234] ]] || { say "$first holds no ext file system, and keeps its size"; return; }
  # growpart exits 1 when there is no room to grow into, as on a second run.
  growpart "$disk" 1 || status=$?
  [ "$status" -le 1 ] || fail "cannot grow $first"
  if ! findmnt -S "$first" >/dev/null; then
    [ "$status" -eq 0 ] || return 0
    e2fsck -fp "$first" || [ $? -eq 1 ]
  fi
  resize2fs "$first"
}

carve_gpt() {
  local start=0 first last
  if table_rows NAME | grep -x $label >/dev/null; then
    say "$disk has a $label partition already"
  else
    if is_cloud_image && [ "$used" -le $((root_gib * gib)) ]; then
      [ "$size" -gt $(((root_gib + 1) * gib)) ] || fail "$disk has no room after $root_gib GiB; lower CEPH_OSD_ROOT_GIB"
      start=${root_gib}G
    fi
    # An image's backup table sits where the image ended, not where this disk ends.
    sgdisk --move-second-header "$disk"
    first=$(sgdisk --first-aligned-in-largest "$disk" | tail -n 1)
    last=$(sgdisk --end-of-largest "$disk" | tail -n 1)
    [ $(((last - first) * $(blockdev --getss "$disk") / 512)) -ge $gib ] || fail "$disk has less than 1 GiB free"
    sgdisk --new="0:$start:0" --typecode=0:8300 --change-name=0:$label "$disk"
    tell_kernel
  fi
  if is_cloud_image; then grow_first_partition; fi
}

carve_mbr() {
  local extended last last_data
  edit() { sfdisk -q --no-reread --no-tell-kernel --wipe never --wipe-partitions never "$@" "$disk"; }
  extended=$(table_rows NR,TYPE | awk '$2 ~ /^0x(5|f|85)$/ {print $1}')
  read -r last_data last < <(table_rows END,NR | awk -v skip="$extended" '$2 != skip' | sort -n | tail -n 1) || true
  if [ $((size - ${last_data:-0})) -lt $gib ]; then
    if [ "$last" -ge 5 ] && [ -z "$(signature "$(device_of "$last")")" ]; then skip "$disk ends in a raw partition already"; fi
    fail "$disk has less than 1 GiB free at its end"
  fi
  local next_mib=$((${last_data:-0} / 2048 + 1))
  if [ -z "$extended" ]; then
    [ "$(table_rows NR | wc -l)" -lt 4 ] || fail "$disk has four primary partitions; use GPT"
    echo "${next_mib}MiB,,5" | edit --append
  elif [ "$(table_rows NR,END | awk -v nr="$extended" '$1 == nr {print $2}')" -eq $((used - 1)) ]; then
    echo ',+' | edit -N "$extended"
  else
    fail "a primary partition follows the extended one on $disk; use GPT"
  fi
  echo "$((next_mib + 1))MiB,,83" | edit --append
  tell_kernel
}

[[ $root_gib =~ ^[1-9][0-9]{0,6}$ ]] || fail "CEPH_OSD_ROOT_GIB must be a whole number of GiB"
disk=${CEPH_OSD_DEVICE:-$(root_disk)}
[ -n "$disk" ] || skip "/ is on no partition of one disk, and CEPH_OSD_DEVICE is not set"
[ -b "$disk" ] || skip "$disk is no block device"
disk=$(readlink -f "$disk")
[ "$(lsblk -dno TYPE "$disk")" != part ] || fail "$disk is a partition; name its disk"
for device in $(lsblk -rnpo NAME "$disk"); do
  [ "$(signature "$device")" != ceph_bluestore ] || skip "$device is an OSD already"
done
[ -z "$(signature "$disk")" ] || skip "$disk holds data outside any partition"

size=$(blockdev --getsz "$disk")
used=$(table_rows END | awk '$1 >= used {used = $1 + 1} END {printf "%.0f", used}')
case $(blkid -p -o value -s PTTYPE "$disk" || true) in
  gpt) carve_gpt ;;
  dos) carve_mbr ;;
  *) skip "$disk has no GPT or MBR partition table" ;;
esac
lsblk -o NAME,SIZE,FSTYPE,PARTLABEL "$disk"
