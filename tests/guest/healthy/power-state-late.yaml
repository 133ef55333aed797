#cloud-config
# power_state reboots well after cloud-init has ended, and the verdict waits for that.
# Proof: systemctl is-active late
# Proof: test "$(wc -l </var/tmp/runs)" = 1
# Also on Flatcar.
write_files:
  - path: /etc/tmpfiles.d/late.conf.new
    content: f /run/ready
  - path: /etc/systemd/system/late.service
    content: |
      [Service]
      ExecStart=/bin/sh -c 'test -e /run/ready && exec sleep infinity'
      [Install]
      WantedBy=multi-user.target
runcmd:
  - echo ran >>/var/tmp/runs
  - mv /etc/tmpfiles.d/late.conf.new /etc/tmpfiles.d/late.conf
  - systemctl enable late
power_state: {mode: reboot, delay: 2, condition: sleep 4}
