"""The generators that a campaign draws its cases from."""

from fuzz.case import Language
from fuzz.promql.vocabulary import names
from fuzz.strategies import cases
from fuzz.strategies.clickhouse_exports import CLICKHOUSE_EXPORTS
from fuzz.strategies.estimates import ESTIMATES, FULL_SKETCHES
from fuzz.strategies.files import (
    BAITED_EXPORTS,
    DAMAGED_FILES,
    EXPORTS,
    PULL_REQUESTS,
    REPOSITORIES,
    VERIFIED_EXPORTS,
)
from fuzz.strategies.generator import Audience, Generator
from fuzz.strategies.measured import MEASURED_WORK
from fuzz.strategies.promql import cases_on_prometheus, grids, metricsql_cases, promql_near_misses
from fuzz.strategies.replies import FAILING_SERVERS
from fuzz.strategies.requests import REQUESTS
from fuzz.strategies.sql import SQL_CONSTRUCTS, SQL_FILES, SQL_MISTAKES, SQL_NEAR_MISSES
from fuzz.witnesses import WITNESSES

_PLANNING = ("planner/optimizer", "planner/runtime", "planner/sketches", "planner/operators")
_PROMQL = (
    *("planner/frontend/promql", "planner/functions", "planner/analysis", "planner/cardinality"),
    *("planner/ir", "planner/compile", "planner/data", "planner/checking/answers"),
)

_BUILT_IN = (
    Generator(
        "workloads",
        lambda aim: cases(aim.seed_queries, aim.language),
        least=1,
        audience=Audience.ALL,
        paths=_PLANNING,
    ),
    # These witnesses wait for a plan with their kind of node, and cost little until it comes.
    Generator(
        "witness-sites",
        lambda aim: cases(aim.seed_queries, aim.language),
        share=1.5,
        least=4,
        relations=tuple(witness.name for witness in WITNESSES if not witness.prepare),
        paths=("planner/optimizer",),
    ),
    Generator(
        "near-misses",
        lambda aim: promql_near_misses(aim.turn, aim.focus),
        Language.PROMQL,
        share=4,
        audience=Audience.NO_SEARCH,
        topics=names,
        paths=(*_PLANNING, *_PROMQL),
    ),
    SQL_NEAR_MISSES,
    SQL_CONSTRUCTS,
    SQL_MISTAKES,
    SQL_FILES,
    CLICKHOUSE_EXPORTS,
    REQUESTS,
    Generator(
        "grids",
        lambda aim: grids(aim.turn),
        Language.PROMQL,
        share=2,
        relations=("any-plan", "forged-plans-refused"),
        paths=("planner/optimizer/rules", "planner/optimizer/validation", "planner/analysis"),
    ),
    Generator(
        "metricsql",
        lambda _: metricsql_cases(),
        Language.PROMQL,
        share=0.5,
        relations=("reference-agrees", "printed-alike"),
        paths=("planner/frontend/promql/metricsql.py", "planner/runtime/kernels/vmrange.py"),
    ),
    Generator(
        "on-prometheus",
        lambda _: cases_on_prometheus(),
        Language.PROMQL,
        share=0.25,
        relations=(
            *("objective-is-plan-cost", "exhaustive-agrees", "lower-bound", "unpruned-agrees"),
            *("reordered", "disjoint-copy", "rule-disabled", "added-query", "joint-vs-separate"),
        ),
        paths=("planner/optimizer/prometheus",),
    ),
    *(REPOSITORIES, DAMAGED_FILES, EXPORTS, BAITED_EXPORTS, VERIFIED_EXPORTS, PULL_REQUESTS),
    *(MEASURED_WORK, ESTIMATES, FULL_SKETCHES, FAILING_SERVERS),
)
GENERATORS = {generator.name: generator for generator in _BUILT_IN}
