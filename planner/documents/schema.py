"""The shapes of the documents. The published JSON Schemas are generated from these."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

SUMMARY_FORMAT: Literal["planner-summary/v1"] = "planner-summary/v1"
STAGES_FORMAT: Literal["asap-stage-pipeline/v2"] = "asap-stage-pipeline/v2"


class Place(TypedDict):
    file: str
    line: int | None


class Accepted(TypedDict):
    """What a plan guarantees of a query's result."""

    kind: Literal["exact", "bounded", "unbounded"]
    metric: str | None
    max_error: float | None
    failure_probability: float | None
    problem: str | None
    """Why the target is missed, which only --ignore-accuracy-guarantees allows."""
    bounds: NotRequired[list[str]]
    """Of a bounded result: what the error is the error of, for each sketch family that it reads."""


class Writes(TypedDict):
    """Where a recording rule stores its result."""

    metric: str
    labels: dict[str, str]


class UnreadFile(TypedDict):
    file: str
    kind: str
    """`invalid`, `unsupported`, or `foreign`: another tool's, listed only if it has `names`."""
    reason: str
    names: list[str]
    """The recorded metrics that its text names, and the words that look like one."""


class BaselineFigures(TypedDict):
    """Of a query by itself, as written."""

    memory: float
    """The part of its cost that is not CPU."""
    samples_per_second: float
    """The stored samples that it reads, or a table's values."""
    series: float
    """In its result. A recording rule writes them."""


class PlanFigures(TypedDict):
    """Of the nodes that a query reads. Each one is split evenly among its queries."""

    digest: str
    """It changes with what those nodes do, and not with what they cost."""
    memory: float
    nodes: float
    shared: bool
    """Whether another query reads one of them, or one is a recording that others could read."""
    rules: list[str]
    sketches: list[str]
    stores: NotRequired[list[str]]
    recordings: NotRequired[list[str]]
    """The metrics of existing rules that it reads in place of what it was written with."""


class QuerySummary(TypedDict):
    id: str
    status: Literal["planned", "skipped", "infeasible"]
    reason: str | None
    reason_code: str | None
    baseline_cost_per_second: float | None
    cost_per_second: float | None
    """Its share of the plan: each node's cost is split evenly among the queries that read it."""
    accepted: Accepted | None
    text: str
    title: str | None
    settings: str
    """What its files say of it beyond its text: a datasource, an offset, variables set to All."""
    schedule: str | None
    target: str | None
    origin: Place | None
    writes: NotRequired[Writes]
    reads: NotRequired[list[str]]
    """Its metrics or tables. The empty name stands for a selector that names none."""
    baseline: NotRequired[BaselineFigures]
    plan: NotRequired[PlanFigures]


class Shared(TypedDict):
    result: str
    queries: list[str]


class Kept(TypedDict):
    result: str
    timing: str
    parameters: str | None
    step_ms: int
    retention_ms: int
    bytes: float
    queries: list[str]


class Assumed(TypedDict):
    facts: str
    subjects: list[str]


class Summary(TypedDict):
    """Costs are modelled, per second, where 1 is one CPU millisecond."""

    format: Literal["planner-summary/v1"]
    status: Literal["optimal", "feasible", "infeasible"]
    cost_per_second: float | None
    baseline_cost_per_second: float | None
    lower_bound: float | None
    gap: float | None
    node_count: int
    sketches: list[str]
    rules_used: list[str]
    bounds_hit: list[str]
    accuracy_ignored: bool
    queries: list[QuerySummary]
    not_queries: dict[str, int]
    shared: list[Shared]
    kept: list[Kept]
    assumed: list[Assumed]
    declared: dict[str, Any]
    """The facts and settings that the files gave."""
    warnings: list[str]
    unread_files: NotRequired[list[UnreadFile]]
    unit_costs: NotRequired[dict[str, float]]
    cut_short: NotRequired[dict[str, int]]
    """How many queries the time limit left `drafted`, and how many `at_baseline`."""


class LogicalNode(TypedDict):
    id: str
    operator: str
    children: list[str]


class LogicalQuery(TypedDict):
    id: str
    text: str
    schedule: str
    target: str


class Stage0(TypedDict):
    nodes: list[LogicalNode]
    roots: dict[str, str]
    queries: list[LogicalQuery]


class LogicalProperties(TypedDict):
    parameters: str | None
    window_layout: str | None


