"""Holds `planner-fuzz run --coverage` to coverage.py, which traces the same campaign's checkers.

    python scripts/confirm_coverage.py --seed 7 --cases 20

The arguments are those of `run`. Tracing is slow, so give --cases and not a time.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import coverage

from fuzz.branches import source_files, source_root

_TRACING = """
import sys

if "fuzz.campaign.checker" in sys.orig_argv:
    import coverage

    coverage.Coverage(
        {data!r}, data_suffix=True, auto_data=True, branch=True, config_file=False,
        include={include!r},
    ).start()
"""


def main(folder: Path) -> int:
    data, out, root = str(folder / "traced"), folder / "out", source_root()
    tracing = _TRACING.format(data=data, include=f"{root}/planner/*")
    (folder / "sitecustomize.py").write_text(tracing, encoding="utf-8")
    command = [sys.executable, "-m", "fuzz", "run", "--coverage", "--shrink-time", "0"]
    environment = os.environ | {"PYTHONPATH": str(folder)}
    status = subprocess.call([*command, "--out", str(out), *sys.argv[1:]], env=environment)
    if status > 1:
        return status
    ours = json.loads((out / "coverage.json").read_bytes())["files"]
    tracer = coverage.Coverage(data, branch=True, config_file=False)
    tracer.combine()
    if not tracer.get_data().has_arcs():
        sys.exit("coverage.py saved nothing, as every checker was killed before it could.")
    tracer.json_report([str(root / path) for path in source_files()], outfile=f"{data}.json")
    report = json.loads(Path(f"{data}.json").read_bytes())
    differences = 0
    for name, theirs in report["files"].items():
        path = Path(name).resolve().relative_to(root.resolve()).as_posix()
        for key, their_key in (("covered", "executed_branches"), ("missing", "missing_branches")):
            lines = sorted(int(way[:-1]) for way in ours.get(path, {}).get(key, ()))
            if lines != (traced := sorted(line for line, _ in theirs[their_key])):
                differences += 1
                odd = [n for n in sorted({*lines, *traced}) if lines.count(n) != traced.count(n)]
                print(f"{path}: the {key} branches differ on lines {odd}")
    totals = report["totals"]
    print(
        f"coverage.py: {totals['covered_branches']:,} of {totals['num_branches']:,} branches, with "
        f"no package left out. {'They differ.' if differences else 'Every line agrees.'}"
    )
    return 1 if differences else 0


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
