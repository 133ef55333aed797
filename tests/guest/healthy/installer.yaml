#cloud-config
# Installers that are piped into a shell, and one that is optional.
# Proof: test "$(cat /opt/installed)" = "$(printf 'stable\nagent\nthird')"
# Also on Flatcar.
write_files:
  - path: /srv/install.sh
    content: |
      echo "${CHANNEL:-$1}" >>/opt/installed
      exit 0
runcmd:
  - curl -sfL file:///srv/install.sh | CHANNEL=stable sh -
  - curl -fsSL file:///srv/install.sh | bash -s -- agent --flag
  - sh -c "$(curl -fsSL file:///srv/install.sh)" installer third
  - curl -fsSL file:///srv/optional.sh | sh || echo 'going on without it'
