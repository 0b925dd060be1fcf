"""Why a request is not answered from the plan. Whichever it is, the upstream answers."""

from enum import StrEnum


class Reason(StrEnum):
    NOT_A_QUERY = "not_a_query"
    PARAMETERS = "parameters"
    NOT_IN_WORKLOAD = "not_in_workload"
    NO_SAVING = "no_saving"
    UNMATCHED = "unmatched"
    CLOSE_CALL = "close_call"
    COLD = "cold"
    MEMORY = "memory"
    INCOMPLETE = "incomplete"
    HISTOGRAMS = "histograms"
    MISMATCH = "mismatch"
    INTERNAL_ERROR = "internal_error"

    @property
    def wastes_work(self) -> bool:
        """Whether it shows only after fetching, and is likely to show again."""
        return self in (Reason.MEMORY, Reason.INCOMPLETE, Reason.HISTOGRAMS, Reason.INTERNAL_ERROR)


class DeclinedError(Exception):
    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason
