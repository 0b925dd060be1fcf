#!/usr/bin/env bash
# Has a release write each of its stored formats, from the inputs in FOLDER.
# Usage: PYTHONPATH=CHECKOUT_OF_THE_RELEASE tests/released/write.sh FOLDER
set -euo pipefail
cd "$1"
planner() { python -m planner "$@"; }
# A finding exits with 1.
fuzz() { python -m fuzz "$@" || [ $? -eq 1 ]; }

git init --quiet
planner init rules dashboards
python -m pytest -q -p no:cacheprovider -c /dev/null --rootdir . --confcutdir . corpus --snapshot-update
rm -rf .git .github .hypothesis

mkdir plans answers documents
for case in corpus/[!_]*.yaml corpus/*/*.yaml; do
  name=$(basename "$case" .yaml)
  grep -q 'engine: prometheus\|status: infeasible' "$case" && continue
  flags=()
  [[ $case == */ignore-accuracy-guarantees/* ]] && flags=(--ignore-accuracy-guarantees)
  planner compile "$case" "${flags[@]}" --out "plans/$name.json"
  data=(--data data/samples.om)
  grep -q visits "$case" && data=(--data visits=data/visits.csv)
  grep -q cities "$case" && data+=(--data cities=data/cities.csv)
  planner run "plans/$name.json" "${data[@]}" --start 540 --end 600 --out "answers/$name.jsonl"
done

planner plan corpus/small.yaml --format json --out documents/small.json
planner plan corpus/small.yaml --format json --run-until stage1_pass1 --max-candidates 2 --out documents/pass1.json
planner plan corpus/hll.yaml --format json --no-memo --out documents/hll.json
planner plan corpus/imported.yaml --format json --out documents/imported.json
planner plan corpus/infeasible.yaml --format json --out documents/infeasible.json || [ $? -eq 1 ]
planner plan corpus/imported.yaml --format summary --out documents/summary.json

for language in promql sql; do
  for shard in 1 2; do
    fuzz run --seed 1 --cases 6 --workers 1 --shard "$shard/2" --language "$language" \
      --relations longer-window,exact-duplicate --disable-rule tumbling_panes \
      --disable-rule ragged_edges --out "campaigns/$language-$shard"
  done
done
# No command reads the pages, and they are large.
find campaigns -name plans.html -delete
