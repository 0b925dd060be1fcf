"""The snapshot of a `snapshot: summary` case, which is written so that git can merge it.

It holds no totals: they are sums over its entries, one for each query. Two edits merge because an
update rewrites only the entries of the queries that were edited. Where an edit moves the figures
of other queries, the edited entry lists those under `neighbours`.

Queries can affect each other only within a *neighbourhood*: those linked by the metrics that they
read or write. An entry's `planned_with` is a digest of its neighbourhood at the time. If no entry
has the digest of today's, then git put that neighbourhood together and no update has planned it.
Only there may a figure that depends on other queries be out of date.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import fsum
from typing import Any, TypeAlias

from planner.analysis.sets import linked
from planner.regression.difference import same
from planner.regression.names import digest
from planner.regression.snapshot import FILES, MERGED, Content, canonical

Queries: TypeAlias = Mapping[str, Content]

SEAL, NEIGHBOURS, REMOVED, FILE = "planned_with", "neighbours", "removed", "file"
_BASELINE = ("baseline_cost_per_second", "baseline")
_FIGURES = (*_BASELINE, "cost_per_second", "plan", "accepted")
"""What other queries can move. The rest of an entry is the query's own."""
_NOT_OWN = frozenset((*_FIGURES, SEAL, NEIGHBOURS))
_JOINT = (
    *("cost_per_second", "baseline_cost_per_second", "lower_bound", "gap", "node_count"),
    *(
        "sketches",
        "rules_used",
        "bounds_hit",
        "shared",
        "kept",
        "assumed",
        "queries",
        FILES,
        MERGED,
    ),
)
"""The keys of a summary that any edit may change."""


@dataclass(frozen=True)
class Ledger:
    head: Content
    entries: Queries
    """In the order that they are stored. A query that is gone may leave its `neighbours`."""

    @cached_property
    def asked(self) -> dict[str, Content]:
        return {name: _own(entry) for name, entry in self.entries.items() if REMOVED not in entry}

    @cached_property
    def versions(self) -> dict[str, str]:
        return {name: digest(own)[:8] for name, own in self.asked.items()}

    @cached_property
    def revisions(self) -> dict[str, list[tuple[int, str, Content]]]:
        """What the edits of other queries have said of each query's figures, oldest first."""
        found = defaultdict(list)
        for author, entry in self.entries.items():
            record = entry.get(NEIGHBOURS, {})
            for name, revised in record.get("queries", {}).items():
                if revised.get("version") == self.versions.get(name):
                    found[name].append((record["update"], author, _figures(revised)))
        return {name: sorted(said, key=lambda r: r[:2]) for name, said in found.items()}

    def figures(self, name: str) -> Content:
        revised = self.revisions.get(name)
        return revised[-1][2] if revised else _figures(self.entries[name])

    def seal(self, members: Sequence[str]) -> str:
        revised = ([r[:2] for r in self.revisions.get(name, ())] for name in members)
        return digest([members, [self.versions[name] for name in members], [*revised]])[:8]

    @cached_property
    def seals(self) -> set[str]:
        records = (entry.get(NEIGHBOURS, {}) for entry in self.entries.values())
        own = {entry[SEAL] for entry in self.entries.values() if SEAL in entry}
        return own.union(*(record.get(SEAL, ()) for record in records))

    @cached_property
    def merged(self) -> list[list[str]]:
        """The neighbourhoods that no update has planned as they now stand."""
        return [part for part in neighbourhoods(self.asked) if self.seal(part) not in self.seals]


def neighbourhoods(queries: Queries) -> list[list[str]]:
    """
    >>> neighbourhoods({"a": {"reads": ["x"]}, "b": {"reads": ["y"]}, "c": {"reads": ["x"]}})
    [['a', 'c'], ['b']]
    """
    names = list(queries)
    metrics = [
        [*query.get("reads", ()), *([query["writes"]["metric"]] if "writes" in query else ())]
        for query in queries.values()
    ]
    return sorted(sorted(names[n] for n in part) for part in linked(metrics))


def head_of(summary: Content) -> Content:
    return {key: value for key, value in summary.items() if key not in _JOINT}


