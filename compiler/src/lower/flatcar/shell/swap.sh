# shellcheck shell=sh
# make_swap FILE MIB|auto MAX_MIB: a file that holds anything but swap is never touched.
make_swap() {
  if [ -s "$1" ]; then
    [ "$(blkid -p -o value -s TYPE "$1")" != swap ] || return 0
    echo "$1 exists and is no swap file, so it is left alone" >&2
    return 1
  fi
  mkdir -p "${1%/*}/" || return
  mib=$2
  if [ "$mib" = auto ]; then
    # cloud-init's rule: as much as the memory up to 4 GiB, then its square root, within the room there is.
    mib=$(awk -v free="$(df -Pm "${1%/*}/" | awk 'NR == 2 {print $4}')" -v most="$3" '/^MemTotal/ {
      memory = $2 / 1024
      size = memory < 4096 ? memory : memory < 16384 ? 4096 : int(sqrt(memory / 1024) + 0.5) * 1024
      if (most == 0) most = free / 4; else if (most > free * 0.9) most = free * 0.9
      printf "%d", size < most ? size : most }' /proc/meminfo)
  fi
  new=$(mktemp "$1.XXXXXX") || return
  # btrfs swaps only to a file without copy-on-write.
  chattr +C "$new" 2>/dev/null
  fallocate -l "${mib}M" "$new" && mkswap -q "$new" && mv -f "$new" "$1" && return
  rm -f "$new"
  return 1
}
