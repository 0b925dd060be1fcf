"""Where a plan's cost goes, for the overview's charts."""

from collections import defaultdict
from dataclasses import dataclass
from math import fsum

from planner.documents.schema import Cost, QuerySummary, SelectedDag, Summary


@dataclass(frozen=True, slots=True)
class QueryCost:
    query: QuerySummary
    cpu: float
    memory: float

    @property
    def total(self) -> float:
        return self.cpu + self.memory


def by_query(summary: Summary, dag: SelectedDag, cost: Cost) -> list[QueryCost]:
    """Costliest first. As in the summary, a node's cost is split evenly among its queries."""
    cpu, memory = defaultdict(list), defaultdict(list)
    for node in dag["nodes"]:
        own, queries = cost["per_node"][node["id"]], node["queries"]
        for query in queries:
            cpu[query].append(own["cpu"] / len(queries))
            memory[query].append(own["memory"] / len(queries))
    costs = [
        QueryCost(query, fsum(cpu[query["id"]]), fsum(memory[query["id"]]))
        for query in summary["queries"]
        if query["status"] == "planned"
    ]
    return sorted(costs, key=lambda each: (-each.total, each.query["id"]))
