"""Plans repeating query workloads at the least modelled cost within each accuracy target.

The names in `__all__` are the Python API. They load on first use, so that commands start at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from planner.errors import InfeasibleError, InputError, InvariantError
    from planner.importers import load_workload
    from planner.optimizer.accuracy.check import check_accuracy
    from planner.optimizer.cost.plan_cost import plan_cost
    from planner.optimizer.pipeline import Planner, select_plan
    from planner.optimizer.validation.plan import validate_plan

__all__ = [
    "InfeasibleError",
    "InputError",
    "InvariantError",
    "Planner",
    "check_accuracy",
    "load_workload",
    "plan_cost",
    "select_plan",
    "validate_plan",
]

_HOMES = {
    "InfeasibleError": "errors",
    "InputError": "errors",
    "InvariantError": "errors",
    "Planner": "optimizer.pipeline",
    "check_accuracy": "optimizer.accuracy.check",
    "load_workload": "importers",
    "plan_cost": "optimizer.cost.plan_cost",
    "select_plan": "optimizer.pipeline",
    "validate_plan": "optimizer.validation.plan",
}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'planner' has no attribute {name!r}")
    return getattr(import_module(f"planner.{_HOMES[name]}"), name)
