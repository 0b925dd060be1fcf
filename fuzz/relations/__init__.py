"""The registry of relations: things that must be true of the planner on every workload."""

from collections.abc import Mapping

from fuzz.relations.added_query import ADDED_QUERY
from fuzz.relations.no_raw_data import NO_RAW_DATA
from fuzz.relations.relation import Outcome, Relation, Verdict
from fuzz.relations.results_kept import RESULTS_KEPT
from fuzz.relations.trial import Trial

__all__ = ["RELATIONS", "Outcome", "Relation", "Trial", "Verdict"]

RELATIONS: Mapping[str, Relation] = {
    relation.name: relation for relation in (ADDED_QUERY, NO_RAW_DATA, RESULTS_KEPT)
}
