#cloud-config
# A service of the image is adjusted and restarted.
# Proof: systemctl show -P Environment systemd-resolved | grep -q info
# Proof: grep -q 200M /etc/systemd/journald.conf.d/size.conf
timezone: Europe/Lisbon
hostname: edge-1
manage_etc_hosts: true
write_files:
  - path: /etc/systemd/system/systemd-resolved.service.d/log.conf
    content: |
      [Service]
      Environment=SYSTEMD_LOG_LEVEL=info
  - path: /etc/systemd/journald.conf.d/size.conf
    content: |
      [Journal]
      SystemMaxUse=200M
runcmd:
  - systemctl daemon-reload
  - systemctl restart systemd-resolved systemd-journald
  - systemctl try-restart systemd-timesyncd
final_message: Up after $UPTIME seconds
