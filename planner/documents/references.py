"""What a schema cannot say of a stage document: that it holds whatever it refers to."""

from collections.abc import Container, Iterable, Iterator

from planner.documents.schema import StageDocument


def dangling(document: StageDocument) -> Iterator[str]:
    """The ids that are used and not defined."""
    for used, defined in _references(document):
        yield from (each for each in used if each not in defined)


def _references(document: StageDocument) -> Iterator[tuple[Iterable[str], Container[str]]]:
    stage0, groups = document["stage0_logical"], document["results"]
    queries = {query["id"]: None for query in stage0["queries"]}
    written = {node["id"]: None for node in stage0["nodes"]}
    yield queries, stage0["roots"]
    yield stage0["roots"], queries
    yield stage0["roots"].values(), written
    yield written, groups
    yield from ((node["children"], written) for node in stage0["nodes"])

    for step in document["memo"]["steps"] if "memo" in document else ():
        held = {group["id"]: None for group in step["groups"]}
        yield held, groups
        yield written, held
        for group in step["groups"]:
            yield group["children"], held
            yield group["queries"], queries
            yield from ((each["children"], held) for each in group["candidates"])

    placed: dict[str, str] = {}
    if stage2 := document.get("stage2_physical_asap_optimization"):
        placed = {each["id"]: each["group"] for each in stage2["physical_candidates"]}
        yield placed.values(), groups
        yield (each["group"] for each in stage2["pruned_candidates"]), groups
        yield stage2["roots"], queries
        yield from ((roots, placed) for roots in stage2["roots"].values())
        inputs = (i for each in stage2["physical_candidates"] for i in each["inputs"])
        yield (edge["producer"] for operand in inputs for edge in operand["edges"]), placed

    if stage3 := document.get("stage3_plan_selection"):
        yield placed, stage3["candidate_costs"]
        for gone in stage3["pruned_candidates"]:
            yield filter(None, (gone["id"], gone["dominated_by"])), placed
        if dag := stage3["selected_dag"]:
            selected = {node["id"]: None for node in dag["nodes"]}
            yield selected, placed
            yield selected, stage3["cost"]["per_node"] if stage3["cost"] else ()
            yield dag["roots"], queries
            yield dag["roots"].values(), selected
            for node in dag["nodes"]:
                yield node["children"], selected
                yield node["queries"], queries
