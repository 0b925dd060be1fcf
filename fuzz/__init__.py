"""Fuzzing the planner: drawing workloads, relations that must hold of them, and campaigns.

The names in `__all__` are the Python API. They load on first use, so that commands start at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fuzz.campaign.run import run_campaign
    from fuzz.case import Case
    from fuzz.relations.comparison import no_costlier
    from fuzz.relations.editing import with_deployment, with_queries
    from fuzz.relations.relation import HOLDS, Outcome, Relation, Verdict
    from fuzz.relations.trial import Trial
    from fuzz.strategies import cases
    from fuzz.strategies.loaded import workloads

__all__ = [
    "HOLDS",
    "Case",
    "Outcome",
    "Relation",
    "Trial",
    "Verdict",
    "cases",
    "no_costlier",
    "run_campaign",
    "with_deployment",
    "with_queries",
    "workloads",
]

_HOMES = {
    "HOLDS": "relations.relation",
    "Case": "case",
    "Outcome": "relations.relation",
    "Relation": "relations.relation",
    "Trial": "relations.trial",
    "Verdict": "relations.relation",
    "cases": "strategies",
    "no_costlier": "relations.comparison",
    "run_campaign": "campaign.run",
    "with_deployment": "relations.editing",
    "with_queries": "relations.editing",
    "workloads": "strategies.loaded",
}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'fuzz' has no attribute {name!r}")
    return getattr(import_module(f"fuzz.{_HOMES[name]}"), name)
