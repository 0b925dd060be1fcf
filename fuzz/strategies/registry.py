"""The generators that a campaign draws its cases from."""

from fuzz.strategies import cases, near_miss_cases
from fuzz.strategies.generator import Audience, Generator

_PLANNING = ("planner/optimizer", "planner/runtime", "planner/sketches", "planner/operators")

_BUILT_IN = (
    Generator(
        "workloads",
        lambda aim: cases(aim.seed_queries, aim.language),
        audience=Audience.ALL,
        paths=_PLANNING,
    ),
    Generator(
        "near-misses",
        lambda aim: near_miss_cases(aim.turn, aim.language),
        share=6,
        audience=Audience.NO_SEARCH,
        paths=_PLANNING,
    ),
)
GENERATORS = {generator.name: generator for generator in _BUILT_IN}
