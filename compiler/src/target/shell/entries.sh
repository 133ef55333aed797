# shellcheck shell=sh
# pl_entry NUMBER follows each entry, remembers its failure, and passes its status on.
pl_first_failure=0
pl_entry() {
  pl_status=$?
  [ "$pl_status" -ne 0 ] || return 0
  echo "pilotlight: entry $1 exited with status $pl_status" >&2
  [ "$pl_first_failure" -ne 0 ] || pl_first_failure=$pl_status
  return "$pl_status"
}
pl_end() { [ "$pl_first_failure" -eq 0 ] || exit "$pl_first_failure"; }
trap pl_end EXIT
