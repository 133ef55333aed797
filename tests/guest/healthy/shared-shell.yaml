#cloud-config
# Entries share a directory, variables, functions and options.
# Proof: test "$(cat /srv/app/version)" = 'app 1.2'
# Proof: test "$(stat -c %a /srv/app/version)" = 600
# Proof: grep -q finished /var/log/set-up.log
# Also on Flatcar.
runcmd:
  - set -eu
  - exec >>/var/log/set-up.log 2>&1
  - trap 'echo finished' EXIT
  - export VERSION=1.2
  - umask 077
  - mkdir -p /srv/app
  - cd /srv/app
  - 'say() { echo "app $*"; }'
  - say "$VERSION" >version
