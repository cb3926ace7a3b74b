name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # Every check, with Clang, LLVM's tools, three Vulkan drivers and Direct3D 12 through vkd3d.
  linux:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 45
    steps:
      - run: apt-get update -qq && apt-get install -y -qq ca-certificates git python3-venv
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: bash .ci/run

  # What a user has after `pip install`.
  # On Windows the Direct3D 12 tests run on WARP, and on macOS the Vulkan tests on lavapipe.
  installed:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: windows-latest, python: "3.11" }
          - { os: windows-latest, python: "3.13" }
          - { os: macos-latest, python: "3.13" }
          - { os: ubuntu-latest, python: "3.13" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Install shadertrial
        run: python -m pip install ".[test]"
      - name: Install the pinned toolchain
        run: shadertrial toolchain install
      # The tests know the output of 1.8.2405. macOS has no release, so there those that need a compiler are skipped.
      - name: Install DXC and WARP
        if: runner.os == 'Windows'
        shell: bash
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          shadertrial toolchain install dxc@1.8.2405
          shadertrial toolchain install warp
      - name: Run the tests
        run: python -m pytest -n auto
      - name: Run the examples on WARP with a current DXC
        if: runner.os == 'Windows' && !cancelled()
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: shadertrial run examples --compiler dxc@1.9.2607 --device warp
