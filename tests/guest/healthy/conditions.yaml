#cloud-config
# Units that are skipped by their conditions, masked, or stopped again.
# Proof: test "$(systemctl is-enabled legacy)" = masked
# Proof: ! systemctl is-active gpu
write_files:
  - path: /etc/systemd/system/gpu.service
    content: |
      [Unit]
      ConditionPathExists=/dev/nvidia0
      [Service]
      ExecStart=/usr/bin/nvidia-persistenced
      [Install]
      WantedBy=multi-user.target
  - path: /usr/lib/systemd/system/legacy.service
    content: |
      [Service]
      ExecStart=/bin/sh -c 'trap "exit 143" TERM; sleep 1000 & wait'
  - path: /etc/systemd/system/absent.service.d/limits.conf
    content: |
      [Service]
      LimitNOFILE=4096
runcmd:
  - systemctl enable --now gpu
  - systemctl start legacy
  - systemctl stop legacy
  - systemctl mask legacy
