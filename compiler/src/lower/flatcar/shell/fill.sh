# shellcheck shell=sh
# Finds the values that only the node knows. Afterburn has them on clouds; where it doesn't run
# (QEMU, VMware, bare metal), the node answers for itself.
metadata=/run/metadata/flatcar
fail() { echo "pilotlight: $1" >&2; exit 1; }
! systemctl -q is-failed coreos-metadata.service || fail 'the metadata service failed'
from_cloud() {
  for key; do sed -n "s/^COREOS_[A-Z0-9]*_$key=//p" $metadata 2>/dev/null; done | grep -m 1 .
}
no_cloud() { [ ! -s $metadata ]; }
# The address from which this node would reach the given one. No packet is sent.
source_for() { ip -o route get "$1" | sed -n 's/.* src \([^ ]*\).*/\1/p'; }
full_hostname() { from_cloud HOSTNAME || uname -n | grep -vx localhost; }
short_hostname() { full_hostname | cut -d. -f1; }
instance_id() { from_cloud INSTANCE_UUID INSTANCE_ID || { no_cloud && cat /etc/machine-id; }; }
private_ipv4() {
  from_cloud IPV4_LOCAL IP_LOCAL_0 IPV4_DYNAMIC PRIVATE_IPV4_0 IPV4_PRIVATE_0 PRIVATE_IPV4 IPV4 || source_for 203.0.113.1
}
public_ipv4() {
  from_cloud IPV4_PUBLIC IP_EXTERNAL_0 IPV4_VIRTUAL PUBLIC_IPV4 IPV4_PUBLIC_0 IPV4 || { no_cloud && source_for 203.0.113.1; }
}
private_ipv6() { from_cloud IPV6_PRIVATE_0 PRIVATE_IPV6 IPV6 || source_for 2001:db8::1; }
public_ipv6() { from_cloud IPV6_PUBLIC_0 PUBLIC_IPV6 IPV6 || source_for 2001:db8::1; }
# fill TOKEN FACT FILE...
fill() {
  token=$1 fact=$2
  shift 2
  for file; do
    grep -qsF "$token" "$file" || continue
    value=$("$fact")
    # The value goes into scripts, so it may hold nothing that a shell would act on.
    case $value in '' | *[!A-Za-z0-9._:-]*) fail "this node has no usable $fact, which $file needs" ;; esac
    sed -i "s/$token/$value/g" "$file" || exit
  done
}
