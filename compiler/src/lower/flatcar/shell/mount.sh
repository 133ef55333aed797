# shellcheck shell=sh
# prefer_partition UNIT PARTITION: as in cloud-init, a disk stands for its first
# partition if it has one.
prefer_partition() {
  udevadm settle 2>/dev/null
  [ -b "$2" ] && [ ! -e "/etc/systemd/system/$1.d/partition.conf" ] || return 0
  mkdir -p "/etc/systemd/system/$1.d" &&
    printf '[Mount]\nWhat=%s\n' "$2" >"/etc/systemd/system/$1.d/partition.conf" && systemctl daemon-reload
}
# restart_around UNIT SERVICE...: a service that runs already would go on writing beneath the mount.
# It stops first, and systemd starts it again once the unit has been mounted.
restart_around() {
  unit=$1
  shift
  ! systemctl -q is-active -- "$unit" || return 0
  systemctl -q enable -- "$unit" || return
  for service; do
    ! systemctl -q is-active -- "$service" || systemctl --no-block restart -- "$service"
  done
}
