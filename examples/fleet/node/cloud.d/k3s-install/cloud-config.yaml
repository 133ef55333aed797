#cloud-config
pilotlight:
  checks:
  - {port: 10250, within: 5m}    # the kubelet

runcmd:
- curl -fsSL https://get.k3s.io | sh -s - "$K3S_ROLE"
