"""The proxy's own `/metrics`."""

import resource
import sys
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from planner.backends.serve.errors import Reason

PLAN, UPSTREAM = "plan", "upstream"


@dataclass(slots=True)
class Counters:
    from_plan: int = 0
    forwarded: Counter[Reason] = field(default_factory=Counter)
    samples: int = 0
    checks: int = 0
    mismatches: int = 0
    revisions: int = 0
    failures: int = 0


def peak_memory() -> int:
    """The most bytes that this process has had resident."""
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # There `ru_maxrss` starts at what the parent process had.
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


def exposition(counters: Counters, requests: int, kept: int, budget: int, warming: int) -> str:
    answers = {PLAN: counters.from_plan, UPSTREAM: counters.forwarded.total()}
    families: dict[str, tuple[str, dict[str, float] | float]] = {
        "planner_answers_total": (
            "Replies, by their X-Planner-Source.",
            {f'{{source="{source}"}}': count for source, count in answers.items()},
        ),
        "planner_forwarded_total": (
            "Replies that the upstream gave, by why.",
            {f'{{reason="{reason}"}}': counters.forwarded[reason] for reason in Reason},
        ),
        "planner_upstream_requests_total": ("Requests sent to the upstream.", requests),
        "planner_upstream_failures_total": ("Those that got no reply.", counters.failures),
        "planner_samples_fetched_total": ("Samples and points read for plans.", counters.samples),
        "planner_checks_total": ("Answers compared with the upstream's.", counters.checks),
        "planner_mismatches_total": ("Those that differed.", counters.mismatches),
        "planner_revisions_total": ("Times that kept data had changed.", counters.revisions),
        "planner_warming_queries": ("Those forwarded while their panes fill.", warming),
        "planner_state_bytes": ("The size of what is kept.", kept),
        "planner_state_limit_bytes": ("The most that may be kept.", budget),
        "planner_peak_memory_bytes": ("The most that has been resident.", peak_memory()),
        "process_cpu_seconds_total": ("User and system time.", time.process_time()),
    }
    lines = []
    for name, (meaning, values) in families.items():
        kind = "counter" if name.endswith("_total") else "gauge"
        lines += [f"# HELP {name} {meaning}", f"# TYPE {name} {kind}"]
        series = values if isinstance(values, dict) else {"": values}
        lines += [f"{name}{labels} {value}" for labels, value in series.items()]
    return "\n".join(lines) + "\n"
