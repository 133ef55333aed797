#cloud-config
timezone: Etc/UTC
users:
  - default
  - name: web
    gecos: Owns the site's files
    shell: /bin/bash
