#cloud-config
pilotlight:
  checks:
  - port: 2049

write_files:
- path: /etc/exports.d/cluster.exports
  content: |
    /srv/nfs ${CLOUD_ENV_API}/24(rw,no_subtree_check)
runcmd:
- mkdir -p /srv/nfs
- exportfs -ra
