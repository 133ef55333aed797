# For a repository with an inventory.yaml at its top, such as `pilotlight init` writes. Set the variable
# PILOTLIGHT_REPOSITORY to where you keep pilotlight, and copy this to .github/workflows/.
name: Nodes
on: pull_request
permissions: {contents: read}
env:
  # One machine of each role. It must not need a secret, since a pull request gets no key.
  MACHINES_TO_BOOT: web-1
jobs:
  nodes:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with: {path: new}
      - uses: actions/checkout@v4
        with: {ref: '${{ github.base_ref }}', path: base}
      - name: Install
        env: {SOURCE: '${{ vars.PILOTLIGHT_REPOSITORY }}'}
        run: |
          cargo install --profile quick --locked --git "$SOURCE" pilotlight pilotlight-agent
          sudo apt-get update
          sudo apt-get install -y systemd-container e2fsprogs mmdebstrap debian-archive-keyring slirp4netns
      - name: Check every machine
        run: (cd new && pilotlight check --format github inventory.yaml)
      - name: Show what changes, and on which machines
        run: '[ ! -e base/inventory.yaml ] || pilotlight diff base/inventory.yaml new/inventory.yaml'
      - name: Boot some machines
        run: |
          for machine in $MACHINES_TO_BOOT; do
            sudo -E "$(command -v pilotlight)" try new/inventory.yaml --server "$machine" --network
          done
