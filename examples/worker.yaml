## template: jinja
#cloud-config
# A Kubernetes worker, in the shape that Cluster API emits.
write_files:
  - path: /run/kubeadm/kubeadm-join-config.yaml
    owner: root:root
    permissions: '0640'
    content: |
      apiVersion: kubeadm.k8s.io/v1beta4
      kind: JoinConfiguration
      discovery:
        bootstrapToken:
          apiServerEndpoint: api.shop.example:6443
          token: abcdef.0123456789abcdef
      nodeRegistration:
        name: '{{ ds.meta_data["local_hostname"] }}'
  - path: /run/cluster-api/placeholder
    permissions: '0640'
    content: Makes the directory for the sentinel.
bootcmd:
  - echo "$INSTANCE_ID" >>/var/log/boots
  - [cloud-init-per, once, logs, mkdir, /var/log/shop]
runcmd:
  - kubeadm join --config /run/kubeadm/kubeadm-join-config.yaml && echo success >/run/cluster-api/bootstrap-success.complete
  - echo '{{ v1.local_hostname }}' >>/var/log/shop/joined
ntp:
  servers: [time.shop.example]
users:
  - default
  - name: ops
    groups: docker, adm
    sudo: ALL=(ALL) NOPASSWD:ALL
