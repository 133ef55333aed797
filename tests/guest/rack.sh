# shellcheck shell=bash
# Boots one machine from the network, inside a guest's private namespaces: a switch, the site's DHCP server,
# our dnsmasq configuration, and the control plane, which the project's script `serve` starts.
# Usage: rack bios|uefi PROJECT DNSMASQ_CONF PREAMBLE UNTIL
set -eu
firmware=$1 project=$2 conf=$3 preamble=$4 until=$5
trap 'cat console; tail -n 50 "$project/serve.log" dnsmasq.log' EXIT
: >console

ip link set lo up
ip link add switch type bridge forward_delay 0
ip address add 192.0.2.1/24 dev switch
ip tuntap add port mode tap user 0
ip link add site type veth peer name dhcp
for link in port site; do ip link set "$link" master switch up; done
ip link set switch up

# Without router advertisements, iPXE idles for 16 seconds.
unshare --net sh -c 'until ip link set dhcp up 2>/dev/null; do sleep 0.1; done
  ip address add 192.0.2.2/24 dev dhcp
  ip address add 2001:db8::2/64 dev dhcp nodad
  exec dnsmasq -d --conf-file=/dev/null --port=0 --no-ping --leasefile-ro --dhcp-range=192.0.2.50,192.0.2.99 \
    --enable-ra --dhcp-range=2001:db8::,ra-only' >site.log 2>&1 &
until [ "$(readlink "/proc/$!/ns/net")" != "$(readlink /proc/self/ns/net)" ]; do sleep 0.1; done
ip link set dhcp netns $!
dnsmasq -d --conf-file="$conf" --leasefile-ro >dnsmasq.log 2>&1 &

mkdir -p "$project/static"
cp image/vmlinuz image/boot/test-initrd.img "$project/static/"
bash -c "$preamble exec sh serve" 2>"$project/serve.log" &
until ss -ltn | grep -q :8080; do sleep 0.1; done

# Each boot finds the medium as new.
mkfs.ext4 -q -F -L medium -d root root.img 3G
card=virtio-net-pci,netdev=n,mac=52:54:00:00:00:01,bootindex=1
machine=()
if [ "$firmware" = uefi ]; then
  cp /usr/share/OVMF/OVMF_VARS_4M.fd variables.fd
  machine=(-machine q35 -drive 'if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.fd'
    -drive 'if=pflash,format=raw,file=variables.fd' -fw_cfg 'name=opt/org.tianocore/IPv6PXESupport,string=no')
  # Without QEMU's ROM, which is iPXE already, the firmware's own client runs.
  card+=,romfile=
fi
setpriv --inh-caps=-all --bounding-set=-all \
  qemu-system-x86_64 -accel tcg -m 1024 -nodefaults -display none -no-reboot -serial file:console "${machine[@]}" \
  -smbios 'type=1,manufacturer=Acme & Co,serial=S 1' -device virtio-rng-pci \
  -netdev tap,id=n,ifname=port,script=no,downscript=no -device "$card" \
  -drive file=blank.img,format=raw,if=none,id=blank -device virtio-blk-pci,drive=blank,serial=blank,bootindex=2 \
  -drive file=root.img,format=raw,if=none,id=medium,cache=unsafe -device virtio-blk-pci,drive=medium &
CONSOLE=$PWD/console timeout 600 bash -c "$preamble $until"
