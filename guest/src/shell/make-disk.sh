# shellcheck shell=bash
# Formats a guest's disk and mounts it, prints one byte, and waits until its input ends.
# Usage: make-disk FILE /run/DIRECTORY, in a new mount namespace.
set -euo pipefail
umask 022
file=$1 directory=$2

# This also hides this machine's systemd from nspawn.
mount -t tmpfs -o size=16m,mode=755 tmpfs /run
mkdir "$directory" /run/systemd
# The disk never outlives this machine's uptime, so it needs no journal and no barriers.
mkfs.ext4 -q -F -m 0 -b 4096 -I 256 -i 16384 -O ^has_journal,^resize_inode,sparse_super2 \
  -E lazy_itable_init=1,nodiscard,num_backup_sb=0 "$file" >&2
mount --no-canonicalize -t ext4 -o loop,nobarrier,noinit_itable "$file" "$directory"
cd "$directory"
chmod 700 .
mkdir upper work root
echo
read -r || true
