#cloud-config
# A user with files in the home, a password, and commands that run as that user.
# Proof: test "$(stat -c %U /home/dev/.config/app.toml /home/dev/work)" = "$(printf 'dev\ndev')"
# Proof: grep -q admin /home/debian/.ssh/authorized_keys
users:
  - default
  - name: dev
    shell: /bin/bash
    lock_passwd: false
    plain_text_passwd: correct-horse
    ssh_authorized_keys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA dev]
ssh_authorized_keys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA admin]
write_files:
  - {path: /home/dev/.config/app.toml, owner: 'dev:dev', defer: true, content: 'theme = "dark"'}
  - {path: /home/dev/.hushlogin, owner: 'dev:dev', defer: true}
  - {path: /etc/profile.d/editor.sh, encoding: b64, content: ZXhwb3J0IEVESVRPUj12aQo=}
  - {path: /etc/motd, append: true, content: "Managed by the platform team\n"}
runcmd:
  - [su, '-', dev, -c, 'mkdir -p ~/work']
  - sudo -u dev -H bash -c 'cd && ls | grep -c nothing; true'
