# shellcheck shell=bash
# Runs a command under a guest's limits, in the guest's directory, with its root mounted at ./root.
# The mounts and the network are private, and end with the command. The network has one link,
# uplink7, that leads nowhere.
# Usage: isolate MOUNT_NAMESPACE DIRECTORY MEMORY_CGROUP PIDS_CGROUP SERVICES_CGROUP... -- COMMAND...
set -euo pipefail

namespace=$1 directory=$2 limited=("$3" "$4")
shift 4
# Each boot gets new cgroups for its services, so that it finds none of the last boot's.
services=()
while [ "$1" != -- ]; do
  services+=("$1/run-$$")
  shift
done
shift

# shellcheck disable=SC2016 # the inner shell expands these
inside='
cd "$0"
mount -t tmpfs -o size=16m tmpfs /run/systemd
mount -t overlay overlay -o lowerdir=image/,upperdir=upper,workdir=work root
ip link add uplink7 type veth peer name deadend
ip link set deadend up
exec "$@"'

running=
# A cgroup can be removed only when it is empty, so this also waits for the guest's last process.
# shellcheck disable=SC2317 # the trap calls it
clean_up() {
  [ -z "$running" ] || kill -KILL "$running" 2>/dev/null || true
  for cgroup in "${services[@]}"; do
    for _ in {1..500}; do
      [ -d "$cgroup" ] || break
      find "$cgroup" -depth -type d -delete 2>/dev/null || sleep 0.02
    done
  done
}
trap clean_up EXIT
trap 'exit 143' HUP INT TERM
for cgroup in "${services[@]}"; do mkdir "$cgroup"; done
(
  for cgroup in "${limited[@]}" "${services[@]}"; do echo "$BASHPID" >"$cgroup/cgroup.procs"; done
  # If this machine runs out of memory all the same, the guest is the first to go.
  echo 1000 >/proc/self/oom_score_adj
  # This machine's crash handler would keep a core dump outside the guest's disk.
  ulimit -c 0
  exec nsenter --mount="$namespace" \
    unshare --mount --net --uts --ipc --pid --fork --kill-child --mount-proc \
    sh -ec "$inside" "$directory" "$@"
) &
running=$!
wait "$running" && status=0 || status=$?
running=
exit "$status"
