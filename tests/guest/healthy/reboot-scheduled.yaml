#cloud-config
# A command schedules a reboot, for a service that cannot start before that.
# Proof: systemctl is-active late
# Proof: test "$(wc -l </var/tmp/runs)" = 1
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
  - shutdown -r +1
