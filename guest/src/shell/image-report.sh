# shellcheck shell=bash
# Runs in a VM at each boot: runs the trial's script, and sends what it leaves to QEMU's ports.
export PATH=/usr/local/sbin:/opt/bin:$PATH:/usr/sbin:/sbin
cd /run/trial || exit
port=/dev/virtio-ports/trial
until [ -e $port.boots ] && [ -e $port.log ]; do sleep 0.2; done
echo >$port.boots
touch log stay
bash /run/trial-kit/trial.sh &
trial=$!
tail -c +1 -s 0.2 -f --pid=$trial log >$port.log &
# A shutdown ends the wait, and not this script.
trap 'kill $trial' TERM
wait $trial
wait
if [ ! -e report ]; then
  # After a reboot, the next boot goes on from here.
  systemctl list-jobs | grep -qE '(poweroff|halt)\.target' || exit 0
  echo 'pilotlight: the guest powers itself off' >$port.log
  pilotlight-agent status --json >report
fi
for name in asserted assert-status report; do
  [ ! -e $name ] || cat $name >$port.$name
done
systemctl poweroff -f