def ledger_of(summary: Content, order: Iterable[str] = ()) -> Ledger:
    """As a first update writes it. `order` is that of the queries in their files."""
    queries, files = summary["queries"], summary.get(FILES, {})
    entries = {
        name: queries[name] | ({FILE: files[name]} if name in files else {})
        for name in dict.fromkeys([*order, *queries])
    }
    head = head_of(summary)
    unsealed = Ledger(head, entries)
    for part in neighbourhoods(entries):
        seal = unsealed.seal(part)
        entries.update({name: entries[name] | {SEAL: seal} for name in part})
    return Ledger(head, entries)


def summary_of(ledger: Ledger) -> Content:
    queries = {name: own | ledger.figures(name) for name, own in ledger.asked.items()}
    files = {name: query.pop(FILE) for name, query in queries.items() if FILE in query}
    unsure = sorted(name for part in ledger.merged for name in part)
    extra = {key: value for key, value in ((FILES, files), (MERGED, unsure)) if value}
    return totalled(ledger.head | extra, queries)


def totalled(head: Content, queries: Queries) -> Content:
    """The entries must be `canonical` already."""
    plans = [query["plan"] for query in queries.values() if query.get("plan")]

    def total(key: str) -> float | None:
        feasible = head["status"] != "infeasible"
        return fsum(query.get(key) or 0.0 for query in queries.values()) if feasible else None

    totals = {
        "status": head["status"],
        "cost_per_second": total("cost_per_second"),
        "baseline_cost_per_second": total("baseline_cost_per_second"),
        "node_count": round(fsum(plan["nodes"] for plan in plans)),
        "sketches": _by_size({sketch for plan in plans for sketch in plan["sketches"]}),
        "rules_used": sorted({rule for plan in plans for rule in plan["rules"]}),
    }
    return canonical(totals | head | totals) | {"queries": dict(sorted(queries.items()))}


def caught_up(old: Content, new: Content) -> Content:
    """`old`, with `new`'s figures for the neighbourhoods that a merge left and no edit touched."""
    unsure, queries = set(old.get(MERGED, ())), dict(old["queries"])
    if not unsure or old["declared"] != new["declared"]:
        return old
    today = {*map(tuple, neighbourhoods(new["queries"]))}
    for part in neighbourhoods(queries):
        if tuple(part) in today and all(_own(queries[n]) == _own(new["queries"][n]) for n in part):
            queries |= {name: new["queries"][name] for name in unsure.intersection(part)}
            unsure.difference_update(part)
    return totalled(old | {"queries": {}, MERGED: sorted(unsure)}, queries)


def agrees(stored: Ledger, new: Ledger) -> bool:
    """Whether each stored entry is as `new` has it, but for what a merge left out of date."""
    if stored.asked != new.asked:
        return False
    merged = {name for part in stored.merged for name in part}
    tied = {name for part in stored.merged for name in _tied(part, stored, new.entries)}
    recorded = _written(stored.asked.values())

    def holds(name: str) -> bool:
        old, now = stored.figures(name), new.figures(name)
        if name not in merged or same(old, now):
            return same(old, now)
        if not recorded.isdisjoint(stored.asked[name].get("reads", ())):
            return True
        baseline = all(same(old.get(key), now.get(key)) for key in _BASELINE)
        return baseline and (name in tied or _no_worse(old, now))

    return all(map(holds, new.entries))


def _no_worse(old: Content, now: Content) -> bool:
    """A neighbour can bring a query a cheaper way of its own, or the same way by another rule."""
    before, after = (figures.get("cost_per_second") or 0.0 for figures in (old, now))
    digests = {figures.get("plan", {}).get("digest") for figures in (old, now)}
    return same(before, after) or (after < before and len(digests) > 1)


