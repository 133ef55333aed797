#cloud-config
# The last command reboots, and a service is enabled for the next boot.
# Proof: systemctl is-active idle
# Proof: test "$(wc -l </var/tmp/runs)" = 1
# Also on Flatcar.
write_files:
  - path: /etc/systemd/system/idle.service
    content: |
      [Service]
      ExecStart=/bin/sleep infinity
      [Install]
      WantedBy=multi-user.target
runcmd:
  - echo ran >>/var/tmp/runs
  - systemctl enable idle
  - reboot
