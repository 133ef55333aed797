# shellcheck shell=bash
# Waits until its input ends, and then removes a guest's cgroups and ends whatever is still in them.
# Usage: remove-cgroups DIRECTORY...
trap '' HUP INT TERM
read -r

for cgroup in "$@"; do
  for _ in {1..300}; do
    [ -d "$cgroup" ] || break
    find "$cgroup" -depth -type d -delete && break
    # A process of another PID namespace is listed as 0, which kill would take for our own group.
    grep -rhvx --include=cgroup.procs 0 "$cgroup" | while read -r process; do kill -KILL "$process"; done
    sleep 0.1
  done
done
