name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  OMP_NUM_THREADS: "1"

jobs:
  full:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: ubuntu-latest, python: "3.11"}
          - {os: ubuntu-latest, python: "3.13"}
          - {os: windows-latest, python: "3.12"}
          - {os: macos-latest, python: "3.12"}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - name: Make room for PyTorch, and let OpenCV load
        if: runner.os == 'Linux'
        run: |
          sudo rm -rf /usr/local/lib/android /usr/share/dotnet
          sudo apt-get update --quiet
          sudo apt-get install --quiet --yes libgl1
      - run: python -m pip install --editable ".[dev]"
      - name: Lint
        if: matrix.python == '3.11'
        run: ruff check . && ruff format --check . && mypy && lint-imports
      - run: pytest -q -n 2 --dist loadfile

  light:
    name: Light install, ${{ matrix.os }}, ${{ matrix.versions }} versions
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        versions: [highest]
        include:
          - {os: ubuntu-latest, versions: lowest-direct}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: |
          python -m pip install uv pytest hypothesis
          uv pip install --system --group light --resolution ${{ matrix.versions }}
          python -m pip install --no-deps .
      - run: pytest -q tests/cli/test_light_install.py
