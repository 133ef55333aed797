# shellcheck shell=sh
# Runs steps as the agent would. The names start with pl_, which no user's variable may.
pl_failed=
pl_stopped() { [ -n "$pl_failed" ] && [ -n "${pl_fail_fast-}" ]; }
# pl_fail NAME REASON
pl_fail() {
  printf 'pilotlight: failed %s (%s)\n' "$1" "$2" >&2
  pl_failed="${pl_failed:+$pl_failed, }$1"
  return 1
}
pl_finish() {
  [ -n "$pl_failed" ] || exit 0
  printf 'pilotlight: failed steps: %s\n' "$pl_failed" >&2
  exit 1
}
# pl_step NAME RETRIES COMMAND...
pl_step() {
  pl_name=$1 pl_retries=$2
  shift 2
  if pl_stopped; then
    printf 'pilotlight: skipped %s\n' "$pl_name"
    return 1
  fi
  printf 'pilotlight: running %s\n' "$pl_name"
  until "$@" </dev/null; do
    pl_status=$?
    if [ "$pl_retries" -eq 0 ]; then
      [ "$pl_status" -ne 124 ] || pl_status='124, as after a timeout'
      pl_fail "$pl_name" "status $pl_status"
      return
    fi
    pl_retries=$((pl_retries - 1))
    sleep "${pl_pause-}"
  done
  return 0
}
