# shellcheck shell=sh
# Runs a program in a plain chroot of ./root, as an installer does. Usage: enter-chroot PROGRAM
set -eu
# Through a writable /proc, root could change this machine's kernel settings with no capability.
mount -t proc -o ro proc root/proc
mount -t tmpfs -o size=1m tmpfs root/dev
cp -a /dev/null /dev/zero /dev/urandom root/dev
# These are what installing packages takes.
exec chroot root setpriv --inh-caps=-all \
  --bounding-set=-all,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+setfcap "$1"
