#cloud-config
pilotlight:
  target: ignition
  vars:
    INSTALL_K3S_BIN_DIR: /opt/bin    # /usr is read-only
