name: book

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
  schedule: # weekly, since what is not pinned moves
    - cron: "17 4 * * 1"

permissions:
  contents: read

jobs:
  # The proofs, the book and every test. Debian 12 has the Coq that the proofs were written for.
  check:
    runs-on: ubuntu-latest
    container: python:${{ matrix.python }}-bookworm
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.15"]
    steps:
      - uses: actions/checkout@v6
      # In a container, the checkout belongs to another user.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
      - if: matrix.python == '3.11'
        uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  # The package's tests on the oldest versions that pyproject.toml allows, and on other systems.
  package:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-latest
            versions: numpy==2.0.0 matplotlib==3.9.0 ipywidgets==8.1.0
          - os: windows-latest
          - os: macos-latest
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: >-
          pip install -e ".[plots,tables]" pytest hypothesis nbval nbclient scikit-learn tqdm
          ${{ matrix.versions }}
      - run: >-
          pytest src tests --ignore=tests/site
          --ignore=tests/test_{build,install,ledger,mutations,notebooks,proofs}.py

  # The README's steps without make, on the systems that the first job does not cover.
  elsewhere:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install -r requirements.txt
      - run: jupyter-book build . --all -W -n --keep-going

  publish:
    if: github.ref == 'refs/heads/main' && github.event_name != 'pull_request'
    needs: check
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    concurrency: pages
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v5
