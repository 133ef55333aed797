node-ip: ${CLOUD_ENV_IP}
token-file: /etc/rancher/k3s/token
node-label:
- pool=${CLOUD_ENV_POOL}
