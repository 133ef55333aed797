#cloud-config
# A socket with a template service, and a path unit.
# Proof: bash -c 'grep -q hello </dev/tcp/127.0.0.1/7007'
# Proof: systemctl is-active inbox.path
write_files:
  - path: /etc/systemd/system/greet.socket
    content: |
      [Socket]
      ListenStream=7007
      Accept=yes
      [Install]
      WantedBy=sockets.target
  - path: /etc/systemd/system/greet@.service
    content: |
      [Service]
      ExecStart=/bin/echo hello
      StandardOutput=socket
  - path: /etc/systemd/system/inbox.path
    content: |
      [Path]
      DirectoryNotEmpty=/srv/inbox
      MakeDirectory=yes
  - path: /etc/systemd/system/inbox.service
    content: |
      [Service]
      ExecStart=/usr/bin/find /srv/inbox -type f -delete
runcmd:
  - systemctl daemon-reload
  - systemctl start greet.socket inbox.path
pilotlight:
  checks: [{port: 7007}]
