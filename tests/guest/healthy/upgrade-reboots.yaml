#cloud-config
# An upgrade asks for a reboot before the commands have run.
# Proof: test "$(wc -l </var/tmp/runs)" = 1
package_update: true
package_upgrade: true
package_reboot_if_required: true
packages: [curl, ca-certificates]
bootcmd:
  - cloud-init-per once new-kernel touch /run/reboot-required
write_files:
  - {path: /tmp/scratch, content: gone after the reboot}
runcmd:
  - echo ran >>/var/tmp/runs
