# shellcheck shell=sh
# Runs in a VM at each boot, before the agent's unit starts. The trial's disk is mounted on /run/trial-kit.
set -e
cd /run/trial-kit
# Flatcar's /usr is read-only.
for directory in /usr/local/sbin /opt/bin; do
  if install -D pilotlight-agent $directory/pilotlight-agent 2>/dev/null; then break; fi
done
# This replaces the image's own settings, which might name a real control plane.
mkdir -p /etc/pilotlight
echo "PILOTLIGHT_WAIT_TIMEOUT=$(cat timeout)" >/etc/pilotlight/agent.conf
if [ -e metadata ]; then install -D -m 644 metadata /run/metadata/flatcar; fi
# If this machine is in a cloud, its metadata address stays out of reach.
ip route add unreachable 169.254.0.0/16 || :
# /run may be mounted noexec.
mkdir -p /run/trial
mount -t tmpfs -o mode=700 trial /run/trial
cp timeout /run/trial/
if [ -e assert ]; then install assert /run/trial/; fi