class MemoCandidate(TypedDict):
    id: int
    """Its index in its group."""
    operator: str
    children: list[str]
    origin: str
    added: bool
    fused_groups: list[str]
    logical_properties: LogicalProperties
    input_requirements: list[str | None]
    """For each input, its parameter floor."""


class MemoGroup(TypedDict):
    id: str
    operator: str
    children: list[str]
    parents: list[str]
    queries: list[str]
    roots_of: list[str]
    candidates: list[MemoCandidate]


class MemoStep(TypedDict):
    name: Literal["stage0", "pass1", "pass2"]
    groups: list[MemoGroup]


class Enumeration(TypedDict):
    count: int | str
    """From 1e300 up it is text in scientific notation, since no JSON reader could hold it."""
    complete: bool
    choices: list[dict[str, int]]
    """Each gives a candidate for every group that has more than one way."""


class MemoDocument(TypedDict):
    steps: list[MemoStep]
    enumeration: Enumeration
    selected_candidates: dict[str, list[int]]


class PrunedLogical(TypedDict):
    group: str
    index_in_group: int
    operator: str
    children: list[str]
    origin: str
    logical_properties: LogicalProperties
    reason: str
    detail: str


class WorkloadNode(LogicalNode):
    index_in_group: int
    logical_properties: LogicalProperties


class WorkloadCandidate(TypedDict):
    nodes: list[WorkloadNode]
    roots: dict[str, str]


class Stage1(TypedDict):
    pruned_candidates: list[PrunedLogical]
    bounds_hit: list[str]
    candidates: NotRequired[list[WorkloadCandidate]]
    capped: NotRequired[bool]


class PhysicalProperties(LogicalProperties):
    timing: str
    lifetime: str
    context: str
    demand: str
    error_metric: str | None


class Edge(TypedDict):
    producer: str
    satisfies_logical_requirement: bool
    satisfies_physical_requirement: bool
    rejection: str | None
    selected: bool


class Requirement(TypedDict):
    group: str
    floor: str | None
    error_metric: str | None
    demand: str


class Input(TypedDict):
    requirement: Requirement
    edges: list[Edge]


class PhysicalHead(TypedDict):
    id: str
    group: str
    index_in_group: int
    operator: str
    properties: PhysicalProperties


class Physical(PhysicalHead):
    inputs: list[Input]


class PrunedPhysical(PhysicalHead):
    reason: str


class Stage2(TypedDict):
    physical_candidates: list[Physical]
    pruned_candidates: list[PrunedPhysical]
    roots: dict[str, list[str]]
    """For each query, the candidates that could answer it."""


class SelectedNode(PhysicalHead):
    children: list[str]
    origin: str
    retention_ms: int | None
    queries: list[str]


class SelectedDag(TypedDict):
    nodes: list[SelectedNode]
    roots: dict[str, str]


class CostOfNode(TypedDict):
    total: float
    cpu: float
    memory: float


class Cost(CostOfNode):
    per_node: dict[str, CostOfNode]


class SearchRecord(TypedDict):
    method: Literal["milp", "exhaustive"]
    status: Literal["optimal", "feasible", "infeasible"]
    objective: float | None
    candidates: int
    components: int
    solver_calls: int
    variables: int
    plans_tried: int
    seconds: float


class PrunedInSelection(TypedDict):
    id: str
    reason: str
    dominated_by: str | None


class CandidateCost(TypedDict):
    """`cpu` is its own work. `unshared` adds its cheapest inputs, and the memory of the stores
    that it reads, as if nothing else used them. A cost that overflows is null."""

    cpu: float | None
    unshared: float | None
    retention: NotRequired[dict[str, float | None]]
    """For each store that it may read: that store's memory, if this is its furthest reader."""


class Stage3(TypedDict):
    selected_dag: SelectedDag | None
    cost: Cost | None
    accepted: dict[str, Accepted]
    search: SearchRecord
    pruned_candidates: list[PrunedInSelection]
    candidate_costs: dict[str, CandidateCost]


class StageDocument(TypedDict):
    """Every stage that ran. Groups are G1, G2, ...; physical candidates are C1, C2, ..."""

    format: Literal["asap-stage-pipeline/v2"]
    results: dict[str, str]
    """What each group computes, as an expression. A long one ends in an ellipsis."""
    stage0_logical: Stage0
    memo: NotRequired[MemoDocument]
    stage1_logical_asap_optimization: NotRequired[Stage1]
    stage2_physical_asap_optimization: NotRequired[Stage2]
    stage3_plan_selection: NotRequired[Stage3]
    summary: NotRequired[Summary]
