"""What a snapshot keeps of each stage. All but `compile` are made from the documents alone."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from planner.compile.split import CompiledPlan, Materialization
from planner.documents import schema
from planner.documents.schema import StageDocument, Summary
from planner.documents.wording import hashed_name
from planner.importers.notes import FILE_SKIPPED
from planner.ir.expr import postorder
from planner.ir.workload import UnreadKind
from planner.regression.names import (
    WIDTH,
    Names,
    digest,
    keyed,
    name_candidate,
    name_groups,
    physical_groups,
)
from planner.regression.snapshot import SUMMARY, UNREAD_FILES, Content, Snapshot, canonical
from planner.report.plain import one_line
from planner.sketches import format_size

_PROSE = "bounds"
"""What a guarantee bounds, in words. Rewording it changes no plan."""
_HEADLINE = ("status", "cost_per_second", "baseline_cost_per_second", "node_count", "sketches")


def snapshot_of(
    document: StageDocument | Summary, compiled: CompiledPlan | None = None
) -> Snapshot:
    if document["format"] == schema.SUMMARY_FORMAT:
        return Snapshot({SUMMARY: canonical(_summary(document))})
    made = {
        "stage0": _stage0(document),
        "stage1_pass1": _pass1(document),
        "stage1_pass2": _pass2(document),
        "stage2": _stage2(document),
        "stage3": _stage3(document),
        "compile": _compile(document, compiled) if compiled else None,
        SUMMARY: _summary(document["summary"]) if "summary" in document else None,
    }
    return Snapshot(
        {stage: canonical(content) for stage, content in made.items() if content is not None},
        named_by_memo="memo" in document,
    )


def _stage0(document: StageDocument) -> Content:
    stage = document["stage0_logical"]
    names = name_groups(stage["nodes"], stage)
    return {
        "queries": {query["id"]: _without(query, "id") for query in stage["queries"]},
        "roots": {query: str(names[root]) for query, root in stage["roots"].items()},
        "groups": {
            str(names[node["id"]]): {
                "operator": node["operator"],
                "inputs": [names[child].tag for child in node["children"]],
            }
            for node in stage["nodes"]
        },
    }


def _pass1(document: StageDocument) -> Content | None:
    step = _step(document, "pass1")
    return {"groups": _memo_groups(*step)} if step else None


def _pass2(document: StageDocument) -> Content | None:
    before, step = _step(document, "pass1"), _step(document, "pass2")
    if not (before and step):
        return None
    stage, names = document["stage1_logical_asap_optimization"], before[1]
    return {
        "groups": _memo_groups(*step),
        "pruned": _nested(
            (
                str(names[each["group"]]),
                _logical_name(names, each["group"], each),
                f"{each['reason']}: {each['detail']}",
            )
            for each in stage["pruned_candidates"]
        ),
        "bounds_hit": sorted(stage["bounds_hit"]),
        "enumeration_count": document["memo"]["enumeration"]["count"],
    }


def _stage2(document: StageDocument) -> Content | None:
    """Which edges were selected is left to Stage 3, so that a change of price starts there."""
    if (stage := document.get("stage2_physical_asap_optimization")) is None:
        return None
    names = name_groups(physical_groups(document), document["stage0_logical"])
    inputs = {
        (each["group"], each["index_in_group"]): [i["requirement"]["group"] for i in each["inputs"]]
        for each in stage["physical_candidates"]
    }

    def entry(each: schema.PhysicalHead, value: str) -> tuple[str, str, tuple[str, str]]:
        group, properties = each["group"], each["properties"]
        read = inputs.get((group, each["index_in_group"]), [])
        name = name_candidate(names, group, each["operator"], read, properties)
        error = [f"{properties['error_metric']} error"] if properties["error_metric"] else []
        place = [properties[key] for key in ("timing", "lifetime", "context", "demand")]
        return str(names[group]), name, ("; ".join(place + error), value)

    groups: dict[str, dict[str, list[tuple[str, str]]]] = defaultdict(lambda: defaultdict(list))
    for group, name, placed in (
        *(entry(each, _edge_counts(each["inputs"])) for each in stage["physical_candidates"]),
        *(entry(each, f"pruned: {each['reason']}") for each in stage["pruned_candidates"]),
    ):
        groups[group][name].append(placed)
    return {
        "groups": {
            group: {name: keyed(placed) for name, placed in candidates.items()}
            for group, candidates in groups.items()
        }
    }


def _stage3(document: StageDocument) -> Content | None:
    if (stage := document.get("stage3_plan_selection")) is None:
        return None
    names = name_groups(physical_groups(document), document["stage0_logical"])
    content: Content = {"status": stage["search"]["status"]}
    if (dag := stage["selected_dag"]) and (cost := stage["cost"]):
        keys = _node_keys(dag["nodes"], names)
        content["nodes"] = {
            keys[node["id"]]: _present(
                _without(node, "id", "group", "index_in_group", "properties", "children")
                | _without(node["properties"])
                | {
                    "queries": sorted(node["queries"]),
                    "inputs": [keys[child] for child in node["children"]],
                    "cost": cost["per_node"][node["id"]]["total"],
                    "memory": cost["per_node"][node["id"]]["memory"] or None,
                }
            )
            for node in dag["nodes"]
        }
        content["roots"] = {query: keys[root] for query, root in dag["roots"].items()}
        content["cost"] = _without(cost, "per_node")
    content["accepted"] = {
        query: _present(_without(each, _PROSE)) for query, each in stage["accepted"].items()
    }
    candidates = document["stage2_physical_asap_optimization"]["physical_candidates"]
    group_of = {candidate["id"]: str(names[candidate["group"]]) for candidate in candidates}
    pruned = defaultdict(list)
    for each in stage["pruned_candidates"]:
        pruned[group_of[each["id"]]].append(each["reason"])
    content["pruned"] = {group: _tally(reasons) for group, reasons in pruned.items()}
    return content


def _compile(document: StageDocument, compiled: CompiledPlan) -> Content:
    """Nodes go by their keys in Stage 3, which lists them in the plan's order."""
    dag = document["stage3_plan_selection"]["selected_dag"]
    assert dag is not None
    names = name_groups(physical_groups(document), document["stage0_logical"])
    by_id = _node_keys(dag["nodes"], names)
    keys = [by_id[node["id"]] for node in dag["nodes"]]
    return {
        "contexts": keyed(
            (
                str(context.schedule),
                {
                    "precompute": sorted(keys[index] for index in context.precompute),
                    "frontier": sorted(keys[index] for index in context.frontier),
                    "query": sorted(keys[index] for index in context.query),
                },
            )
            for context in compiled.contexts
        ),
        "stores": {keys[index]: _store(store) for index, store in compiled.stores.items()},
    }


