"""Why a stage removed a candidate."""

from enum import StrEnum


class PruneReason(StrEnum):
    FAMILY_UNAVAILABLE = "family_unavailable"
    EXACT_TARGET = "exact_target"
    METRIC_MISMATCH = "metric_mismatch"
    NO_CONTRACT = "no_contract"
    SIGN_UNKNOWN = "sign_unknown"
    TARGET_TOO_TIGHT = "target_too_tight"
    BELOW_FLOOR = "below_floor"

    RAW_NOT_RETAINED = "raw_not_retained"
    NO_INGESTION = "no_ingestion"
    RESULTS_NOT_KEPT = "results_not_kept"
    UNBOUNDED_STATE = "unbounded_state"
    NO_PRODUCER = "no_producer"

    DOMINATED = "dominated"
    UNCOSTABLE = "uncostable"
    UNREACHABLE = "unreachable"
