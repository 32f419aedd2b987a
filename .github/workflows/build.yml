# Builds a wheel and the `lineage` program for each platform, tries both, and keeps them as artifacts.
name: build

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          # The program needs a glibc as new as its builder's, so Linux builds on an older Ubuntu.
          - { platform: linux-x86_64, runner: ubuntu-22.04, program: lineage }
          - { platform: linux-aarch64, runner: ubuntu-22.04-arm, program: lineage }
          - { platform: macos-x86_64, runner: macos-15-intel, program: lineage }
          - { platform: macos-aarch64, runner: macos-15, program: lineage }
          - { platform: windows-x86_64, runner: windows-2025, program: lineage.exe }
    env:
      PLATFORM: ${{ matrix.platform }}
      PROGRAM: ${{ matrix.program }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Build the program
        run: |
          cargo install --locked --path lineage-cli --root program
          mkdir dist
          # An artifact loses the permission to execute, and an archive keeps it.
          tar -czf "dist/lineage-$PLATFORM.tar.gz" -C program/bin "$PROGRAM"
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          # On Linux the wheel is built in a container, which must not reuse what was linked outside it.
          args: --release --locked --target-dir target/wheel --out dist
          manylinux: "2_28"
      - name: Try both
        run: |
          python -m pip install --no-index dist/*.whl
          for lineage in "program/bin/$PROGRAM" lineage; do
            "$lineage" analyze -d postgres fixtures/warehouse
            "$lineage" impact -d postgres customers.email fixtures/warehouse
          done
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist
          if-no-files-found: error
