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
# add_mount POINT FSTAB-LINE
add_mount() {
  grep -qsxF "$2" /etc/fstab || printf '\n%s\n' "$2" >>/etc/fstab || return
  case $1 in /*) ;; *) swapon -a; return ;; esac
  mkdir -p "$1" && { mountpoint -q "$1" || mount "$1"; }
}
