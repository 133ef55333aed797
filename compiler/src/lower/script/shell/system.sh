# shellcheck shell=sh
export DEBIAN_FRONTEND=noninteractive
# packages update|upgrade|install NAME...
packages() {
  if command -v apt-get >/dev/null; then
    [ "$1" != upgrade ] || set -- dist-upgrade
    apt-get -qy -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3 -o Dpkg::Options::=--force-confold "$@"
  else
    [ "$1" != update ] || set -- makecache
    dnf -y "$@"
  fi
}
# apt_source FILE LINES, with cloud-init's $RELEASE.
apt_source() {
  release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release | tr -d '"')
  printf '%s\n' "$2" | sed "s/\$RELEASE/$release/g; s/\${RELEASE}/$release/g" >"/etc/apt/sources.list.d/$1"
}
add_to_fstab() { grep -qsxF "$1" /etc/fstab || printf '\n%s\n' "$1" >>/etc/fstab; }
# add_mount POINT FSTAB-LINE: only a line that works is kept, as another could stop the next boot.
add_mount() {
  case $1 in /*) ;; *) add_to_fstab "$2" && swapon -a; return ;; esac
  table=$(mktemp) && printf '%s\n' "$2" >"$table" || return
  mkdir -p "$1" && { mountpoint -q "$1" || mount -T "$table" "$1"; } && add_to_fstab "$2"
  mounted=$?
  rm -f "$table"
  return "$mounted"
}
