name: CI

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # .ci/run wants Debian's packages, and the right to make a network namespace for the API server.
    container:
      image: rust:1.95-bookworm
      options: --init --cap-add SYS_ADMIN --cap-add NET_ADMIN
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: rustup toolchain install && rustup component add clippy rustfmt
      - run: apt-get update -qq && apt-get install -y -qq python3-venv
      - run: .ci/run

  binary:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04}
          - {target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm}
          - {target: x86_64-apple-darwin, runner: macos-15-intel}
          - {target: aarch64-apple-darwin, runner: macos-15}
    name: binary (${{ matrix.target }})
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: rustup toolchain install && rustup component add llvm-tools
      - run: tools/release/build "$TARGET"
      - if: runner.os == 'Linux'
        run: sudo tools/check-image "target/$TARGET/release/porteiro"
      - run: tools/release/pack "$TARGET" "target/$TARGET/release/porteiro" target/dist
      - run: tools/release/mirror target/dist "$RUNNER_TEMP/mirror"
      - name: Try the action on this archive
        uses: ./
        with:
          download-url: file://${{ runner.temp }}/mirror
          paths: examples/velero/good.yaml
      - uses: actions/upload-artifact@v7
        with:
          name: binary-${{ matrix.target }}
          path: target/dist/*.tar.gz
          if-no-files-found: error
          retention-days: 7
