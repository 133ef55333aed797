#cloud-config
pilotlight:
  requires: [k3s]
  vars:
    K3S_ROLE: server

write_files:
- path: /etc/rancher/k3s/config.yaml.d/role.yaml
  content: |
    cluster-init: true
    tls-san: [${CLOUD_ENV_API}]
