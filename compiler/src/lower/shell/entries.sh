# shellcheck shell=sh disable=SC2154
# Comes before the entries of runcmd or bootcmd. The compiler sets pl_key, pl_events, pl_limit and pl_marks.
# An outer shell judges the entries, so that no `exit`, `exec` or `trap` among them hides a failure.
if [ $# -eq 0 ]; then
  mkdir -p "${pl_events%/*}" && : >"$pl_events" || exit
  ${pl_limit:+timeout -k 3 $pl_limit} sh "$0" $$
  pl_status=$?
  read -r pl_now _ </proc/uptime
  case $pl_limit:$pl_status in ?*:124 | ?*:137)
    echo "timeout $pl_limit" >>"$pl_events"
    echo "pilotlight: $pl_key timed out after ${pl_limit}s" >&2 ;;
  esac
  echo "exit $pl_status $pl_now" >>"$pl_events"
  [ -z "$pl_marks" ] || echo "pilotlight: $pl_key entry end"
  # The first failure counts. Of a download that is tried again, the last try does.
  exec awk '$1=="begin"{last=0} $1=="end"{last=$4; if(!s)s=$3} $1=="download"{d[$2]=$3} $1=="exit"&&!s&&$2!=last{s=$2}
    END{for(k in d)if(d[k]&&!s)s=d[k]+0?d[k]:1; exit s}' "$pl_events"
fi
pl_outer=$1
shift
# Each of our functions passes on the status that it found, and stays out of the trace of `set -x`.
pl_event() { IFS=' ' read -r pl_now _ </proc/uptime; echo "$1 $pl_now" >>"$pl_events"; }
# pl_begin NUMBER. The line goes where the outer shell's output does, whatever the entries redirect.
pl_begin() {
  pl_status=$?
  echo >|"$pl_events.last"
  pl_event "begin $1"
  [ -z "$pl_marks" ] || echo "pilotlight: $pl_key entry $1" >>"/proc/$pl_outer/fd/1"
  return "$pl_status"
} 2>/dev/null
# pl_end NUMBER. A status that comes from a false test is no failure.
pl_end() {
  {
    pl_status=$? pl_judged=$?
    IFS=' ' read -r pl_last <"$pl_events.last"
    [ "$pl_last" != false ] || pl_judged=0
    pl_event "end $1 $pl_judged $pl_status"
  } 2>/dev/null
  [ "$pl_judged" = 0 ] || echo "pilotlight: entry $1 exited with status $pl_status" >&2
  return "$pl_status"
}
