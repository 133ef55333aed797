# shellcheck shell=bash
# Runs on this machine, in the guest's own namespaces, where it sees no other process.
# It boots the guest, disturbs it, and ends it once it has been inspected.
# Usage: boot none|reboot|power-cut|kill SECONDS CHOICE NSPAWN...
set -euo pipefail
kind=$1 delay=$2 choice=$3
shift 3

# The guest writes to a file system with a journal, as a real node does, so that a power cut can lose
# what has not been synced. What it writes to witness/ is not on that disk, and is never lost.
if [ ! -e disk.img ]; then
  mkdir disk witness
  truncate -s 512M disk.img
  mkfs.ext4 -q -E lazy_itable_init=1,lazy_journal_init=1,nodiscard disk.img
fi
mount -o loop,noinit_itable disk.img disk
mkdir -p disk/upper disk/work
umount root
mount -t overlay overlay -o lowerdir=upper:image/,upperdir=disk/upper,workdir=disk/work root
rm -f witness/{going-down,report,faults,phase,span}

"$@" --bind="$PWD/witness:/witness" &
nspawn=$!
is_up() { kill -0 "$nspawn" 2>/dev/null; }
init=
until [ -L "/proc/$init/root/run/cloud-init/status.json" ] || [ -e witness/report ] || ! is_up; do
  [ -n "$init" ] || init=$(pgrep -ox systemd) || true
  sleep 0.02
done
start=$(date +%s%3N)

guest_processes() { pgrep --ns "$init" --nslist pid -f "$1"; }

phase() {
  if [ -e witness/report ]; then
    echo 'after the verdict'
  elif [ -L "/proc/$init/root/run/cloud-init/result.json" ]; then
    echo checks
  elif guest_processes 'pilotlight-agent apply' >/dev/null; then
    echo steps
  else
    sed -n 's/.*"stage": "\(.*\)".*/\1/p' root/var/lib/cloud/data/status.json | grep . || echo 'between stages'
  fi
}

disturb() {
  local now victims
  now=$(phase)
  case $kind in
    reboot)
      touch witness/going-down
      kill -RTMIN+5 "$init" || return 0
      ;;
    power-cut)
      touch witness/going-down
      # The kernel may write any file out early. cloud-init's log is the worst, as it then tells of
      # work that the disk has lost.
      ((choice % 3)) || sync root/var/log/cloud-init.log || true
      xfs_io -x -c shutdown disk
      kill -KILL "$init" || return 0
      ;;
    kill)
      mapfile -t victims < <(guest_processes 'bin/cloud-init |pilotlight-agent (run|apply)|/opt/steps/|/pilotlight/.*cmd|apt-get|dpkg ')
      ((${#victims[@]})) && kill -KILL "${victims[choice % ${#victims[@]}]}" || return 0
      ;;
  esac
  echo "$now" >witness/phase
}

if [ "$kind" != none ]; then
  sleep "$delay"
  ! is_up || disturb
fi
until [ -e witness/report ] || ! is_up; do sleep 0.05; done
echo $(($(date +%s%3N) - start)) >witness/span
[ -e witness/going-down ] || kill -RTMIN+5 "$init" 2>/dev/null || true
wait "$nspawn" || true
umount root disk
