name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container:
      image: node:20-bookworm
      # An init reaps the processes that tests orphan, and gdb and strace need ptrace. Docker's own profiles
      # refuse `setarch -R`, which the sanitizers need, and the tmpfs that stands for a full disk.
      options: >-
        --init --shm-size=2g --cap-add=SYS_PTRACE --cap-add=SYS_ADMIN
        --security-opt seccomp=unconfined --security-opt apparmor=unconfined
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
      - run: npm run test:matrix -- --releases 7.2

  install:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        node: [20, 22, 24]
    container:
      image: node:${{ matrix.node }}-bookworm
      options: --init --shm-size=2g
    steps:
      # One case clones the checkout, which belongs to the runner's user.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - run: git config --global --add safe.directory '*'
      - run: npm run test:install