def _store(store: Materialization) -> Content:
    return _present(
        {
            "state": str(store.state or "values"),
            "parameters": format_size(store.size) if store.size else None,
            "keys": one_line(store.keys.text, WIDTH),
            "layout": str(store.layout),
            "retention_ms": store.retention,
            "timing": store.timing.value,
        }
    )


def _query(query: schema.QuerySummary) -> Content:
    accepted = query["accepted"] and _without(query["accepted"], _PROSE)
    return _without(query, "id", "origin") | {"accepted": accepted}


def _summary(summary: Summary) -> Content:
    """Warnings quote paths and lines, and what is not a query changes no plan: neither is kept."""
    rest = _without(summary, "format", "warnings", "not_queries")
    # Without this count, a file that an edit broke would look like a saving.
    if unread := sum(warning.endswith(FILE_SKIPPED) for warning in summary["warnings"]):
        rest["skipped_files"] = unread
    if UNREAD_FILES in rest:
        rest[UNREAD_FILES] = _unread_files(summary["unread_files"])
    return {key: rest[key] for key in (*_HEADLINE, *sorted(rest))} | {
        "queries": {query["id"]: _query(query) for query in summary["queries"]},
        "shared": keyed(
            (one_line(each["result"], WIDTH), sorted(each["queries"])) for each in summary["shared"]
        ),
        "kept": keyed(
            (
                one_line(each["result"], WIDTH),
                _without(each, "result") | {"queries": sorted(each["queries"])},
            )
            for each in summary["kept"]
        ),
        "assumed": keyed((each["facts"], sorted(each["subjects"])) for each in summary["assumed"]),
    }


def _unread_files(listed: Iterable[schema.UnreadFile]) -> Content:
    """A file of several resources goes by its worst."""
    order = list(UnreadKind)
    files: Content = {}
    for unread in sorted(listed, key=lambda unread: order.index(UnreadKind(unread["kind"]))):
        stored = files.setdefault(unread["file"], _without(unread, "file"))
        stored["names"] = sorted({*stored["names"], *unread["names"]})
    return files


def _step(document: StageDocument, name: str) -> tuple[list[schema.MemoGroup], Names] | None:
    for step in document["memo"]["steps"] if "memo" in document else ():
        if step["name"] == name:
            return step["groups"], name_groups(step["groups"], document["stage0_logical"])
    return None


def _memo_groups(groups: list[schema.MemoGroup], names: Names) -> Content:
    """Each candidate, with the rule that added it and its floors."""
    return _nested(
        (
            str(names[group["id"]]),
            _logical_name(names, group["id"], each),
            ", floor ".join([each["origin"], *filter(None, each["input_requirements"])]),
        )
        for group in groups
        for each in group["candidates"]
    )


def _logical_name(
    names: Names, group: str, each: schema.MemoCandidate | schema.PrunedLogical
) -> str:
    properties = each["logical_properties"]
    return name_candidate(names, group, each["operator"], each["children"], properties)


def _edge_counts(inputs: list[schema.Input]) -> str:
    counts = (_tally(edge["rejection"] or "admissible" for edge in i["edges"]) for i in inputs)
    return "; ".join(counts) or "no inputs"


def _node_keys(nodes: list[schema.SelectedNode], names: Names) -> dict[str, str]:
    """A node goes by its group and place, so another way to compute it is a change within it."""
    by_id = {node["id"]: node for node in nodes}
    ways: dict[str, str] = {}
    entries = []
    for each in postorder(by_id, lambda each: by_id[each]["children"]):
        node = by_id[each]
        name = names[node["group"]]
        properties = {**node["properties"], "context": hashed_name(node["properties"]["context"])}
        inputs = [ways[child] for child in node["children"]]
        ways[each] = digest([name.digest, node["operator"], properties, inputs])
        place = digest([properties["context"], properties["demand"]])[:4]
        entries.append((f"{name}.{place}", (ways[each], sorted(node["queries"]), each)))
    return {each: key for key, (_, _, each) in keyed(entries).items()}


def _nested(entries: Iterable[tuple[str, str, str]]) -> Content:
    groups = defaultdict(list)
    for group, name, value in entries:
        groups[group].append((name, value))
    return {group: keyed(each) for group, each in groups.items()}


def _tally(words: Iterable[str]) -> str:
    return ", ".join(f"{count} {word}" for word, count in sorted(Counter(words).items()))


def _without(mapping: Mapping[str, Any], *keys: str) -> Content:
    return {key: value for key, value in mapping.items() if key not in keys}


def _present(mapping: Mapping[str, Any]) -> Content:
    return {key: value for key, value in mapping.items() if value is not None}
