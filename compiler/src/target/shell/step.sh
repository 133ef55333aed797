# shellcheck shell=sh
# Runs steps as the agent would. The names start with pl_, which no user's variable may.
pl_failed=
# pl_step NAME RETRIES COMMAND...
pl_step() {
  pl_name=$1 pl_retries=$2
  shift 2
  if [ -n "$pl_failed" ] && [ -n "${pl_fail_fast-}" ]; then
    printf 'pilotlight: skipped %s\n' "$pl_name"
    return
  fi
  printf 'pilotlight: running %s\n' "$pl_name"
  until "$@" </dev/null; do
    pl_status=$?
    if [ "$pl_retries" -eq 0 ]; then
      [ "$pl_status" -ne 124 ] || pl_status='124, as after a timeout'
      printf 'pilotlight: failed %s (status %s)\n' "$pl_name" "$pl_status" >&2
      pl_failed="${pl_failed:+$pl_failed, }$pl_name"
      return
    fi
    pl_retries=$((pl_retries - 1))
    sleep "${pl_pause-}"
  done
}
