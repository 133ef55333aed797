#cloud-config
# Commands that run only if they are needed.
# Proof: id deploy
# Proof: test "$(grep -c ^vm.swappiness /etc/sysctl.d/90-app.conf)" = 1
# Also on Flatcar.
bootcmd:
  - test -b /dev/sdz && mkfs.ext4 /dev/sdz
  - '[ -d /run/app ] || mkdir /run/app'
runcmd:
  - id deploy >/dev/null 2>&1 || useradd -m deploy
  - grep -qs swappiness /etc/sysctl.d/90-app.conf || echo vm.swappiness=10 >>/etc/sysctl.d/90-app.conf
  - grep -q hypervisor-that-we-lack /proc/cpuinfo && echo special
  - command -v ufw >/dev/null && ufw allow 22
  - systemctl is-active --quiet firewalld && systemctl stop firewalld
  - systemctl disable --now apt-daily.timer snapd.service 2>/dev/null || true
  - if mountpoint -q /mnt; then umount /mnt; fi
  - |
    case $(uname -m) in
      x86_64) arch=amd64 ;;
      *) arch=other ;;
    esac
    [ "$arch" = none ] && echo unknown
    echo "$arch" >/etc/arch
  - '[ -f /var/run/reboot-required ] && reboot'
