# The README's commands and the quick tests, on each system. `.ci/run` has every check, on Linux.
name: Platforms

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.15"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: astral-sh/setup-uv@v7
        with:
          python-version: ${{ matrix.python }}

      - name: Install as a user does
        run: |
          uv tool install .
          uv tool dir --bin >>"$GITHUB_PATH"
      - name: Run the README's commands in an empty folder
        run: python .github/follow_readme.py
      - name: Run the whole demo, which downloads 1 GB
        if: matrix.python == '3.11'
        working-directory: ${{ runner.temp }}
        run: contlab demo

      - name: Install for development
        id: development
        if: ${{ !cancelled() }}
        run: uv sync --locked
      - name: Check the types for this system
        if: ${{ !cancelled() && steps.development.outcome == 'success' && matrix.python == '3.11' }}
        run: uv run mypy
      - name: Run the quick tests
        if: ${{ !cancelled() && steps.development.outcome == 'success' }}
        run: uv run pytest
        env:
          # The tests write their files as UTF-8. The README's commands above ran without this.
          PYTHONUTF8: "1"
