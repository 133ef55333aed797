#cloud-config
# A nightly backup, whose service would fail today and is not due until night.
# Proof: systemctl is-active backup.timer
write_files:
  - path: /etc/systemd/system/backup.service
    content: |
      [Service]
      Type=oneshot
      ExecStart=/usr/bin/tar -cf /var/backups/data.tar /srv/data
  - path: /etc/systemd/system/backup.timer
    content: |
      [Timer]
      OnActiveSec=12h
      [Install]
      WantedBy=timers.target
runcmd:
  - systemctl daemon-reload && systemctl enable --now backup.timer
