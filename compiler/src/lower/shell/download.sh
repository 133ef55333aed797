# shellcheck shell=sh disable=SC2154
# SCRIPT download SITE COMMAND... runs a download whose output a shell runs, and notes how it went.
if [ "${1-}" = download ]; then
  pl_site=$2
  shift 2
  { pl_result=$({ { "$@" 3>&- 4>&-; echo $? >&4; } | tee -a /dev/fd/3 | wc -c; } 4>&1); } 3>&1
  pl_status=${pl_result%%[!0-9]*}
  # A script that exits early leaves the download with nobody to write to, which is no failure.
  case $pl_status:${pl_result##*[!0-9]} in
    0:0) pl_result=empty ;;
    23:[1-9]* | 3:[1-9]* | 141:*) pl_result=0 ;;
    *) pl_result=$pl_status ;;
  esac
  echo "download $pl_site $pl_result" >>"$pl_events"
  [ "$pl_result" = 0 ] || echo "pilotlight: the download in entry ${pl_site%:*} failed ($pl_result)" >&2
  exit "$pl_status"
fi
