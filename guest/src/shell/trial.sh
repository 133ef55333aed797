#!/bin/bash
# Runs in the guest at each boot: waits for provisioning, and leaves the results in /run/trial.
cd /run/trial || exit
timeout=$(<timeout)
exec </dev/null
logged=$(stat -c %s /var/log/cloud-init-output.log 2>/dev/null || echo 0)

# It takes the place of the subshell that calls it.
output() {
  if [ -e /etc/.ignition-result.json ]; then
    exec journalctl -b -n all -o cat ${1:+-f}
  else
    exec tail -c "+$((logged + 1))" ${1:+-F -s 0.1} /var/log/cloud-init-output.log
  fi 2>/dev/null
}
# The trial need not sit out the delay of a reboot. This is no job, so `wait` ignores it.
(until [ -e /run/pilotlight-awaits-reboot ]; do sleep 1; done && systemctl reboot &)
output follow >>log &
pilotlight-agent wait --timeout "$timeout" >/dev/null 2>&1
while grep -qsx pilotlight-agen /proc/[0-9]*/comm && ((SECONDS < timeout)); do sleep 0.05; done
# The follower may lag behind.
kill $!
wait
output | tail -c "+$(($(stat -c %s log) + 1))" >rest && cat rest >>log
# On Flatcar, a `power_state` that the agent does not wait for is a timer.
if systemctl -q is-active pilotlight-power.timer; then
  systemctl start pilotlight-power.service
  sleep 10
fi
# The same for a reboot that is scheduled for later. Once is enough, since each boot may schedule one.
if grep -qsx MODE=reboot /run/systemd/shutdown/scheduled && mkdir /var/lib/trial-has-rebooted 2>/dev/null; then
  systemctl reboot
  sleep 10
fi
# A step has asked for a reboot, and the next boot goes on from there.
[ "$(systemctl is-system-running)" != stopping ] || exit 0

# If cloud-init failed before it wrote the Plan, no agent has run yet.
pilotlight-agent status --json >report.new 2>/dev/null || [ -s report.new ] ||
  { timeout 30 pilotlight-agent run --timeout 1 >/dev/null 2>&1; pilotlight-agent status --json >report.new; }

if [ -e assert ]; then
  (cd /root && HOME=/root timeout "$timeout" /run/trial/assert) >asserted 2>&1
  echo $? >assert-status
fi
mv report.new report
[ -e stay ] || systemctl poweroff -f
