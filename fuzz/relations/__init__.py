"""The registry of relations: things that must be true of the planner on every workload."""

from fuzz.relations.added_query import ADDED_QUERY
from fuzz.relations.any_plan import ANY_PLAN
from fuzz.relations.bounds_attained import BOUNDS_ATTAINED
from fuzz.relations.damage_is_named import DAMAGE_IS_NAMED, MISTAKES_REFUSED, PROMTOOL_AGREES
from fuzz.relations.data_reads_back import DATA_READS_BACK
from fuzz.relations.disjoint_copy import DISJOINT_COPY
from fuzz.relations.documents_agree import DOCUMENTS_AGREE
from fuzz.relations.engine_agrees import ENGINES_AGREE
from fuzz.relations.exhaustive_agrees import EXHAUSTIVE_AGREES
from fuzz.relations.export_agrees import EXPORT_AGREES
from fuzz.relations.failures_reported import FAILURES_REPORTED
from fuzz.relations.files_load import FILES_LOAD
from fuzz.relations.forged_plans_refused import FORGED_PLANS_REFUSED
from fuzz.relations.gate_judges import GATE_JUDGES
from fuzz.relations.generated_data import GENERATED_DATA
from fuzz.relations.joint_vs_separate import JOINT_VS_SEPARATE
from fuzz.relations.lower_bound import LOWER_BOUND
from fuzz.relations.no_raw_data import NO_RAW_DATA
from fuzz.relations.objective_is_plan_cost import OBJECTIVE_IS_PLAN_COST
from fuzz.relations.parts_agree import PARTS_AGREE
from fuzz.relations.perturbed_costs import PERTURBED_COSTS
from fuzz.relations.printed_alike import PRINTED_ALIKE
from fuzz.relations.prometheus_agrees import PROMETHEUS_AGREES
from fuzz.relations.quick_agrees import QUICK_AGREES
from fuzz.relations.recordings_read import RECORDINGS_READ
from fuzz.relations.reference_agrees import REFERENCE_AGREES
from fuzz.relations.refused_alike import REFUSED_ALIKE
from fuzz.relations.relation import Outcome, Relation, Verdict
from fuzz.relations.renamed import RENAMED
from fuzz.relations.reordered import REORDERED
from fuzz.relations.respelled import RESPELLED
from fuzz.relations.results_kept import RESULTS_KEPT
from fuzz.relations.rule_disabled import RULE_DISABLED
from fuzz.relations.same_answers import SAME_ANSWERS
from fuzz.relations.saved_alike import SAVED_ALIKE
from fuzz.relations.series_counted import SERIES_COUNTED
from fuzz.relations.served import SERVED
from fuzz.relations.shapes_observed import SHAPES_OBSERVED
from fuzz.relations.sketches_hold import SKETCHES_HOLD
from fuzz.relations.sketches_offered import SKETCHES_OFFERED
from fuzz.relations.spelled_alike import SPELLED_ALIKE
from fuzz.relations.sql_loads import SQL_FILE_LOADS, SQL_PANELS_AGREE, SQL_PRINTED
from fuzz.relations.sql_refused import SQL_REFUSED
from fuzz.relations.stats_and_verify import STATS_AND_VERIFY
from fuzz.relations.surer_costs_error import SURER_COSTS_ERROR
from fuzz.relations.tables_read_back import TABLES_READ_BACK
from fuzz.relations.tighter_accuracy import TIGHTER_ACCURACY
from fuzz.relations.trial import Trial
from fuzz.relations.unpruned_agrees import UNPRUNED_AGREES
from fuzz.relations.victoriametrics_agrees import VICTORIAMETRICS_AGREES
from fuzz.relations.views_agree import VIEWS_AGREE
from fuzz.relations.witnessed import witnessed
from fuzz.relations.work_counted import WORK_COUNTED
from fuzz.relations.work_measured import WORK_MEASURED
from fuzz.relations.wrong_answers_refused import WRONG_ANSWERS_REFUSED
from fuzz.witnesses import WITNESSES
from planner.registry import Group, Registry

__all__ = ["RELATIONS", "Outcome", "Relation", "Trial", "Verdict"]

_BUILT_IN = (
    *map(witnessed, WITNESSES),
    TIGHTER_ACCURACY,
    ADDED_QUERY,
    NO_RAW_DATA,
    RULE_DISABLED,
    RESULTS_KEPT,
    JOINT_VS_SEPARATE,
    RENAMED,
    REORDERED,
    RESPELLED,
    DISJOINT_COPY,
    OBJECTIVE_IS_PLAN_COST,
    EXHAUSTIVE_AGREES,
    LOWER_BOUND,
    SAME_ANSWERS,
    PARTS_AGREE,
    GENERATED_DATA,
    PERTURBED_COSTS,
    ANY_PLAN,
    *ENGINES_AGREE,
    SQL_REFUSED,
    SQL_PRINTED,
    SQL_FILE_LOADS,
    SQL_PANELS_AGREE,
    TABLES_READ_BACK,
    REFERENCE_AGREES,
    PROMETHEUS_AGREES,
    VICTORIAMETRICS_AGREES,
    PRINTED_ALIKE,
    REFUSED_ALIKE,
    SAVED_ALIKE,
    RECORDINGS_READ,
    FORGED_PLANS_REFUSED,
    DATA_READS_BACK,
    WRONG_ANSWERS_REFUSED,
    UNPRUNED_AGREES,
    QUICK_AGREES,
    SKETCHES_OFFERED,
    SURER_COSTS_ERROR,
    SPELLED_ALIKE,
    SERIES_COUNTED,
    SHAPES_OBSERVED,
    WORK_COUNTED,
    VIEWS_AGREE,
    SERVED,
    FILES_LOAD,
    DAMAGE_IS_NAMED,
    MISTAKES_REFUSED,
    PROMTOOL_AGREES,
    EXPORT_AGREES,
    STATS_AND_VERIFY,
    FAILURES_REPORTED,
    GATE_JUDGES,
    DOCUMENTS_AGREE,
    WORK_MEASURED,
    BOUNDS_ATTAINED,
    SKETCHES_HOLD,
)
RELATIONS = Registry("relation", Group.RELATIONS, Relation, lambda: _BUILT_IN)
