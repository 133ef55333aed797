#cloud-config
pilotlight:
  target: cloud-config
  vars:
    INSTALL_K3S_BIN_DIR: /usr/local/bin
