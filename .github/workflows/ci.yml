name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run
        env:
          TORCH_INDEX_URL: https://download.pytorch.org/whl/cpu

  tests:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.10", pins: "numpy==1.26.*", compiler: gcc }
          - { python: "3.14", pins: "", compiler: clang }
    runs-on: ubuntu-latest
    env:
      CC: ${{ matrix.compiler }}
      PINS: ${{ matrix.pins }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install -e ".[test]" ${PINS:+"$PINS"}
      - run: pytest -n auto

  free-threaded:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.14t"
      - run: pip install -e ".[sklearn,plot]" pytest
      - run: pytest

  sanitizers:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install ".[test]"
      - run: .ci/sanitize

  sdist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist/*.tar.gz

  wheels:
    needs: sdist
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-15-intel, macos-latest, windows-latest, windows-11-arm]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: sdist
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pip install cibuildwheel
      - run: cibuildwheel ./*.tar.gz
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.os }}
          path: wheelhouse/*.whl
