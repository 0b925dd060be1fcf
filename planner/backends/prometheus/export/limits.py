"""What is worth a review."""

from dataclasses import dataclass
from math import isfinite

from planner.errors import InputError


@dataclass(frozen=True, slots=True)
class Limits:
    max_series: int = 10_000
    """Of all new rules together. At 4 kB each, that is about 40 MB of a server's memory."""
    min_saving: str = "0.05"
    """For each new rule, in CPU milliseconds a second, or as a percentage of the whole cost."""

    def __post_init__(self) -> None:
        self.min_saving_of(0)

    def min_saving_of(self, whole: float) -> float:
        """
        >>> Limits(min_saving="2%").min_saving_of(50), Limits(min_saving="2").min_saving_of(50)
        (1.0, 2.0)
        """
        text = self.min_saving.strip()
        try:
            number = float(text.removesuffix("%"))
        except ValueError:
            number = -1
        if not (isfinite(number) and number >= 0):
            raise InputError(
                f"--min-saving: {text[:40]!r} is not a saving. Give CPU milliseconds a second, "
                "such as 0.5, or a share of the whole cost, such as 1%"
            )
        return number * whole / 100 if text.endswith("%") else number
