name: CI
on:
  push: {branches: [main]}
  pull_request:
permissions: {contents: read}
jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      # The tests of mixed versions build the first release.
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - run: rustup toolchain install 1.95.0 --profile minimal --component clippy,rustfmt && rustup default 1.95.0
      # The tests take sops from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
      # The guests need root.
      - run: sudo -E env "PATH=$PATH" .ci/run
