# shellcheck shell=sh
# hosts regenerate|edit [FQDN]: gives this node's names the address 127.0.1.1.
hosts() {
  name=$(uname -n)
  fqdn=${2:-$name}
  {
    if [ "$1" = edit ] && [ -e /etc/hosts ]; then
      sed '/^127\.0\.1\.1[[:space:]]/d' /etc/hosts | awk 1
    else
      printf '127.0.0.1 localhost\n::1 localhost\n'
    fi
    echo "127.0.1.1 $fqdn ${name%%.*}"
  } >/etc/hosts.new && mv -f /etc/hosts.new /etc/hosts
}
