#cloud-config
# The usual ways to wait for something.
# Proof: test "$(cat /var/tmp/tries)" = 'a b c d'
# Also on Flatcar.
runcmd:
  - |
    attempt() { echo >>"/run/try-$1"; [ "$(wc -l <"/run/try-$1")" -ge 3 ] && cat /etc/hostname; }
    for i in 1 2 3 4 5; do attempt a && break || sleep 0.1; done
    printf a >/var/tmp/tries
  - while ! attempt b; do echo waiting; sleep 0.1; done; printf ' b' >>/var/tmp/tries
  - |
    n=0
    until [ "$n" -ge 5 ]; do
      attempt c && break
      n=$((n + 1))
      sleep 0.1
    done
    printf ' c' >>/var/tmp/tries
  - |
    retry() {
      tries=$1; shift
      while :; do
        "$@"
        [ $? -ne 0 ] || return 0
        tries=$((tries - 1))
        [ "$tries" -gt 0 ] || return 1
        sleep 0.1
      done
    }
    retry 5 attempt d
    printf ' d' >>/var/tmp/tries
