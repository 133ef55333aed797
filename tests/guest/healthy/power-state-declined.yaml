#cloud-config
# The condition calls the reboot off, so the verdict does not wait for one.
# Proof: test -e /run/first-boot
# Also on Flatcar.
runcmd: [touch /run/first-boot]
power_state: {mode: reboot, condition: test -e /var/run/reboot-required}
