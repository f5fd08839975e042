# Both searches, far deeper than CI goes, in eight shards each. docs/guides/long-runs.md explains it.
name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: rustup update stable && cargo build --release --locked
      - uses: actions/upload-artifact@v6
        with:
          name: watchcheck
          path: target/release/watchcheck

  # Each builds everything afresh, which is too slow for every commit.
  as-a-user:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        task: [outside, maintainer, install, track-record --all, fixes]
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - run: rustup update stable && cargo xtask ${{ matrix.task }}

  # Real clients, controllers and servers against the rules. CI runs one client for each transport.
  tables:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        task:
          - clients check
          - clients field-bugs
          - controllers check
          - servers job
          - servers table
          - servers aggregated
          - servers writes --cases 2000
          - servers rivven
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: subjects/clients/client-go/go.mod
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup update stable && cargo xtask ${{ matrix.task }}

  long-tests:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: rustup update stable && cargo test --release --locked --lib -- --ignored merging_is_exact
      - run: cargo test --release --locked --test search -- --ignored stock_code
      - run: cargo test --release --locked --lib -- --ignored survives_a_long_search
      - run: WATCHCHECK_CASES=100000 cargo test --release --locked --test controllers -- --include-ignored designs

  search:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        search: [check, explore]
        shard: [1, 2, 3, 4, 5, 6, 7, 8]
        include:
          # The run's id is a new seed each night, and the same in every shard.
          - search: check
            options: --time 30m --seed ${{ github.run_id }}
          - search: explore
            options: --objects 3 --writes 2 --faults 2 --time 100m
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: watchcheck
      # The verdict belongs to the merge. A shard fails only if it leaves no report.
      - run: |
          chmod +x watchcheck
          ./watchcheck ${{ matrix.search }} ${{ matrix.options }} \
            --shard ${{ matrix.shard }}/8 --out out || test -s out/report.json
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.search }}-shard-${{ matrix.shard }}
          path: out/report.json

  merge:
    needs: search
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        search: [check, explore]
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: watchcheck
      - uses: actions/download-artifact@v7
        with:
          pattern: ${{ matrix.search }}-shard-*
          path: shards
      - run: chmod +x watchcheck && ./watchcheck merge shards/* --out findings
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.search }}-findings
          path: findings
