"""What the system that runs a plan can do, and what its work costs."""

from dataclasses import dataclass, field
from enum import StrEnum

from planner.ir.time import MINUTE


class Engine(StrEnum):
    """What runs a plan: the bundled runtime, Prometheus's recording rules, or `planner serve`."""

    BUNDLED = "bundled"
    PROMETHEUS = "prometheus"
    SERVE = "serve"
    CLICKHOUSE = "clickhouse"


@dataclass(frozen=True, slots=True)
class UnitCosts:
    """Prices in CPU milliseconds. `docs/cost.md` says where each default comes from."""

    read_sample: float = 80e-6
    read_row: float = 10e-6
    open_series: float = 10e-3
    process_value: float = 10e-6
    sort_comparison: float = 2e-6
    kll_update: float = 47e-6
    ddsketch_update: float = 20e-6
    distinct_update: float = 130e-6
    univmon_update: float = 150e-6
    counter_update: float = 4e-6
    merge_item: float = 5e-6
    clickhouse_scan_value: float = 2e-6
    clickhouse_fold_value: float = 3e-6
    clickhouse_merge_state: float = 12e-6
    clickhouse_merge_item: float = 80e-6
    clickhouse_read_view: float = 6.0
    clickhouse_write_value: float = 370e-6
    clickhouse_write_part: float = 6.0
    keep_byte_second: float = 1.25e-7
    ingestion_weight: float = 1.0
    """A factor on ingestion-time CPU, not a price."""
    fetch_sample: float = 1.5e-3


@dataclass(frozen=True, slots=True)
class Deployment:
    raw_retained: bool = True
    ingestion: bool = True
    keep_results: bool = True
    families: frozenset[str] | None = None
    """The sketch families on offer. None is all of them."""
    evaluation_interval: int = MINUTE
    lookback: int = 5 * MINUTE
    unit_costs: UnitCosts = field(default_factory=UnitCosts)
    engine: Engine = Engine.BUNDLED
    rewrite_alerts: bool = False
    """Whether alerts, and the rules that feed them, may read values that are an interval old."""
    lateness: int = 5 * MINUTE
    """How long after its timestamp a sample may reach the server that `planner serve` reads."""
