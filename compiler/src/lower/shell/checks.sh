# shellcheck shell=sh
# shellcheck disable=SC2034 # the generated end of the script reads it
# The declared checks, for a node without the agent.
failed=0
# check NAME SOURCE SECONDS SHELL
check() {
  end=$(($(cut -d. -f1 /proc/uptime) + $3))
  until timeout "$3" sh -c "$4" </dev/null; do
    if [ "$(cut -d. -f1 /proc/uptime)" -ge "$end" ]; then
      printf 'pilotlight: the check %s (%s) failed\n' "$1" "$2" >&2
      failed=1
      return
    fi
    sleep 1
  done
}
