# For a repository that keeps its nodes in nodes/NAME/. Set the variable PILOTLIGHT_REPOSITORY to where
# you keep pilotlight, and copy this to .github/workflows/.
name: Nodes
on: pull_request
permissions: {contents: read}
jobs:
  nodes:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with: {ref: '${{ github.base_ref }}', path: base}
      - name: Install
        env: {SOURCE: '${{ vars.PILOTLIGHT_REPOSITORY }}'}
        run: |
          cargo install --locked --git "$SOURCE" pilotlight pilotlight-agent
          sudo apt-get update
          sudo apt-get install -y systemd-container e2fsprogs mmdebstrap debian-archive-keyring slirp4netns
      - name: Check
        run: pilotlight check --format github nodes/*/
      - name: Show what changes on each node
        run: |
          for node in nodes/*/; do
            [ ! -d "base/$node" ] || pilotlight diff "base/$node" "$node"
          done
      - name: Boot each node
        run: |
          for node in nodes/*/; do
            sudo -E "$(command -v pilotlight)" try --network "$node"
          done
