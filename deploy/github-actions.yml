# Copy this to .github/workflows/watchcheck.yml, and edit the two steps that are marked.
# Then set these repository variables, under Settings > Secrets and variables > Actions:
#   WATCHCHECK_REPOSITORY   the git URL of watchcheck
#   WATCHCHECK_REVISION     the commit to use, so that new rules arrive when you choose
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
  watchcheck:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5

      - id: cache
        uses: actions/cache/restore@v5
        with:
          path: ~/.cargo/bin/watchcheck
          key: watchcheck-${{ runner.os }}-${{ runner.arch }}-${{ vars.WATCHCHECK_REVISION }}
      - name: Install watchcheck
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          REPOSITORY: ${{ vars.WATCHCHECK_REPOSITORY }}
          REVISION: ${{ vars.WATCHCHECK_REVISION }}
        run: |
          : "${REPOSITORY:?set the variable WATCHCHECK_REPOSITORY}"
          : "${REVISION:?set the variable WATCHCHECK_REVISION}"
          rustup update stable
          cargo +stable install --locked --git "$REPOSITORY" --rev "$REVISION" watchcheck-cli
      # Saved at once, because a job that fails saves no cache at its end.
      - if: steps.cache.outputs.cache-hit != 'true'
        uses: actions/cache/save@v5
        with:
          path: ~/.cargo/bin/watchcheck
          key: ${{ steps.cache.outputs.cache-primary-key }}

      # EDIT: build the program that docs/guides/client.md describes.
      - name: Build the client
        run: make informer

      # EDIT: name that program after `--`. For a server, use `watchcheck server` instead.
      - name: Judge it
        run: |
          options=(--out watchcheck-out --format markdown)
          if [ -f watchcheck-known.toml ]; then options+=(--known watchcheck-known.toml); fi
          watchcheck client "${options[@]}" -- ./informer | tee -a "$GITHUB_STEP_SUMMARY"

      - name: Keep report.html, junit.xml and each finding's files
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: watchcheck-report
          path: watchcheck-out
