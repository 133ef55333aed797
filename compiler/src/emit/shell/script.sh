# shellcheck shell=bash
# lok8s callers match the FAILED and DONE lines.
failed() { echo "lok8s: boot-init FAILED -> $1" >&2; }

main() {
  local log=/var/log/pilotlight-script.log status names
  export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
  umask 022
  [ "$(id -u)" -eq 0 ] || { failed 'this script needs root: use sudo bash -s'; exit 1; }
  (set -eo pipefail; write_files; put $log 0600 </dev/null)
  status=$?
  [ "$status" -eq 0 ] || { failed 'unpacking'; exit 1; }
  # Through a file, so that a lost connection ends no step, and a daemon cannot hold the connection open.
  (trap '' HUP; run_plan) >>$log 2>&1 &
  tail -n +1 -s 0.1 -f --pid=$! $log
  wait $!
  status=$?
  if [ "$status" -ne 0 ]; then
    names=$(sed -n 's/^pilotlight: failed steps: //p' $log | tail -n 1 | sed 's/, /\n/g')
    while IFS= read -r name; do failed "$name"; done <<<"${names:-the Plan}"
  fi
  echo __LOK8S_BOOTINIT_DONE__
  exit "$status"
}
