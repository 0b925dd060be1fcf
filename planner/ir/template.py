"""A panel's SQL as it is saved, with its macros and variables still in it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

from planner.ir.time import EPOCH, SECOND


@dataclass(frozen=True, slots=True)
class Template:
    text: str
    macros: Mapping[str, str]
    """What each stands for, with `{0}` and `{1}` for its arguments. It may use `times`."""
    times: Mapping[str, str]
    """By its spelling, what follows the panel's range, in terms of the fields in `values_at`."""
    values: Mapping[str, str]
    """By its spelling, the text of each other variable that has a saved value."""
    unset: frozenset[str]
    """The spellings of the variables for which a conditional macro leaves its test out."""
    span: int
    step: int
    has_ad_hoc_filters: bool = False

    def values_at(self, start: int, end: int, step: int) -> dict[str, str]:
        """The text of every variable, for a panel that shows this range at this step."""
        fields: dict[str, object] = {"step_ms": step, "step_s": max(1, step // SECOND)}
        for edge, time in (("from", start), ("to", end)):
            iso = (EPOCH + timedelta(milliseconds=time)).isoformat(timespec="milliseconds")
            fields |= {f"{edge}_ms": time, f"{edge}_s": time // SECOND}
            fields |= {f"{edge}_iso": f"{iso}Z", f"{edge}_date": iso[:10]}
        return {**self.values, **{name: text.format(**fields) for name, text in self.times.items()}}
