# shellcheck shell=bash
# Part of a recipe: installs the Debian release $SUITE in $ROOT, with $MORE_PACKAGES.
packages=systemd,systemd-sysv,udev,dbus,systemd-timesyncd,systemd-resolved,cloud-init,netplan.io
packages+=,iproute2,openssh-server,sudo,ca-certificates,curl,e2fsprogs,fdisk,kmod,procps,tzdata,libnss-systemd

# Ignition is only unpacked, since the initramfs tools that it pulls in have no use in a container.
# shellcheck disable=SC2016 # mmdebstrap's shell expands this
mmdebstrap --variant=apt --dpkgopt=force-unsafe-io --include="$packages${MORE_PACKAGES:+,$MORE_PACKAGES}" \
  --customize-hook='cd "$1/tmp" && APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get -qq download ignition && dpkg-deb -x ignition_*.deb "$1/opt/ignition"' \
  "$SUITE" "$ROOT" ${MIRROR:+"deb $MIRROR $SUITE main"}

# No guest may probe a metadata address or reach for a mirror.
printf 'datasource_list: [NoCloud, None]\napt: {preserve_sources_list: true}\n' \
  >"$ROOT/etc/cloud/cloud.cfg.d/99_pin.cfg"
mv "$ROOT/etc/apt/sources.list" "$ROOT/opt/sources.list"
: >"$ROOT/etc/apt/sources.list"
rm -f "$ROOT/etc/apt/apt.conf.d/99mmdebstrap"
ln -sf ../run/systemd/resolve/stub-resolv.conf "$ROOT/etc/resolv.conf"
echo guest >"$ROOT/etc/hostname"
printf '127.0.0.1 localhost\n::1 localhost\n' >"$ROOT/etc/hosts"

# Debian's Ignition always relabels for SELinux, which this guest lacks.
mkdir -p "$ROOT/etc/selinux" "$ROOT/usr/lib/selinux-stub/usr/sbin"
printf 'SELINUX=disabled\nSELINUXTYPE=none\n' >"$ROOT/etc/selinux/config"
printf '#!/bin/sh\ncat >/dev/null\n' >"$ROOT/usr/lib/selinux-stub/usr/sbin/setfiles"
chmod +x "$ROOT/usr/lib/selinux-stub/usr/sbin/setfiles"
