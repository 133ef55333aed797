#cloud-config
# A service that crashes until the one that it needs is up.
# Proof: systemctl is-active client
# Proof: test "$(systemctl show -P NRestarts client)" -gt 0
write_files:
  - path: /etc/systemd/system/database.service
    content: |
      [Service]
      ExecStart=/bin/sh -c 'sleep 2; touch /run/database; exec sleep infinity'
  - path: /etc/systemd/system/client.service
    content: |
      [Service]
      ExecStart=/bin/sh -c 'test -e /run/database && exec sleep infinity'
      Restart=always
      RestartSec=1
runcmd:
  - systemctl start database client
