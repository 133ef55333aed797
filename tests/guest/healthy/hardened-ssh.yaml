#cloud-config
# A hardened sshd on another port, and an operator with sudo.
# Proof: ss -ltn | grep -q :2222
# Proof: sudo -l -U ops /bin/true
disable_root: true
ssh_pwauth: false
groups: [operators]
users:
  - name: ops
    groups: [operators]
    shell: /bin/bash
    sudo: ['ALL=(ALL) NOPASSWD:ALL']
    ssh_authorized_keys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA ops]
write_files:
  - path: /etc/sudoers.d/operators
    permissions: '0440'
    content: |
      Cmnd_Alias LOGS = /usr/bin/journalctl
      %operators ALL=(root) NOPASSWD: LOGS
runcmd:
  - sed -i -e '/^#\?Port/s/^.*$/Port 2222/' -e '/^#\?PermitRootLogin/s/^.*$/PermitRootLogin no/' /etc/ssh/sshd_config
  - sed -i '$a AllowGroups operators' /etc/ssh/sshd_config
  - systemctl restart sshd || systemctl restart ssh
