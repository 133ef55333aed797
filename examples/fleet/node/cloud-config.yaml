#cloud-config
pilotlight:
  edition: 2

timezone: Etc/UTC
write_files:
- path: /etc/motd.d/machine
  content: |
    ${CLOUD_ENV_NAME}, in ${CLOUD_ENV_ENVIRONMENT}
runcmd:
- echo "$NAME was set up on $(date -I)" >>/var/log/first-boot
