# shellcheck shell=sh
# An outer shell judges the entries, so that no `exit`, `exec` or `trap` among them hides a failure.
if [ $# -eq 0 ]; then
  pl_failures=$(mktemp /run/pilotlight-XXXXXX) || exit
  sh "$0" "$pl_failures"
  pl_status=$?
  [ ! -s "$pl_failures" ] || read -r pl_status <"$pl_failures"
  rm -f "$pl_failures"
  exit "$pl_status"
fi
pl_failures=$1
shift
# pl_entry NUMBER follows each entry, remembers its failure, and passes its status on.
pl_entry() {
  pl_status=$?
  [ "$pl_status" -ne 0 ] || return 0
  echo "pilotlight: entry $1 exited with status $pl_status" >&2
  echo "$pl_status" >>"$pl_failures"
  return "$pl_status"
}
