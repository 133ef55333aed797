#cloud-config
# A oneshot that has ended, and one that remains.
# Proof: test -e /var/lib/migrated -a -e /run/tuned
# Also on Flatcar.
write_files:
  - path: /etc/systemd/system/migrate.service
    content: |
      [Service]
      Type=oneshot
      ExecStart=/usr/bin/touch /var/lib/migrated
  - path: /etc/systemd/system/tune.service
    content: |
      [Service]
      Type=oneshot
      RemainAfterExit=yes
      ExecStartPre=-/bin/false
      ExecStart=/usr/bin/touch /run/tuned
      [Install]
      WantedBy=multi-user.target
runcmd:
  - [systemctl, daemon-reload]
  - [systemctl, start, migrate]
  - [systemctl, enable, --now, tune]
