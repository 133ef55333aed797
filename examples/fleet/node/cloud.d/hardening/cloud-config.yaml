#cloud-config
ssh_pwauth: false
disable_root: true
