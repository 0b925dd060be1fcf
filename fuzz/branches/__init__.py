"""What of the planner's source a check reaches.

Probes are compiled into the source, because a tracer is too slow before Python 3.12: coverage.py's
makes checks 2.4 times slower. Branches are counted as it counts them, and a test holds the two to
each other. Nothing here imports the planner, which must load after the probes are in place.
"""

from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

LEFT_OUT = ("planner/cli", "planner/regression", "planner/report")
"""The command line, the test plugin and the reports: in no total, and never mutated."""


@cache
def source_root() -> Path:
    """The folder that holds `planner`."""
    spec = find_spec("planner")
    assert spec
    assert spec.origin
    return Path(spec.origin).parents[1]


def source_files() -> list[str]:
    root = source_root()
    return sorted(file.relative_to(root).as_posix() for file in root.glob("planner/**/*.py"))


def source_digest() -> str:
    """Of the planner and the fuzzer."""
    root, digest = source_root(), sha256()
    for file in sorted([*root.glob("planner/**/*.py"), *root.glob("fuzz/**/*.py")]):
        digest.update(bytes(file.relative_to(root)) + file.read_bytes())
    return digest.hexdigest()[:16]


def within(path: str, *folders: str) -> bool:
    """
    >>> within("planner/ir/plan.py", "planner/ir"), within("planner/irate.py", "planner/ir")
    (True, False)
    """
    return any(f"{path}/".startswith(f"{folder.rstrip('/')}/") for folder in folders)
