name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - name: Install the minimum Rust version
        run: |
          minimum=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$minimum" --profile minimal --component clippy,rustfmt
          rustup default "$minimum"

      - if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/micromamba/micromamba
          init-shell: none
      - if: runner.os == 'Linux'
        name: Prepare Linux
        run: |
          echo "$RUNNER_TEMP/micromamba" >> "$GITHUB_PATH"
          # .ci/run would install these itself, but only as root.
          sudo apt-get update -qq
          sudo apt-get install -y -qq git-lfs python3 shellcheck tmux
          # The sandboxes need user namespaces, which Ubuntu 24.04 restricts.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - if: runner.os == 'Linux'
        run: .ci/run

      - if: runner.os == 'macOS'
        run: brew install git-lfs tmux
      - if: runner.os == 'macOS'
        run: cargo test --locked --workspace --no-fail-fast
