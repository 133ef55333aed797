# docs/editors.md says how to use this. pilotlight has to be installed.
- id: pilotlight-check
  name: pilotlight check
  description: Find mistakes in user-data, config directories and inventories
  entry: pilotlight check --skip-unrelated --
  language: system
  # A directory is checked once for all of its files, so they have to arrive together.
  require_serial: true
