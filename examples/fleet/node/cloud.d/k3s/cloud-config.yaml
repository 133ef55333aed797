#cloud-config
# What servers and agents share. Of the two modules that it requires, each machine gets the one for its target.
pilotlight:
  requires: [k3s-on-debian, k3s-on-flatcar]
  vars:
    POOL: general
  checks:
  - {file: /etc/rancher/k3s/config.yaml, contains: "node-ip: ${CLOUD_ENV_IP}"}
