#cloud-config
# A set-up service that reboots the node while it is being watched.
# Proof: test -e /var/lib/set-up
write_files:
  - path: /etc/systemd/system/set-up.service
    content: |
      [Service]
      ExecStart=/bin/sh -c 'sleep 2; touch /var/lib/set-up; systemctl reboot'
runcmd:
  - systemctl start set-up
