# For kube's repository, with the package of docs/guides/fix-a-bug.md. Copy this to
# .github/workflows/watchcheck.yml, and set these repository variables:
#   WATCHCHECK_REPOSITORY   the git URL of watchcheck
#   WATCHCHECK_REVISION     the commit that listwatch/Cargo.toml names
name: watchcheck

on:
  push:
  pull_request:

permissions:
  contents: read

defaults:
  run:
    # Named, because that turns on pipefail.
    shell: bash

jobs:
  listwatch:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          # For a pull request, the first parent is its base.
          fetch-depth: 2
      - run: rustup update stable
      - uses: Swatinem/rust-cache@v2

      - name: Search the base
        id: base
        if: github.event_name == 'pull_request'
        run: |
          git checkout --quiet HEAD^
          # A base that fails can be compared too.
          cargo test -p listwatch search || true
          git checkout --quiet --force "$GITHUB_SHA"
          git clean --quiet --force -d
          if [ -f target/watchcheck/report.json ]; then
            mv target/watchcheck "$RUNNER_TEMP/before"
            echo "searched=true" >>"$GITHUB_OUTPUT"
          fi

      - run: cargo test -p listwatch

      - name: Compare with the base
        if: ${{ !cancelled() && steps.base.outputs.searched == 'true' }}
        env:
          REPOSITORY: ${{ vars.WATCHCHECK_REPOSITORY }}
          REVISION: ${{ vars.WATCHCHECK_REVISION }}
        run: |
          : "${REPOSITORY:?set the variable WATCHCHECK_REPOSITORY}"
          : "${REVISION:?set the variable WATCHCHECK_REVISION}"
          cargo install --locked --git "$REPOSITORY" --rev "$REVISION" watchcheck-cli
          watchcheck diff "$RUNNER_TEMP/before" target/watchcheck --format markdown |
            tee -a "$GITHUB_STEP_SUMMARY"

      - name: Keep report.html and each finding's files
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: watchcheck-report
          path: target/watchcheck
