#cloud-config
# Questions whose answer is no, and a trace that has to show the author's own commands alone.
# Proof: test "$(cat /var/tmp/answers)" = 'none 0 absent ready'
# Proof: grep -q '^+ echo traced' /var/tmp/trace && ! grep -q 'pl_\|^+* :' /var/tmp/trace
# Also on Flatcar.
runcmd:
  - [sh, -c, '[ -f /var/run/reboot-required ] && echo reboot']
  - bash -c "cd /; [[ -d /no ]] && echo never"
  - DOCKER=$(command -v docker)
  - |
    count=$(grep -c nothing /etc/passwd)
    ENABLE_SWAP=false
  - $ENABLE_SWAP && swapon -a
  - docker --version >/dev/null 2>&1 && docker pull app
  - grep -q deploy /etc/passwd
  - if [ $? -ne 0 ]; then user=absent; fi
  - exec 2>/var/tmp/trace; set -x
  - |
    probe() { [ -d /no ] && echo no; echo ready; }
    last=$(probe 2>&1 | tail -n 1)
    echo traced
  - echo "${DOCKER:-none} $count $user $last" >/var/tmp/answers
