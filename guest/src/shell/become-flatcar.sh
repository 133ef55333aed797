# shellcheck shell=bash
# Runs in the guest: takes away what Flatcar lacks, and adds its user and groups.
touch /etc/cloud/cloud-init.disabled
rm -rf /etc/netplan /usr/bin/cloud-init* /usr/sbin/netplan /usr/lib/systemd/system-generators/{netplan,cloud-init-generator}
groupadd -r docker
groupadd -r wheel
useradd -m -u 500 -G docker,wheel -s /bin/bash core
# Without this, the first boot would enable every unit that the config has delivered.
echo 'disable *' >/usr/lib/systemd/system-preset/99-default.preset
systemctl -q enable systemd-networkd
