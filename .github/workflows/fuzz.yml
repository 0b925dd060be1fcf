name: Fuzz

on:
  schedule:
    - cron: "23 3 * * *"
  workflow_dispatch:
    inputs:
      seed:
        description: The seed. By default, the number of this run.
      time-budget:
        description: For each shard, up to 5h.
        default: 30m

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 360
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: scripts/constraints.txt
      # Unpacking a package starts no service. The runner already has PostgreSQL.
      - name: Fetch the real engines
        working-directory: ${{ runner.temp }}
        run: |
          sudo apt-get -qq update
          for name in prometheus promtool victoria-metrics; do
            if [ ! -x "engines/usr/bin/$name" ]; then
              apt-get download -qq "$name"
              dpkg-deb --extract "$name"_*.deb engines
            fi
          done
          echo "$PWD/engines/usr/bin" >> "$GITHUB_PATH"
      # A cache cannot be changed, so each run saves a new one and restores the latest.
      - uses: actions/cache@v4
        with:
          path: campaigns/corpus
          key: fuzz-corpus-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: fuzz-corpus-${{ matrix.shard }}-
      # Findings exit with 1. The merged campaign fails for them, once.
      - name: Run a shard
        run: >-
          scripts/run planner-fuzz run --seed "$SEED" --time-budget "$BUDGET" --shard "$SHARD"
          --corpus campaigns/corpus --coverage --shrink-time 1m --out shard || [ $? -eq 1 ]
        env:
          SEED: ${{ inputs.seed || github.run_number }}
          BUDGET: ${{ inputs.time-budget || '30m' }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: shard
          if-no-files-found: error
          overwrite: true
          retention-days: 7

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: scripts/constraints.txt
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - name: Merge the shards
        run: scripts/run planner-fuzz merge shards/* --out campaign
      - name: Put the campaign in the job summary
        if: ${{ !cancelled() && hashFiles('campaign/summary.md') != '' }}
        run: cat campaign/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: campaign
          path: campaign
          overwrite: true
