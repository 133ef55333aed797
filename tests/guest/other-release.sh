# shellcheck shell=bash
# Part of a recipe: the Debian release $SUITE with cloud-init and $MORE_PACKAGES, and without Ignition.
packages=systemd,systemd-sysv,udev,dbus,cloud-init,iproute2,openssh-server,sudo,ca-certificates,curl
packages+=,procps,tzdata,passwd,mount,$MORE_PACKAGES
# A mirror's copy of a release that is in testing, or has ended, may be past its date.
mmdebstrap --variant=apt --dpkgopt=force-unsafe-io --aptopt='Acquire::Check-Valid-Until "false"' \
  --include="$packages" "$SUITE" "$ROOT" ${MIRROR:+"deb $MIRROR $SUITE main"}

# No guest may probe a metadata address or reach for a mirror.
printf 'datasource_list: [NoCloud, None]\napt: {preserve_sources_list: true}\nlocale: false\n' \
  >"$ROOT/etc/cloud/cloud.cfg.d/99_pin.cfg"
: >"$ROOT/etc/apt/sources.list"
: >"$ROOT/etc/resolv.conf"
rm -f "$ROOT/etc/apt/apt.conf.d/99mmdebstrap"
echo guest >"$ROOT/etc/hostname"
printf '127.0.0.1 localhost node-1\n::1 localhost\n' >"$ROOT/etc/hosts"
