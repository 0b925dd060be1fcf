# Shows what each pull request does to the modelled cost of the queries. From `planner init`.
name: Query cost

on:
  pull_request:
  # Only to keep the plans that pull requests start from. Name your default branch here.
  push:
    branches: [main, master]

env:
  # The largest rises that pass: of all the queries together, and of any one. `off` for no limit.
  # A file in cost-waivers/ accepts one query's rise. The failing table says what to write.
  FAIL_ABOVE: 5%
  FAIL_QUERY_ABOVE: 50%
  # A query's rise by less than this cost passes, whatever its percentage.
  IGNORE_BELOW: "0.01"

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  table:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
    outputs:
      table: ${{ steps.compare.outputs.table }}
      quiet: ${{ steps.compare.outputs.quiet }}
    steps:
      # The checkout is the pull request merged into its base, so the base is its first parent.
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      # Only this step differs from what `planner init` writes, and a test keeps it so.
      - name: Install the planner
        run: |
          scripts/run true
          echo "$PWD/.venv/bin" >>"$GITHUB_PATH"
      # With the plans of an earlier run, only the parts that changed are planned again.
      - uses: actions/cache@v4
        with:
          path: ${{ runner.temp }}/cache
          key: query-cost-plans-${{ github.sha }}
          restore-keys: query-cost-plans-
      - name: Plan for the pull requests to come
        if: github.event_name == 'push'
        working-directory: "."
        run: pytest corpus --quiet -o "cache_dir=$RUNNER_TEMP/cache" --snapshot-update
      # It trusts no snapshot, so the table is right even if the author did not update them.
      - name: Compare the costs with the base's
        if: github.event_name == 'pull_request'
        id: compare
        working-directory: "."
        run: |
          table=$RUNNER_TEMP/table.md
          status=2
          stale=false
          check=(pytest corpus --quiet -o "cache_dir=$RUNNER_TEMP/cache")
          if "${check[@]}" --snapshot-update; then
            status=0
            planner diff HEAD^1 --snapshots snapshots --metric baseline --format markdown \
              --fail-above "$FAIL_ABOVE" --fail-query-above "$FAIL_QUERY_ABOVE" \
              --ignore-below "$IGNORE_BELOW" >"$table" || status=$?
            # An update may also tidy snapshots that git merged, and those still hold.
            if [ -n "$(git status --porcelain --ignored -- snapshots)" ]; then
              rm -rf snapshots
              git checkout --quiet HEAD -- snapshots || true
              "${check[@]}" || stale=true
            fi
          fi
          if [ "$status" -gt 1 ] || [ ! -s "$table" ]; then
            echo "**Failed. The costs could not be compared.** The job's log says why." >"$table"
          elif [ "$stale" = true ]; then
            status=1
            printf '\n%s\n' "**Fails: the committed snapshots are out of date.** Run \
          \`pytest corpus --snapshot-update\`, and commit them." >>"$table"
          elif git diff --quiet HEAD^1 HEAD -- snapshots; then
            echo "quiet=true" >>"$GITHUB_OUTPUT"
          fi
          tee -a "$GITHUB_STEP_SUMMARY" <"$table"
          echo "table=$(base64 --wrap=0 "$table")" >>"$GITHUB_OUTPUT"
          exit "$status"

  # Only this job may write, and it runs nothing from the pull request or from a package.
  # A fork's token cannot write at all, so a fork gets only the summary.
  comment:
    needs: table
    if: >-
      !cancelled() && needs.table.outputs.table != ''
      && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      pull-requests: write
    steps:
      - name: Write the comment, or update it
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          TABLE: ${{ needs.table.outputs.table }}
          QUIET: ${{ needs.table.outputs.quiet }}
          MARKER: <!-- planner query-cost -->
        run: |
          body=$RUNNER_TEMP/comment.md
          printf '%s\n### %s\n\n%s\n\nAs of %s.\n' \
            "$MARKER" "$GITHUB_WORKFLOW" "$(base64 --decode <<<"$TABLE")" "$COMMIT" >"$body"
          issues=repos/$GITHUB_REPOSITORY/issues
          ours='.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))'
          ids=$(gh api --paginate "$issues/$NUMBER/comments" --jq ".[] | select($ours) | .id")
          if [ -n "$ids" ]; then
            gh api --silent --method PATCH "$issues/comments/${ids%%$'\n'*}" --field "body=@$body"
          elif [ "$QUIET" != true ]; then
            gh api --silent --method POST "$issues/$NUMBER/comments" --field "body=@$body"
          fi
