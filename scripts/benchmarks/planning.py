"""How fast the commands are, as whole processes, beside an earlier commit in the same run.

python -m scripts.benchmarks.planning public --earlier ../released --costs ../start

--earlier and --costs each name a checkout that has its own .venv. The first is timed, and the
second's plans are what the costs are held to. Both may be left out.
"""

import argparse
import cProfile
import json
import os
import pstats
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path

from scripts.benchmarks import workloads
from scripts.benchmarks.measuring import Measured, measure

Writer = Callable[[Path], None]

_REAL = Path(os.environ.get("PLANNER_REAL_FILES", "../shared/real")).absolute()
_KUBE_PROMETHEUS = _REAL / "rules/kube-prometheus"
_SMALL: Mapping[str, Writer | Path] = {
    "kube-prometheus": _KUBE_PROMETHEUS,
    "30-slos-on-one-metric": partial(workloads.slos, count=30, one_metric=True),
    "30-slos": partial(workloads.slos, count=30, one_metric=False),
}
_LARGE: Mapping[str, Writer | Path] = {
    "200-slos": partial(workloads.slos, count=200, one_metric=True),
    "50-dashboards": partial(workloads.dashboards, count=50),
    "5000-logged": partial(workloads.query_log, count=5000),
}
_copies = partial(workloads.copies, count=50, originals=_REAL / "dashboards")
_OTHER: Mapping[str, Writer | Path] = {
    "200-slos-on-a-metric-each": partial(workloads.slos, count=200, one_metric=False),
    "50-copies-with-other-names": partial(_copies, same_metrics=False),
    "50-copies-with-other-matchers": partial(_copies, same_metrics=True),
    "5000-logged-on-one-metric": partial(workloads.query_log, count=5000, metrics=1),
    "500-rules-on-one-metric": partial(workloads.rules, count=500, metrics=1),
    "public-rules": _REAL / "rules",
    "public-dashboards": _REAL / "dashboards",
}
_WORKLOADS = {**_SMALL, **_LARGE, **_OTHER}


def public(given: argparse.Namespace) -> None:
    """kube-prometheus and 30 SLOs, to a proven optimum."""
    for name in given.names or _SMALL:
        _compare(name, given, "--time-limit=1h")


def limit(given: argparse.Namespace) -> None:
    """200 SLOs, 50 dashboards and 5,000 logged queries, under --time-limit 10s."""
    for name in given.names or _LARGE:
        _compare(name, given, "--time-limit=10s")


def scale(given: argparse.Namespace) -> None:
    """500, 5,000 and 50,000 rules, or the counts given, to a proven optimum."""
    runs = []
    for count in map(int, given.names or (500, 5_000, 50_000)):
        with _written(partial(workloads.rules, count=count)) as folder:
            runs.append(_plan(None, folder, "--time-limit=1h"))
        print(f"{count:,} rules: {runs[-1]}, {json.loads(runs[-1].output)['status']}")
    for fewer, more in pairwise(runs):
        print(f"  The next takes {_times(more, fewer)} as long")


def change(given: argparse.Namespace) -> None:
    """`pytest corpus --snapshot-update` on 5,000 rules, or the count given, after one is edited."""
    for checkout in dict.fromkeys([None, given.earlier]):
        with _written(lambda folder: (folder / "rules").mkdir()) as root:
            workloads.rules(root / "rules", int(given.names[0]) if given.names else 5_000)
            subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
            python = _python(checkout)
            measure([python, "-m", "planner", "init", "rules"], root)
            update = [python, "-m", "pytest", "corpus", "--quiet", "--snapshot-update"]
            runs = {}
            for cache in ("an empty cache", "the cache of the run before"):
                file = root / "rules/rules-0.yml"
                file.write_text(file.read_text().replace("[5m]", "[7m]", 1))
                runs[cache] = measure(update if runs else [*update, "--cache-clear"], root)
            reading = measure(
                [python, "-c", "import planner; planner.load_workload('rules')"], root
            )
        for cache, run in runs.items():
            print(f"{checkout or 'This commit'}, with {cache}: {run}")
            print(f"  That is {_times(run, reading)} as long as reading the files")


def view(given: argparse.Namespace) -> None:
    """`planner view` on kube-prometheus."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["-m", "planner", "view", _KUBE_PROMETHEUS, "--out", "plan.html"]
        ours = measure([sys.executable, *arguments], Path(folder))
        print(f"This commit: {ours}")
        if given.earlier:
            theirs = measure([_python(given.earlier), *arguments], Path(folder))
            print(f"  Earlier: {theirs}, or {_times(theirs, ours)} as long")


def profile(given: argparse.Namespace) -> None:
    """The functions that take the most time themselves, in one process."""
    import planner

    workload = _WORKLOADS[(given.names or ["kube-prometheus"])[0]]
    with _written(workload) as folder, cProfile.Profile() as profiler:
        planner.Planner(time_limit=3600).plan(planner.load_workload(folder))
    pstats.Stats(profiler).strip_dirs().sort_stats("tottime").print_stats(5)


def start(given: argparse.Namespace) -> None:
    """`planner --help`, beside a bare Python."""
    commands = ([sys.executable, "-c", "pass"], [sys.executable, "-m", "planner", "--help"])
    bare, ours = (min(measure(command).seconds for _ in range(20)) for command in commands)
    print(f"{ours * 1e3:.0f} ms, and Python {bare * 1e3:.0f} ms: {ours / bare:.1f} times")


def _compare(name: str, given: argparse.Namespace, *flags: str) -> None:
    with _written(_WORKLOADS.get(name) or Path(name).absolute()) as folder:
        checkouts = dict.fromkeys([None, given.earlier, given.costs])
        runs = {checkout: _plan(checkout, folder, *flags) for checkout in checkouts}
    ours = json.loads(runs[None].output)
    cost = ours["cost_per_second"]
    print(f"{name}: {runs[None]}; {ours['status']}, at a modelled cost of {cost:.6g}")
    if given.earlier:
        theirs = runs[given.earlier]
        print(f"  Earlier: {theirs}, or {_times(theirs, runs[None])} as long")
    if given.costs:
        other = json.loads(runs[given.costs].output)
        share = cost / other["cost_per_second"]
        print(f"  The cost is {share:.4f} times that of the other plan, which is {other['status']}")


def _plan(checkout: Path | None, folder: Path, *flags: str) -> Measured:
    command = [_python(checkout), "-m", "planner", "plan", folder, "--format=summary", *flags]
    return measure(command, folder)


def _python(checkout: Path | None) -> Path:
    return checkout.absolute() / ".venv/bin/python" if checkout else Path(sys.executable)


def _times(one: Measured, other: Measured) -> str:
    clock, cpu = one.seconds / other.seconds, one.cpu_seconds / other.cpu_seconds
    return f"{clock:.1f} times ({cpu:.1f} by CPU)"


@contextmanager
def _written(workload: Writer | Path) -> Iterator[Path]:
    if isinstance(workload, Path):
        yield workload
        return
    with tempfile.TemporaryDirectory() as folder:
        workload(Path(folder))
        yield Path(folder)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"Workloads: {', '.join(_WORKLOADS)}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(required=True)
    for benchmark in (public, limit, scale, change, view, profile, start):
        command = commands.add_parser(benchmark.__name__, help=benchmark.__doc__)
        command.add_argument("names", nargs="*", help="Other workloads, folders or counts.")
        command.add_argument("--earlier", type=Path)
        command.add_argument("--costs", type=Path)
        command.set_defaults(benchmark=benchmark)
    given = parser.parse_args()
    given.benchmark(given)


if __name__ == "__main__":
    main()
