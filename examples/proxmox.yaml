# pilotlight pve plan examples/proxmox.yaml --url https://pve.example:8006 --ca-file pve-root-ca.pem
apiVersion: proxops/v1alpha1
kind: TemplateVM
metadata: {name: debian}
spec:
  node: n1
  vmid: 8000
  memory: 1GiB
  cpu: {type: host, cores: 1}
  disks:
    - storage: fast
      image: local:import/debian-13-genericcloud-amd64.qcow2
      size: 10GiB
      controller: virtio-scsi-single
  networks: [{bridge: vmbr0}]
  hardware: {serial0: socket}
---
# Proxmox's own cloud-init drive: a user and an address.
apiVersion: proxops/v1alpha1
kind: VM
metadata: {name: db}
spec:
  node: n1
  vmid: 110
  clone: debian
  memory: 4GiB
  hardware:
    cloud-init: {enabled: true, storage: fast}
  cloud-init-data:
    ci-user: ops
    # ssh-key-refs: [cloud-init.ssh-keys.ops]
    ipconfigs: [{nic: 0, ip: dhcp}]
---
# A whole config directory, uploaded as a seed. All nodes see its storage, so the VM can migrate.
apiVersion: proxops/v1alpha1
kind: VM
metadata: {name: web}
spec:
  node: n1
  vmid: 120
  clone: debian
  memory: 2GiB
  config: {path: web, storage: shared}
  cloud-init-data:
    ci-user: ops
    nameservers: [192.0.2.53]
    ipconfigs: [{nic: 0, ip: 192.0.2.20/24, gateway: 192.0.2.1}]
