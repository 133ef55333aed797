# shellcheck shell=sh
# Finds the values that only the node knows. Afterburn has them on clouds; where it doesn't run
# (QEMU, VMware, bare metal), the node answers for itself. Each fact's function is given the
# variables that may hold it.
metadata=/run/metadata/flatcar
fail() { echo "pilotlight: $1" >&2; exit 1; }
state() { systemctl is-active coreos-metadata.service; }
# The unit restarts for as long as the cloud does not answer, and is `failed` for a moment in between.
await_metadata() {
  for _ in $(seq 300); do
    case $(state) in
      activating) ;;
      failed) sleep 1; [ "$(state)" != failed ] || fail 'the metadata service failed' ;;
      *) return ;;
    esac
    sleep 1
  done
  fail 'the metadata service has not answered in five minutes'
}
# Some clouds add a prefix length to an address.
from_cloud() {
  for key; do sed -n "s/^COREOS_$key=//p" $metadata 2>/dev/null; done | sed 's,/[0-9]*$,,' | grep -m 1 .
}
no_cloud() { [ ! -s $metadata ]; }
no_nat() { no_cloud || grep -qE '^COREOS_(KUBEVIRT|PROXMOXVE)_' $metadata; }
# The address from which this node would reach the given one. No packet is sent.
source_for() { ip -o route get "$1" | sed -n 's/.* src \([^ ]*\).*/\1/p'; }
full_hostname() { from_cloud "$@" || uname -n | grep -vx localhost; }
short_hostname() { full_hostname "$@" | cut -d. -f1; }
instance_id() { from_cloud "$@" || { no_cloud && cat /etc/machine-id; }; }
any_id() { from_cloud "$@" || cat /etc/machine-id; }
private_ipv4() { from_cloud "$@" || source_for 203.0.113.1; }
public_ipv4() { from_cloud "$@" || { no_nat && source_for 203.0.113.1; }; }
private_ipv6() { from_cloud "$@" || source_for 2001:db8::1; }
public_ipv6() { private_ipv6 "$@"; }
# fill TOKEN FACT VARIABLES FILE...
fill() {
  token=$1 fact=$2 variables=$3
  shift 3
  for file; do
    grep -qsF "$token" "$file" || continue
    await_metadata
    # shellcheck disable=SC2086 # a list of words
    value=$("$fact" $variables)
    # The value goes into scripts, so it may hold nothing that a shell would act on.
    case $value in '' | *[!A-Za-z0-9._:-]*) fail "this node has no usable $fact, which $file needs" ;; esac
    sed -i "s/$token/$value/g" "$file" || exit
  done
}
