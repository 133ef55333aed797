#cloud-config
# A web server under its own user, which is enabled, started and waited for.
# Proof: curl -sf http://127.0.0.1:8000/ | grep -q welcome
# Also on Flatcar.
users:
  - default
  - {name: web, system: true, shell: /usr/sbin/nologin}
write_files:
  - {path: /srv/www/index.html, content: welcome}
  - path: /etc/systemd/system/web.service
    content: |
      [Service]
      User=web
      ExecStart=/usr/bin/python3 -m http.server -d /srv/www 8000
      Restart=on-failure
      [Install]
      WantedBy=multi-user.target
runcmd:
  - systemctl daemon-reload
  - systemctl enable --now web.service
  - until curl -sf http://127.0.0.1:8000/ >/dev/null; do sleep 0.2; done
pilotlight:
  checks: [{unit: web}, {port: 8000}, {http: 'http://127.0.0.1:8000/'}]
