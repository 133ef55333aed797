# shellcheck shell=sh
# Stands in for cloud-init's tool of this name. As there, a command that fails has still had its turn;
# here its status lasts, so that a reboot does not turn the failure into a success.
usage() { echo 'usage: cloud-init-per once|instance|always NAME COMMAND...' >&2; exit 1; }
[ $# -ge 3 ] || usage
case $2 in */*) usage ;; esac
marks=/var/lib/pilotlight/per
case $1 in
  once) mark=$marks/once.$2 ;;
  instance) mark=$marks/$(cat /etc/machine-id).$2 ;;
  always) shift 2; exec "$@" ;;
  *) usage ;;
esac
shift 2
[ ! -e "$mark" ] || { read -r status <"$mark"; exit "${status:-1}"; }
"$@"
status=$?
mkdir -p $marks && echo $status >"$mark" || exit
exit $status
