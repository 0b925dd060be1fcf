"""What `--focus` names."""

import os
from collections.abc import Set
from difflib import get_close_matches
from pathlib import PurePosixPath

from fuzz.branches import source_files, source_root, within
from fuzz.branches.probes import file_of, probed
from fuzz.campaign.settings import Focus
from fuzz.strategies.registry import GENERATORS
from planner.errors import InputError
from planner.optimizer.rules import RULES
from planner.sketches import FAMILIES


def focus_named(name: str) -> Focus:
    if name in RULES:
        return Focus(name=name, rule=name, paths=tuple(_homes(name)))
    topics = {topic for generator in GENERATORS.values() for topic in generator.topics()}
    if name in topics or name in GENERATORS:
        return Focus(name=name)
    written, _, line = name.partition(":")
    places = {str(place) for file in source_files() for place in _with_parents(file)}
    if (path := _source_path(written, places)) is None:
        near = get_close_matches(name, sorted({*RULES, *topics, *GENERATORS, *places}), 1)
        raise InputError(
            f"--focus: nothing is called {name!r}."
            + "".join(f" Did you mean {other}?" for other in near)
            + " Give a rule, a sketch family, a function, a generator, or a path under planner/"
        )
    if not line:
        return focus_on(path, (path,))
    source = (source_root() / path).read_bytes() if path.endswith(".py") else b""
    if not (line.isdecimal() and len(line) < 9 and 1 <= int(line) <= len(source.splitlines())):
        raise InputError(f"--focus: {path} has no line {line!r}")
    probe = probed(path, source).by_line.get(int(line))
    return focus_on(f"{path}:{line}", (path,), {probe} if probe else set())


def focus_on(name: str, paths: tuple[str, ...], probes: Set[str] = frozenset()) -> Focus:
    """The file of one rule stands for that rule."""
    rules = [rule for rule in RULES if set(paths) <= _homes(rule)]
    rule = rules[0] if len(rules) == 1 else None
    return Focus(name=name, rule=rule, paths=paths, probes=tuple(sorted(probes)))


def meets(focus: Focus, reached: Set[str]) -> bool:
    """Whether a case that reached these was on the subject."""
    if focus.probes:
        return not reached.isdisjoint(focus.probes)
    return not focus.paths or any(within(file, *focus.paths) for file in set(map(file_of, reached)))


def _homes(rule: str) -> set[str]:
    """The file that defines a built-in rule."""
    defined = FAMILIES[rule].sketch if rule in FAMILIES else RULES[rule].offers
    module = getattr(defined, "__module__", "")
    return {f"{module.replace('.', '/')}.py"} if module.startswith("planner.") else set()


def _with_parents(file: str) -> list[PurePosixPath]:
    return [PurePosixPath(file), *PurePosixPath(file).parents[:-1]]


def _source_path(written: str, places: Set[str]) -> str | None:
    """As a shell completes it, from the root or from `planner`, or as a module's name."""
    here = os.path.relpath(os.path.realpath(written), source_root().resolve()) if written else ""
    tidy, dotted = os.path.normpath(written), written.replace(".", "/")
    guesses = (tidy, f"planner/{tidy}", here, dotted, f"{dotted}.py")
    return next((guess for guess in guesses if guess in places), None)
