#cloud-config
# A package that is built and installed by commands, and one that is removed again.
# Proof: dpkg -s tool
# Proof: ! command -v curl
packages: [curl]
write_files:
  - path: /tmp/tool/DEBIAN/control
    content: |
      Package: tool
      Version: 1
      Architecture: all
      Maintainer: none
      Description: a tool
runcmd:
  - export DEBIAN_FRONTEND=noninteractive
  - dpkg-deb -b /tmp/tool /tmp/tool.deb && dpkg -i /tmp/tool.deb
  - apt-get purge -y curl
  - rm -rf /tmp/tool /tmp/tool.deb
