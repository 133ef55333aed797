# shellcheck shell=sh
# pl_remember boot|instance ID NAME RETRIES COMMAND...
# The marker is made before the step and filled after its success, so a step that reboots the node
# never runs twice, and a failure outlives the reboot.
pl_remember() {
  pl_marks=/run/pilotlight/ran
  [ "$1" = boot ] || pl_marks=/var/lib/pilotlight/ran/$(cat /etc/machine-id)
  pl_mark=$pl_marks/$2
  shift 2
  if [ -s "$pl_mark" ]; then
    return 0
  elif [ -e "$pl_mark" ]; then
    pl_fail "$1" 'earlier, or it was interrupted'
  elif [ "$(systemctl is-system-running)" = stopping ]; then
    pl_finish
  elif pl_stopped || { mkdir -p "$pl_marks" && touch "$pl_mark" && sync "$pl_mark" "$pl_marks"; }; then
    pl_step "$@" && { { echo ok >"$pl_mark" && sync; } || pl_fail "$1" 'cannot record it'; }
  else
    pl_fail "$1" 'cannot record it'
  fi
}
