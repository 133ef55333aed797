#cloud-config
# /bin/sh is bash, as on Red Hat's systems, and the commands rely on that.
# Proof: test "$(cat /var/tmp/result)" = 'b 2 1'
bootcmd:
  - ln -sf bash /bin/sh
runcmd:
  - set -o pipefail
  - |
    names=(a b)
    [[ ${names[0]} == z ]] && echo never
    for ((i = 0; i < 2; i++)); do last=${names[i]}; done
    source <(echo "count=${#names[@]}")
  - |
    false | true || status=${PIPESTATUS[0]}
    echo "$last $count $status" >/var/tmp/result