def updated(stored: Ledger, new: Ledger) -> Ledger:
    """`stored`, with as few entries changed as it takes to say what `new` does."""
    edited = {name for name, own in new.asked.items() if stored.asked.get(name) != own}
    gone = [name for name in stored.asked if name not in new.asked]
    entries = {
        name: new.entries[name] if name in edited else stored.entries[name]
        for name in _in_place(stored.entries, new.entries)
        if name not in gone
    }
    # The newest query carries the record, and what any record that it replaces was needed for.
    author = next((name for name in new.entries if name in edited), None) or next(iter(gone), None)
    draft = Ledger(new.head, entries)
    planned = {tuple(p) for p in neighbourhoods(stored.asked)} - {*map(tuple, stored.merged)}
    moved: Content = {}
    unsealed, afresh = [], set()
    for part in neighbourhoods(new.asked):
        wrong = [name for name in part if not same(draft.figures(name), new.figures(name))]
        as_before = edited.isdisjoint(part) and tuple(part) in planned
        sealed = draft.seal(part) in draft.seals
        if as_before and not all(same(stored.figures(name), new.figures(name)) for name in part):
            afresh.update(part)  # The facts or the planner changed.
        elif wrong or (not sealed and (author or _tied(part, draft, new.entries))):
            if author is None:
                afresh.update(part)
                continue
            moved |= {name: {"version": new.versions[name], **new.figures(name)} for name in wrong}
            unsealed.append(part)
    if author and unsealed:
        earlier = (entry.get(NEIGHBOURS, {}).get("update", 0) for entry in stored.entries.values())
        record: Content = {"update": max(earlier, default=0) + 1, "queries": moved}
        place = {
            key: stored.entries[author][key]
            for key in (FILE,)
            if key in stored.entries.get(author, ())
        }
        entries[author] = entries.get(author, {REMOVED: True, **place}) | {NEIGHBOURS: record}
        record[SEAL] = sorted(map(Ledger(new.head, entries).seal, unsealed))
    if afresh:
        entries = _written_afresh(entries, new, afresh)
    order = _in_place(stored.entries, new.entries)
    return Ledger(new.head, {name: entries[name] for name in order if name in entries})


def _written_afresh(entries: Queries, new: Ledger, names: set[str]) -> dict[str, Content]:
    """These queries as a first update writes them, and without the records that are then idle."""
    rewritten = {}
    for name, entry in entries.items():
        rewritten[name] = dict(new.entries[name] if name in names else entry)
        if record := entry.get(NEIGHBOURS):
            others = {n: revised for n, revised in record["queries"].items() if n not in names}
            rewritten[name][NEIGHBOURS] = record | {"queries": others}
    ledger = Ledger(new.head, rewritten)
    needed = {ledger.seal(part) for part in neighbourhoods(new.asked) if part[0] not in names}
    for entry in rewritten.values():
        record = entry.get(NEIGHBOURS)
        if record and not record["queries"] and needed.isdisjoint(record[SEAL]):
            del entry[NEIGHBOURS]
    return {
        n: entry for n, entry in rewritten.items() if REMOVED not in entry or NEIGHBOURS in entry
    }


def _tied(part: Sequence[str], stored: Ledger, now: Queries) -> list[str]:
    """Those of a neighbourhood whose figures depend on another query, or once did."""
    recorded = _written(stored.asked[name] for name in part)

    def tied(name: str) -> bool:
        said = [stored.entries[name], now[name], *(r[2] for r in stored.revisions.get(name, ()))]
        reads_rule = not recorded.isdisjoint(stored.asked[name].get("reads", ()))
        return reads_rule or any(figures.get("plan", {}).get("shared") for figures in said)

    return list(filter(tied, part))


def _in_place(stored: Iterable[str], new: Iterable[str]) -> list[str]:
    """The stored order, with each new name after the one that it follows in its file.

    So two branches add entries at one place only if they add queries at one place.

    >>> _in_place("abc", "xcyzb")
    ['x', 'a', 'b', 'c', 'y', 'z']
    """
    following: dict[str | None, list[str]] = {None: [], **{name: [name] for name in stored}}
    last = None
    for name in new:
        if name in following:
            last = name
        else:
            following[last].append(name)
    return [name for names in following.values() for name in names]


def _own(entry: Content) -> Content:
    return {key: value for key, value in entry.items() if key not in _NOT_OWN}


def _figures(entry: Content) -> Content:
    return {key: entry[key] for key in _FIGURES if key in entry}


def _written(queries: Iterable[Mapping[str, Any]]) -> set[str]:
    return {query["writes"]["metric"] for query in queries if "writes" in query}


def _by_size(sketches: Iterable[str]) -> list[str]:
    return sorted(sketches, key=lambda sketch: (sketch.partition("(")[0], len(sketch), sketch))
