#cloud-config
# A script that removes itself and its token.
# Proof: grep -q joined /var/lib/state
# Proof: test ! -e /root/join.sh -a ! -e /root/token
# Also on Flatcar.
write_files:
  - {path: /root/token, permissions: '0600', content: abcdef}
  - path: /root/join.sh
    permissions: '0700'
    content: |
      #!/bin/bash
      set -euo pipefail
      trap 'rm -f -- "$0" /root/token' EXIT
      echo "joined with $(wc -c </root/token) bytes" >/var/lib/state
runcmd: [/root/join.sh]
