"""Names for groups and candidates that say what they compute, and not where they stand."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import TypeVar

from planner.documents.schema import LogicalNode, LogicalProperties, Stage0, StageDocument
from planner.ir.expr import postorder
from planner.report.plain import one_line

WIDTH = 80
_STRING_OR_BLANK = re.compile(r'"(?:[^"\\]|\\.)*"|(?<![\w:])_(?![\w:])')

T = TypeVar("T")


def digest(value: object) -> str:
    return blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=16).hexdigest()


def keyed(entries: Iterable[tuple[str, T]]) -> dict[str, T]:
    """Entries by name. Those that share one are numbered, in the order of their values.

    >>> keyed([("a", 2), ("b", 3), ("a", 1)])
    {'a': 1, 'a ~2': 2, 'b': 3}
    """
    seen: Counter[str] = Counter()
    result = {}
    for name, value in sorted(entries, key=lambda e: (e[0], json.dumps(e[1], sort_keys=True))):
        seen[name] += 1
        result[name if seen[name] == 1 else f"{name} ~{seen[name]}"] = value
    return result


@dataclass(frozen=True, slots=True)
class Name:
    """A group's name: its expression, shortened, and a tag that depends on all of it."""

    operator: str
    text: str
    digest: str

    @property
    def tag(self) -> str:
        return f"#{self.digest[:8]}"

    def __str__(self) -> str:
        return f"{self.text} {self.tag}"


Names = Mapping[str, Name]
"""By group id."""


def name_groups(groups: Sequence[LogicalNode], stage0: Stage0) -> Names:
    by_id = {group["id"]: group for group in groups}
    marks = _marks(stage0)
    names: dict[str, Name] = {}
    seen: Counter[str] = Counter()
    for each in postorder(by_id, lambda each: by_id[each]["children"]):
        operator = by_id[each]["operator"]
        inputs = [names[child] for child in by_id[each]["children"]]
        identity = digest([operator, [name.digest for name in inputs], marks.get(each)])
        seen[identity] += 1
        text = one_line(_spell(operator, inputs), WIDTH)
        names[each] = Name(operator, text, digest([identity, seen[identity]]))
    return names


def physical_groups(document: StageDocument) -> Sequence[LogicalNode]:
    """The groups that Stages 2 and 3 refer to.

    Without the memo, a group that a rule added is known only by its candidates, and goes by the
    first of them.
    """
    if "memo" in document:
        return document["memo"]["steps"][-1]["groups"]
    groups = {node["id"]: node for node in document["stage0_logical"]["nodes"]}
    stage2 = document["stage2_physical_asap_optimization"]
    for live in sorted(stage2["physical_candidates"], key=lambda each: each["index_in_group"]):
        inputs = [each["requirement"]["group"] for each in live["inputs"]]
        # Reading kept or recorded steps leads back to the group itself, so it cannot name it.
        inputs = [] if _kind(live["operator"]) in ("ReadKept", "ReadRecorded") else inputs
        groups.setdefault(live["group"], _group(live["group"], live["operator"], inputs))
    for gone in sorted(stage2["pruned_candidates"], key=lambda each: each["index_in_group"]):
        groups.setdefault(gone["group"], _group(gone["group"], gone["operator"], []))
    return list(groups.values())


def name_candidate(
    names: Names, group: str, operator: str, inputs: Iterable[str], properties: LogicalProperties
) -> str:
    """A candidate's name within its group, such as `SummaryAgg θ=Kll(k=269) of #1f0c33ab`."""
    parts = [_kind(operator) if operator == names[group].operator else one_line(operator, WIDTH)]
    if properties["parameters"]:
        parts.append(f"θ={properties['parameters']}")
    if properties["window_layout"]:
        parts.append(f"ω={properties['window_layout']}")
    if tags := [names[operand].tag for operand in inputs]:
        parts += ["of", *tags]
    return " ".join(parts)


def _group(group: str, operator: str, children: list[str]) -> LogicalNode:
    return {"id": group, "operator": operator, "children": children}


def _marks(stage0: Stage0) -> dict[str, list[str]]:
    """What tells apart selectors that are spelled alike: the schedules that read each.

    Two dashboards may each have a `$job`, and neither is equal to the other.
    """
    nodes = {node["id"]: node for node in stage0["nodes"]}
    leaves = {each: node["operator"] for each, node in nodes.items() if not node["children"]}
    spellings = Counter(leaves.values())
    roots = defaultdict(list)
    for query in stage0["queries"]:
        roots[query["schedule"]].append(stage0["roots"][query["id"]])
    marks = defaultdict(list)
    for schedule in sorted(roots):
        for each in postorder(roots[schedule], lambda each: nodes[each]["children"]):
            if each in leaves and spellings[leaves[each]] > 1:
                marks[each].append(schedule)
    return marks


def _kind(operator: str) -> str:
    return operator.partition("(")[0]


def _spell(operator: str, inputs: Sequence[Name]) -> str:
    """A document's `Kind(detail)` over its inputs, close to how PromQL would write it."""
    kind, detail = _kind(operator), operator.partition("(")[2][:-1]
    texts = [
        f"({operand.text})" if kind == _kind(operand.operator) == "Binary" else operand.text
        for operand in inputs
    ]
    match kind:
        case "Scan" | "Constant" | "Function" | "Aggregate" | "Binary":
            rest = iter(texts)
            return _STRING_OR_BLANK.sub(lambda m: next(rest, "_") if m[0] == "_" else m[0], detail)
        case "Range":
            return "".join(texts) + detail
        case _:
            return f"{operator} of {', '.join(texts)}" if texts else operator
