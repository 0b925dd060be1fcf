"""The stage document as text: the same facts, stage by stage."""

from collections.abc import Iterator, Mapping, Sequence

from planner.documents import schema
from planner.ir.time import format_duration
from planner.report.overview import overview, placed_names, spell_accepted
from planner.report.plain import counted, figure, printable


def stages(document: schema.StageDocument) -> str:
    sections = [_stage0(document["stage0_logical"])]
    if "memo" in document:
        sections += map(_step, document["memo"]["steps"][1:])
    if "stage1_logical_asap_optimization" in document:
        sections.append(_stage1(document["stage1_logical_asap_optimization"]))
    if "memo" in document:
        sections.append(_enumeration(document["memo"]["enumeration"]))
    if "stage2_physical_asap_optimization" in document:
        sections.append(_stage2(document["stage2_physical_asap_optimization"]))
    if "stage3_plan_selection" in document:
        bounded = bool(document["stage1_logical_asap_optimization"]["bounds_hit"])
        sections.append(_stage3(document["stage3_plan_selection"], bounded))
    if "summary" in document:
        sections.append(_unnamed(document["summary"]))
    texts = ["\n".join(map(printable, section)) for section in sections]
    if "summary" in document:
        texts.append("== Summary ==\n" + overview(document["summary"]))
    return "\n\n".join(filter(None, texts))


def _unnamed(summary: schema.Summary) -> Iterator[str]:
    if names := [name for query, name in placed_names(summary).items() if name != query]:
        yield "== Queries with no name =="
        yield from names


def _over(operator: str, children: Sequence[str]) -> str:
    return f"{operator} ← {', '.join(children)}" if children else operator


def _properties(properties: schema.LogicalProperties) -> str:
    pairs = ("θ", properties["parameters"]), ("ω", properties["window_layout"])
    return "".join(f"  {symbol}={value}" for symbol, value in pairs if value)


def _roots(roots: Mapping[str, str]) -> Iterator[str]:
    return (f"  root of {query}: {node}" for query, node in roots.items())


def _stage0(stage: schema.Stage0) -> Iterator[str]:
    yield f"== stage0: {counted(len(stage['nodes']), 'group')} =="
    for node in stage["nodes"]:
        yield f"{node['id']}  {_over(node['operator'], node['children'])}"
    for query in stage["queries"]:
        root = stage["roots"][query["id"]]
        yield f"  root of {query['id']}: {root}  {query['schedule']}; {query['target']}"


def _step(step: schema.MemoStep) -> Iterator[str]:
    yield f"== stage1_{step['name']}: {counted(len(step['groups']), 'group')} =="
    for group in step["groups"]:
        roots = f"  root of {', '.join(group['roots_of'])}" if group["roots_of"] else ""
        yield f"{group['id']}  {_over(group['operator'], group['children'])}{roots}"
        for each in group["candidates"]:
            floors = "".join(f"  floor {floor}" for floor in each["input_requirements"] if floor)
            yield (
                f"  [{each['id']}] {_over(each['operator'], each['children'])}"
                f"{_properties(each['logical_properties'])}{floors}"
                f"  ({each['origin']}){'  new' if each['added'] else ''}"
            )


def _stage1(stage: schema.Stage1) -> Iterator[str]:
    yield f"Pruned in Stage 1: {len(stage['pruned_candidates']):,}"
    for each in stage["pruned_candidates"]:
        yield (
            f"  {each['group']}[{each['index_in_group']}] {each['operator']}"
            f"{_properties(each['logical_properties'])}  {each['reason']}: {each['detail']}"
        )
    for bound in stage["bounds_hit"]:
        yield f"Bound hit in {bound}"
    for number, dag in enumerate(stage.get("candidates", ()), 1):
        yield f"Whole-workload candidate {number}"
        for node in dag["nodes"]:
            yield (
                f"  {node['id']}[{node['index_in_group']}] "
                f"{_over(node['operator'], node['children'])}"
                f"{_properties(node['logical_properties'])}"
            )
        yield from _roots(dag["roots"])
    if stage.get("capped"):
        yield "There are more whole-workload candidates than --max-candidates."


def _enumeration(enumeration: schema.Enumeration) -> Iterator[str]:
    shown = (
        ""
        if enumeration["complete"]
        else f" (the first {len(enumeration['choices']):,} are listed)"
    )
    yield f"Choices: {enumeration['count']}{shown}"
    for number, choice in enumerate(enumeration["choices"], 1):
        picks = " ".join(f"{group}[{index}]" for group, index in choice.items())
        yield f"  {number}. {picks or 'as written'}"


def _head(each: schema.PhysicalHead, children: Sequence[str] = ()) -> str:
    at = each["properties"]
    error = f"  {at['error_metric']} error" if at["error_metric"] else ""
    return (
        f"{each['id']}  {each['group']}[{each['index_in_group']}] "
        f"{_over(each['operator'], children)}{_properties(at)}{error}  "
        f"({at['timing']}, {at['lifetime']})  {at['context']}; {at['demand']}"
    )


def _stage2(stage: schema.Stage2) -> Iterator[str]:
    yield f"== stage2: {counted(len(stage['physical_candidates']), 'physical candidate')} =="
    for each in stage["physical_candidates"]:
        yield _head(each)
        for source in each["inputs"]:
            needs = source["requirement"]
            floor = f", floor {needs['floor']}" if needs["floor"] else ""
            yield f"  input {needs['group']}: {needs['demand']}{floor}"
            for edge in source["edges"]:
                if edge["rejection"]:
                    yield f"    ✗ {edge['producer']}  {edge['rejection']}"
                else:
                    yield f"    ✓ {edge['producer']}{'  selected' if edge['selected'] else ''}"
    yield f"Pruned in Stage 2: {len(stage['pruned_candidates']):,}"
    for pruned in stage["pruned_candidates"]:
        yield f"  {_head(pruned)}  {pruned['reason']}"


def _stage3(stage: schema.Stage3, bounded: bool) -> Iterator[str]:
    search = stage["search"]
    limited = bounded and search["status"] == "optimal"
    yield f"== stage3: {'cheapest of those offered' if limited else search['status']} =="
    yield f"Pruned in Stage 3: {len(stage['pruned_candidates']):,}"
    for each in stage["pruned_candidates"]:
        dominated_by = f" by {each['dominated_by']}" if each["dominated_by"] else ""
        yield f"  {each['id']}  {each['reason']}{dominated_by}"
    effort = f"{counted(search['plans_tried'], 'plan')} costed"
    if search["method"] == "milp":
        effort = ", ".join(
            (
                counted(search["components"], "component"),
                counted(search["solver_calls"], "solver call"),
                counted(search["variables"], "variable"),
            )
        )
    yield (
        f"Search ({search['method']}): {counted(search['candidates'], 'candidate')}, {effort}, "
        f"{search['seconds']:.3f} s"
    )
    dag, cost = stage["selected_dag"], stage["cost"]
    if dag is None or cost is None:
        return
    total, cpu, memory = map(figure, (cost["total"], cost["cpu"], cost["memory"]))
    yield f"Selected: modelled cost {total} (CPU {cpu}, memory {memory})"
    for node in dag["nodes"]:
        kept = f"; kept for {format_duration(ms)}" if (ms := node["retention_ms"]) else ""
        own = figure(cost["per_node"][node["id"]]["total"])
        yield f"  {own:>9}  {_head(node, node['children'])}{kept}"
    for query, root in dag["roots"].items():
        yield f"  root of {query}: {root}  accepted: {spell_accepted(stage['accepted'][query])}"
