# shellcheck shell=bash
# Runs in the guest: Ignition's files stage, with /config.ign.
export PATH=/usr/lib/selinux-stub/usr/sbin:$PATH IGNITION_CONFIG_FILE=/config.ign IGNITION_SYSTEM_CONFIG_DIR=/run
mkdir /run/sysroot
mount --bind / /run/sysroot
for stage in fetch-offline files; do
  /opt/ignition/usr/lib/dracut/modules.d/30ignition/ignition -platform file -stage $stage -root /run/sysroot \
    -log-to-stdout -config-cache /run/cache -state-file /run/state -neednet /run/neednet >/run/log ||
    { grep CRITICAL /run/log; exit 1; }
done
rm /config.ign
