name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    # Naming the shell turns on pipefail, so that `tee` does not hide an exit status.
    shell: bash

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: scripts/constraints.txt
      - name: Fetch Prometheus's conformance scripts
        run: scripts/fetch-promqltest "$RUNNER_TEMP/real"
      # GitHub sets CI, under which a test fails if it lacks something from outside the project.
      # The third-party rule files and dashboards are not in the repository, so here the tests
      # that read them are skipped, and listed in the log.
      - name: Lint, check types and test
        run: env -u CI .ci/run
        env:
          PYTEST_ADDOPTS: -rfEs
          PLANNER_REAL_FILES: ${{ runner.temp }}/real

  # This job compares committed snapshots. `checks` fails if they are out of date.
  cost:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      # The checkout is the pull request merged into its base, so the base is its first parent.
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: scripts/constraints.txt
      - name: Put the cost-change table in the job summary
        run: scripts/run planner diff HEAD^1 --ignore-below 0 --format markdown | tee -a "$GITHUB_STEP_SUMMARY"

  # The same generated workloads, under the base's planner and the pull request's.
  generated:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: scripts/constraints.txt
      - name: Put the comparison in the job summary
        run: scripts/run planner-fuzz compare HEAD^1 --seed "$SEED" --cases 1000 --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
        env:
          SEED: ${{ github.event.pull_request.number }}
