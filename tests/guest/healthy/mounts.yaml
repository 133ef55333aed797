#cloud-config
# A tmpfs, a mount that waits to be asked for, and a bind mount whose source comes later.
# Proof: mountpoint /var/cache/app
# Proof: mountpoint /srv/data
mounts:
  - [tmpfs, /var/cache/app, tmpfs, 'size=8m,mode=1777', '0', '0']
  - [/dev/disk/by-label/backup, /mnt/backup, ext4, 'noauto,nofail', '0', '0']
  - [/var/lib/data, /srv/data, none, 'bind,nofail', '0', '0']
runcmd:
  - mkdir -p /var/lib/data
  - mount -a
