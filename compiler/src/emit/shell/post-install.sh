# shellcheck shell=bash
# installimage only logs our exit status. So the node is marked as failed first, and cleared last.
mark=/var/lib/pilotlight/install-failed
alarm=pilotlight-install-failed.service
notice="pilotlight: THE POST-INSTALL FAILED, and this node is not provisioned. See $mark."

raise_alarm() {
  echo 'the post-install did not finish' | put $mark 0644
  echo "$notice" | put /etc/issue.d/pilotlight.issue 0644
  echo "$notice" | put /etc/motd.d/pilotlight 0644
  printf '%s\n' '[Unit]' 'Description=pilotlight post-install' '[Service]' 'Type=oneshot' 'StandardOutput=journal+console' \
    "ExecStart=/bin/sh -c 'cat /etc/motd.d/pilotlight $mark; exit 1'" | put /etc/systemd/system/$alarm 0644
  enable_unit $alarm
}

clear_alarm() {
  rm -f /etc/issue.d/pilotlight.issue /etc/motd.d/pilotlight /etc/systemd/system/{,multi-user.target.wants/}$alarm $mark
}

# No systemd runs here.
enable_unit() {
  mkdir -p /etc/systemd/system/multi-user.target.wants
  ln -sf "../$1" /etc/systemd/system/multi-user.target.wants/
}

install_cloud_init() {
  if command -v cloud-init >/dev/null; then
    return
  elif command -v apt-get >/dev/null; then
    export DEBIAN_FRONTEND=noninteractive
    apt-get -q -o Acquire::Retries=3 update || echo 'going on with the package lists that there are'
    apt-get -qy -o Acquire::Retries=3 -o Dpkg::Options::=--force-confold install --no-install-recommends cloud-init
  elif command -v dnf >/dev/null; then
    dnf -y install cloud-init
  else
    echo 'there is no cloud-init, and neither apt nor dnf to install it with'
    return 1
  fi
}

seed_cloud_init() {
  local name unit
  name=$(grep -v '^#' /etc/hostname | tr -cd 'A-Za-z0-9._-' || :)
  {
    echo "instance-id: \"lok8s-$name\""
    [ -z "$name" ] || echo "local-hostname: \"$name\""
  } | put /var/lib/cloud/seed/nocloud/meta-data 0600
  # The network stays as the installer wrote it.
  printf 'datasource_list: [NoCloud, None]\nnetwork: {config: disabled}\n' | put /etc/cloud/cloud.cfg.d/99-lok8s.cfg 0644
  # The last file wins, and an image may name another datasource after ours.
  put /etc/cloud/cloud.cfg.d/zz-pilotlight.cfg 0644 </etc/cloud/cloud.cfg.d/99-lok8s.cfg
  # installimage has shown the host keys' fingerprints, and any space that it left free is meant to be.
  {
    echo 'ssh_deletekeys: false'
    grep -q '^growpart:' /var/lib/cloud/seed/nocloud/user-data || echo 'growpart: {mode: "off"}'
  } | put /etc/cloud/cloud.cfg.d/zz-pilotlight-installer.cfg 0644
  rm -f /etc/cloud/cloud-init.disabled
  for unit in cloud-init{,-main,-local,-network} cloud-{config,final}; do
    if [ -e "/usr/lib/systemd/system/$unit.service" ] || [ -e "/lib/systemd/system/$unit.service" ]; then
      systemctl -q --root=/ enable "$unit.service"
    fi
  done
}

# installimage leaves this script on the disk, with every secret in it.
remove_self() {
  if [ -f "$0" ] && [ "$(sed -n '2{p;q}' "$0")" = '# A post-install for installimage -x, written by pilotlight.' ]; then
    shred -n 1 -u "$0" || rm -f "$0"
  fi
}

main() {
  local log=/var/log/pilotlight-install.log status
  export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
  umask 022
  set -o pipefail
  raise_alarm
  (set -e; write_files; install_cloud_init; seed_cloud_init) </dev/null 2>&1 | tee $log
  status=${PIPESTATUS[0]}
  if [ "$status" -eq 0 ]; then
    clear_alarm
  else
    { echo "the post-install failed with status $status:"; tail -n 15 $log; } | put $mark 0644
    echo "$notice" >&2
  fi
  remove_self
  exit "$status"
}
