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
    timeout-minutes: 45
    container:
      image: node:20-bookworm
      # An init reaps the processes that tests orphan; gdb and strace need ptrace.
      options: --init --cap-add=SYS_PTRACE --shm-size=2g
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
