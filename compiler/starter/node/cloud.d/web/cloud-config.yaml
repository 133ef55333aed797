#cloud-config
# A role: a small web server.
pilotlight:
  vars:
    PORT: "80"      # the inventory may give another
  checks:           # the node has succeeded only if these pass
  - http: http://127.0.0.1:${CLOUD_ENV_PORT}/

runcmd:
- systemctl enable --now web.service
