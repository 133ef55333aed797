# shellcheck shell=sh disable=SC2154
# The calls that the compiler puts between the lines of an entry. A SITE is ENTRY:LINE, or `-` for a
# line whose failure is expected. FUNCTION is the one that the line stands in, if any.
# The file .last says what the latest status came from: `false` for a test, or `seen` for a failure
# that has been dealt with. It is a file so that it leaves subshells.
pl_test='' pl_calls=/
# pl_next [test] says that a test, or else work, comes next.
pl_next() { pl_status=$? pl_test=${1-}; echo >|"$pl_events.last"; return "$pl_status"; } 2>/dev/null
# A function's lines count only while it is the innermost of pl_calls.
pl_counts() { [ -z "${1-}" ] || [ "${pl_calls##*/}" = "$1" ]; }
# pl_line SITE [FUNCTION] follows a simple command.
pl_line() { pl_status=$?; pl_judge "$@"; } 2>/dev/null
pl_judge() {
  pl_last=
  if [ "$pl_status" != 0 ] && [ -n "$pl_test" ]; then
    pl_last=false
  elif [ "$pl_status" != 0 ] && pl_counts "${2-}"; then
    pl_last=seen
    [ "$1" = - ] || pl_event "line $1 $pl_status"
  fi
  echo "$pl_last" >|"$pl_events.last"
  pl_test=
  return "$pl_status"
}
# pl_block SITE [FUNCTION] follows a block, whose own lines may have explained its status.
pl_block() { pl_status=$?; pl_judge_block "$@"; } 2>/dev/null
pl_judge_block() {
  IFS=' ' read -r pl_last <"$pl_events.last"
  [ "$pl_status" = 0 ] || [ -z "$pl_last" ] || return "$pl_status"
  pl_judge "$@"
}
# pl_call NAME [FUNCTION] and pl_return SITE [FUNCTION] stand around the call of a function.
pl_call() {
  pl_status=$? pl_test=
  echo >|"$pl_events.last"
  if pl_counts "${2-}"; then pl_calls=$pl_calls/$1; else pl_calls=$pl_calls/; fi
  return "$pl_status"
} 2>/dev/null
pl_return() { pl_status=$? pl_calls=${pl_calls%/*}; pl_judge_block "$@"; } 2>/dev/null
