# shellcheck shell=sh
# pl_generate STAGED TARGET OWNER MODE COMMAND...
pl_generate() {
  pl_new=$(mktemp "${2%/*}/.pilotlight-XXXXXX") || return
  # chown clears setuid bits, so chmod follows it.
  (shift 4 && "$@") >"$pl_new" && chown "$3" "$pl_new" && chmod "$4" "$pl_new" &&
    sync "$pl_new" && mv -fT "$pl_new" "$2" && rm -f "$1" && return
  pl_status=$?
  rm -f "$pl_new"
  return "$pl_status"
}
