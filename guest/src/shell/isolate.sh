# shellcheck shell=bash
# Runs a command with a guest's root mounted at ./root. The mounts, the network and the cgroup are
# private, and end with the command. The network has one link, uplink7, that leads nowhere.
# Usage: isolate COMMAND..., in a directory with image, upper, work and root.
set -euo pipefail

inside='
mount -t tmpfs tmpfs /run
mount -t overlay overlay -o lowerdir=image/,upperdir=upper,workdir=work root
ip link add uplink7 type veth peer name deadend
ip link set deadend up
exec "$@"'

# Guests that share a cgroup would stop each other's services.
cgroups=()
for hierarchy in /sys/fs/cgroup /sys/fs/cgroup/unified /sys/fs/cgroup/systemd; do
  if [ -e "$hierarchy/cgroup.procs" ]; then cgroups+=("$hierarchy/pilotlight-guest-$$"); fi
done
running=
# shellcheck disable=SC2317 # the trap calls it
clean_up() {
  [ -z "$running" ] || kill -KILL "$running" 2>/dev/null || true
  for _ in {1..100}; do
    find "${cgroups[@]}" -depth -type d -delete 2>/dev/null && return
    sleep 0.1
  done
}
trap clean_up EXIT
trap 'exit 143' HUP INT TERM
mkdir "${cgroups[@]}"
(
  for cgroup in "${cgroups[@]}"; do echo "$BASHPID" >"$cgroup/cgroup.procs"; done
  exec unshare --mount --net --uts --pid --fork --kill-child --mount-proc sh -ec "$inside" sh "$@"
) &
running=$!
wait "$running" && status=0 || status=$?
running=
exit "$status"
