# shellcheck shell=sh
# Usage: control-plane PILOTLIGHT ADDRESS SEAL_KEY COMMAND...
# The server ends with the guest's processes. The agent tries again if it is not up in time.
ip link set lo up
env -i PILOTLIGHT_SEAL_KEY="$3" "$1" serve --listen "$2" --database control-plane.db 2>control-plane.log &
shift 3
exec "$@"
