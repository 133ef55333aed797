#cloud-config
# What every machine gets. Any cloud-config key may stand here.
pilotlight:
  edition: 2

timezone: Etc/UTC
