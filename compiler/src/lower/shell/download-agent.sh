# shellcheck shell=sh
# download URL SHA256 PATH [CA]: the file becomes a program only once its hash is right.
download() {
  mkdir -p "${3%/*}"
  # The daemon and runcmd may both be here at once.
  flock 9
  [ "$(sha256sum 2>/dev/null <"$3")" != "$2  -" ] || return 0
  for pause in 1 2 4 8 15 30 0; do
    if command -v curl >/dev/null; then
      curl ${4:+--cacert "$4"} -gfsSL --connect-timeout 15 --max-time 300 -o "$3.part" "$1" && break
    else
      wget ${4:+--ca-certificate "$4"} -nv --tries=1 --timeout=60 -O "$3.part" "$1" && break
    fi
    [ "$pause" -gt 0 ] || fail 'cannot download the agent'
    sleep "$pause"
  done
  if [ "$(sha256sum <"$3.part")" != "$2  -" ]; then
    rm -f "$3.part"
    fail 'the downloaded agent has the wrong hash, and was not run'
  fi
  chmod 0755 "$3.part" && mv -f "$3.part" "$3"
} 9<"$0"
