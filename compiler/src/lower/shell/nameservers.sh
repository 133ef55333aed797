# shellcheck shell=sh
# Makes the arguments this node's nameservers. cloud-init's own resolv_conf module does nothing on
# Debian or Ubuntu.
mkdir -p /etc/systemd/resolved.conf.d
# "~." sends every query here, and not to the servers that DHCP names.
printf '[Resolve]\nDNS=\nDNS=%s\nDomains=~.\n' "$*" >/etc/systemd/resolved.conf.d/60-pilotlight.conf
if systemctl -q is-enabled systemd-resolved 2>/dev/null || systemctl -q is-active systemd-resolved; then
  systemctl restart systemd-resolved
  case $(readlink -m /etc/resolv.conf) in */systemd/resolv*) exit ;; esac
fi
# NetworkManager is told first, since a running one could otherwise undo what follows.
hooks=/etc/NetworkManager/conf.d
[ ! -d $hooks ] || printf '[main]\ndns=none\n' >$hooks/60-pilotlight.conf
if systemctl -q is-active NetworkManager; then systemctl reload NetworkManager; fi
printf 'nameserver %s\n' "$@" >/etc/resolv.conf.new
grep -sE '^(search|domain|options)' /etc/resolv.conf >>/etc/resolv.conf.new || :
mv -f /etc/resolv.conf.new /etc/resolv.conf
# Keep dhcpcd, dhclient and openresolv from undoing that at the next lease.
printf 'nameserver %s\n' "$@" >/etc/resolv.conf.head
hooks=/etc/dhcp/dhclient-enter-hooks.d
[ ! -d $hooks ] || echo 'make_resolv_conf() { :; }' >$hooks/zz-pilotlight
[ ! -f /etc/resolvconf.conf ] || echo libc=NO >>/etc/resolvconf.conf
