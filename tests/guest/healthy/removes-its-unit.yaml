#cloud-config
# A first-boot unit that disables and removes itself.
# Proof: test -e /var/lib/prepared -a ! -e /etc/systemd/system/prepare.service
write_files:
  - path: /etc/systemd/system/prepare.service
    content: |
      [Service]
      Type=oneshot
      ExecStart=/usr/bin/touch /var/lib/prepared
      ExecStartPost=/usr/bin/systemctl disable prepare.service
      ExecStartPost=/bin/rm /etc/systemd/system/prepare.service
      [Install]
      WantedBy=multi-user.target
runcmd:
  - systemctl enable --now prepare.service
  - systemctl daemon-reload
