#!/bin/bash
# Runs in the guest at each boot: waits for provisioning, and leaves the results in /run/trial.
cd /run/trial || exit
timeout=$(<timeout)
exec </dev/null

if [ -e /etc/.ignition-result.json ]; then
  journalctl -b -f -n all -o cat -u 'pilotlight-*' >>log &
else
  tail -c "+$(($(<logged) + 1))" -F /var/log/cloud-init-output.log >>log 2>/dev/null &
fi
pilotlight-agent wait --timeout "$timeout" >waited 2>&1
while pgrep -x pilotlight-agen >/dev/null && ((SECONDS < timeout)); do sleep 0.05; done
# A step has asked for a reboot, and the next boot goes on from there.
[ "$(systemctl is-system-running)" != stopping ] || exit 0

# If cloud-init failed before it wrote the Plan, no agent has run yet.
pilotlight-agent status --json >report.new 2>/dev/null || [ -s report.new ] ||
  { timeout 5 pilotlight-agent run --timeout 1 >/dev/null 2>&1; pilotlight-agent status --json >report.new; }
stat -c %s /var/log/cloud-init-output.log >logged 2>/dev/null || echo 0 >logged
if [ -e assert ]; then
  (cd /root && HOME=/root timeout "$timeout" /run/trial/assert) >asserted 2>&1
  echo $? >assert-status
fi
mv report.new report
[ -e stay ] || systemctl poweroff -f
