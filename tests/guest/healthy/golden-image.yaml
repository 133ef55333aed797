#cloud-config
# A node that is tidied up to become an image.
# Proof: test ! -e /var/lib/cloud/instance
# Proof: test "$(wc -l </var/tmp/runs)" = 1
runcmd:
  - echo ran >>/var/tmp/runs
  - apt-get clean
  - cloud-init clean --logs
  - touch /etc/cloud/cloud-init.disabled
