# shellcheck shell=bash
# Builds a guest's root file system. Usage: build-image container|bookworm|vm PATH
set -euo pipefail
umask 022

flavour=$1 root=$2
cache=${root%/*}
suite=trixie
packages=systemd,systemd-sysv,udev,dbus,systemd-timesyncd,systemd-resolved,cloud-init,netplan.io
packages+=,iproute2,openssh-server,sudo,ca-certificates,curl,e2fsprogs,fdisk,kmod,procps,tzdata,libnss-systemd
case $flavour in
  container) ;;
  bookworm) suite=bookworm ;;
  vm) packages+=,linux-image-amd64,dracut,dracut-network,ignition,gdisk,parted,cloud-guest-utils,xfsprogs ;;
  *) echo "build-image: unknown flavour '$flavour'" >&2; exit 2 ;;
esac

mkdir -p "$cache"
exec 9>"$cache/$flavour.lock"
flock 9
[ ! -d "$root" ] || exit 0

echo "Building the $flavour guest in $cache (a few minutes, once)" >&2
# With no mirror, mmdebstrap takes Debian's own.
# shellcheck disable=SC2016 # apt expands the placeholder
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p) || true
mirror=${PILOTLIGHT_GUEST_MIRROR:-$mirror}

rm -rf --one-file-system "$cache/$flavour"-*
draft=$root.draft
trap 'rm -rf --one-file-system "$draft"' EXIT
# Ignition is only unpacked in a container, where the initramfs tools that it pulls in have no use.
# cloud-init's package is kept for the tests that install it.
# shellcheck disable=SC2016 # mmdebstrap's shell expands this
mmdebstrap --variant=apt --dpkgopt=force-unsafe-io --include="$packages" \
  --customize-hook='cd "$1/tmp" && APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get -qq download ignition cloud-init && dpkg-deb -x ignition_*.deb "$1/opt/ignition" && mv cloud-init_*.deb "$1/opt/cloud-init.deb"' \
  "$suite" "$draft" ${mirror:+"deb $mirror $suite main"} </dev/null >&2

# No guest may probe a metadata address or reach for a mirror.
printf 'datasource_list: [NoCloud, None]\napt: {preserve_sources_list: true}\n' \
  >"$draft/etc/cloud/cloud.cfg.d/99_pin.cfg"
[ "$suite" != bookworm ] || echo 'locale: false' >>"$draft/etc/cloud/cloud.cfg.d/99_pin.cfg"
mv "$draft/etc/apt/sources.list" "$draft/opt/sources.list"
: >"$draft/etc/apt/sources.list"
rm -f "$draft/etc/apt/apt.conf.d/99mmdebstrap"
ln -sf ../run/systemd/resolve/stub-resolv.conf "$draft/etc/resolv.conf"
echo guest >"$draft/etc/hostname"
printf '127.0.0.1 localhost\n::1 localhost\n' >"$draft/etc/hosts"

# Debian's Ignition always relabels for SELinux, which this guest lacks.
mkdir -p "$draft/etc/selinux" "$draft/usr/lib/selinux-stub/usr/sbin"
printf 'SELINUX=disabled\nSELINUXTYPE=none\n' >"$draft/etc/selinux/config"
printf '#!/bin/sh\ncat >/dev/null\n' >"$draft/usr/lib/selinux-stub/usr/sbin/setfiles"
chmod +x "$draft/usr/lib/selinux-stub/usr/sbin/setfiles"

if [ "$flavour" = vm ]; then
  # shellcheck disable=SC2016 # the inner shell expands these
  unshare --mount --net --pid --fork sh -ec 'mount -t proc proc "$0/proc"; chroot "$0" "$@"' \
    "$draft" dracut -q -f -N --no-compress --no-early-microcode --include /usr/lib/selinux-stub / \
    -m 'systemd systemd-initrd dracut-systemd base rootfs-block udev-rules bash systemd-networkd ignition' \
    -d 'virtio_blk virtio_pci ext4 crc32c qemu_fw_cfg' \
    /boot/test-initrd.img "$(basename "$draft"/usr/lib/modules/*)" </dev/null >&2
  rm "$draft"/boot/initrd.img-*
fi

mv "$draft" "$root"
