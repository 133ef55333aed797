#cloud-config
# Commands that leave processes behind, with the step's output still open.
# Proof: pgrep -f 'sleep 601'
# Proof: pgrep -f 'sleep 602'
runcmd:
  - nohup sleep 601 &
  - systemd-run --unit=watcher sleep 602
  - |
    sleep 0.2 &
    first=$!
    sleep 0.1 &
    wait "$first"
  - yes | head -n 1
