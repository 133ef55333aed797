#cloud-config
pilotlight:
  requires: [k3s]
  vars:
    K3S_ROLE: agent

write_files:
- path: /etc/rancher/k3s/config.yaml.d/role.yaml
  content: |
    server: https://${CLOUD_ENV_API}:6443
