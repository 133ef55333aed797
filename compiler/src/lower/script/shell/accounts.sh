# shellcheck shell=sh
add_group() { getent group "$1" >/dev/null || groupadd "$1"; }
# add_user NAME OPTION...: as in cloud-init, an existing user stays as it is.
add_user() { getent passwd "$1" >/dev/null || useradd "$@"; }
# add_key NAME LINE: as that user, so that no link in the home leads root astray.
add_key() {
  # shellcheck disable=SC2016
  runuser -u "$1" -- sh -c 'cd "$0" && umask 077 && mkdir -p .ssh &&
    { grep -qsxF "$1" .ssh/authorized_keys || printf "\n%s\n" "$1" >>.ssh/authorized_keys; }' \
    "$(getent passwd "$1" | cut -d: -f6)" "$2"
}
set_hash() { printf '%s:%s\n' "$1" "$2" | chpasswd -e; }
# write_private PATH CONTENT
write_private() { mkdir -p "${1%/*}" && (umask 077 && printf %s "$2" >"$1"); }
# Logins are restricted only if everything before has worked, so that nobody is locked out.
restrict_sshd() {
  [ "${status-}" = 0 ] && write_private /etc/ssh/sshd_config.d/10-pilotlight.conf "$1" || return
  for unit in ssh sshd; do
    if systemctl -q is-active $unit.service; then systemctl reload $unit.service; return; fi
  done
}
