# shellcheck shell=sh
# place write|append STORED PATH OWNER MODE
place() {
  mkdir -p "${3%/*}/" || return
  if [ "$1" = append ] && [ -w "$3" ]; then
    cat "$2" >>"$3" && chown "$4" "$3" && chmod "$5" "$3"
    return
  fi
  # A new file takes the old one's place, so a link that leads into /usr, or that someone left in
  # /tmp, is never written through.
  new=$(mktemp "${3%/*}/.pilotlight-XXXXXX") || return
  if [ "$1" = append ] && [ -e "$3" ]; then cat "$3" "$2"; else cat "$2"; fi >"$new" &&
    chown "$4" "$new" && chmod "$5" "$new" && mv -fT "$new" "$3" && return
  rm -f "$new"
  return 1
}
# fetch STORED URL HEADER...: headers may be secret, so they stay off curl's command line.
fetch() {
  stored=$1 url=$2
  shift 2
  printf '%s\n' "$@" | curl -gfsSL --retry 3 --retry-delay 3 --retry-all-errors --connect-timeout 15 \
    -H @- -o "$stored.part" --url "$url" && mv -f "$stored.part" "$stored"
}
