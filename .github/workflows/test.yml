name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      # The tests attach to processes that are not their children, and run the runner's Chrome in its sandbox.
      - run: sudo sysctl kernel.yama.ptrace_scope=0 kernel.apparmor_restrict_unprivileged_userns=0
      - run: sudo ln -sf "$(command -v google-chrome)" /usr/local/bin/chromium
      - run: cargo xtask lint
      - run: cargo xtask test

  others:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-2025, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: cargo test --locked --package firsthand-record --package firsthand-heap --package firsthand-sys --package firsthand-replace
      - run: cargo test --locked --package firsthand --test portable
